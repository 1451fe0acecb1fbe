"""Signals whose header states the wrong unit."""

from typing import Any

import numpy as np

from bench.data.ingest.mne_objects import loaded_samples

MICRO = 1e6  # µV in a volt, and µmol in a mole

# EEG changes by a few to a few hundred microvolts in 20 ms. Outside these bounds the unit must be wrong.
_LAG_SECONDS = 0.02
_LEAST_CHANGE, _USUAL_CHANGE, _MOST_CHANGE = 0.1, 10.0, 3000.0
_SAMPLES_JUDGED = 2000  # of each channel
_ELECTRODE_KINDS = ("eeg", "eog", "ecg", "emg")


def repair_unit(signal: Any, recording: str) -> list[str]:
    """Scale a loaded signal's electrodes by a power of 1,000 if they cannot be right. Returns notes."""
    electrodes = np.flatnonzero(np.isin(signal.get_channel_types(), _ELECTRODE_KINDS))
    samples = loaded_samples(signal)
    lag = max(1, round(_LAG_SECONDS * signal.info["sfreq"]))
    stride = max(1, samples.size // samples.shape[1] // _SAMPLES_JUDGED)
    later = samples[:, :, lag::stride][:, electrodes]
    earlier = samples[:, :, :-lag:stride][:, electrodes]
    changes = np.abs(later - earlier)
    if not (changes > 0).any():
        return []
    typical = MICRO * float(np.median(changes[changes > 0]))
    if _LEAST_CHANGE <= typical <= _MOST_CHANGE:
        return []
    power = round(np.log10(_USUAL_CHANGE / typical) / 3)
    for electrode in electrodes:
        samples[:, electrode] *= 1000.0**power
    return [
        f"{recording} was multiplied by 1e{3 * power}: in its header's unit it changes by about "
        f"{typical:.1g} µV in 20 ms, which EEG does not. rescale = false keeps it as stored."
    ]
