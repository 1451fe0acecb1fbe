"""A loaded track to clean samples at the target rate. Filters run forward in time only."""

from collections.abc import Sequence
from typing import Any

import mne
import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.loading import Loaded
from bench.data.ingest.mne_objects import is_epoched, loaded_samples
from bench.data.ingest.units import MICRO
from bench.data.options import Options

_BUTTERWORTH = {"order": 4, "ftype": "butter", "output": "sos"}
_NOTCH_HALF_WIDTH = 1.0  # Hz


def preprocess(loaded: Loaded, modality: str, rate: float, options: Options) -> np.ndarray:
    """Re-reference, filter and resample the signal, which is used up.

    Returns the kept channels as (epochs, C, T) float32 in µV or µmol/L. A continuous recording is one epoch.
    """
    signal = loaded.signal
    if modality == "eeg":
        if options.reference:
            _rereference(signal, loaded.reference)
        _filter(signal, options.band, options.notch)
    else:
        _filter(signal, options.band_fnirs, notches=[])
    if signal.info["sfreq"] != rate:
        signal.resample(rate)
    samples = signal.get_data(loaded.kept).astype(np.float32)
    samples *= np.float32(MICRO)
    return samples if is_epoched(signal) else samples[np.newaxis]


def _rereference(signal: Any, channels: list[str]) -> None:
    if "eeg" not in signal:
        raise InputError("it has no EEG channel to re-reference. Leave the reference out.")
    signal.set_eeg_reference(channels or "average", ch_type="eeg")


def _filter(signal: Any, band: tuple[float, float] | None, notches: Sequence[float]) -> None:
    """Fourth-order Butterworth filters, forward only, starting at rest on the first sample."""
    # With its edges exchanged, MNE's band-pass is a band-stop.
    filters = [(notch + _NOTCH_HALF_WIDTH, notch - _NOTCH_HALF_WIDTH) for notch in notches]
    if band:
        filters.append(band)
    if not filters:
        return
    rate = signal.info["sfreq"]
    highest = max(max(edges) for edges in filters)
    if highest >= rate / 2:
        raise InputError(
            f"at {rate:g} Hz it holds nothing at {highest:g} Hz. Keep filters below {rate / 2:g} Hz."
        )
    samples = loaded_samples(signal)
    offset = samples[:, :, :1].copy()
    samples -= offset  # or a DC-coupled amplifier's offset would ring through the first seconds
    for low, high in filters:
        samples[:] = mne.filter.filter_data(
            samples,
            rate,
            l_freq=low or None,
            h_freq=high or None,
            method="iir",
            iir_params=dict(_BUTTERWORTH),
            phase="forward",
            copy=False,
        )
    removes_offset = band is not None and band[0] > 0
    if not removes_offset:
        samples += offset
