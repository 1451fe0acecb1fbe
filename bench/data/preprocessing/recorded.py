"""A loaded track through the `Preprocessor`, a block at a time, as a live stream would go."""

from dataclasses import replace

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.loading import Loaded
from bench.data.ingest.mne_objects import kinds_of, loaded_samples
from bench.data.ingest.units import MICRO
from bench.data.options import Options
from bench.data.preprocessing.stream import Preprocessor, Steps

_BLOCK_SAMPLES = 4096
_BLOCK_VALUES = 2**17  # of epochs side by side; so that a block stays in the processor's cache


def steps_for(loaded: Loaded, modality: str, new_rate: float, options: Options) -> Steps:
    names = loaded.signal.ch_names
    steps = Steps(loaded.signal.info["sfreq"], new_rate, [names.index(name) for name in loaded.kept])
    if modality == "fnirs":
        return replace(steps, band=options.band_fnirs)
    steps = replace(steps, band=options.band, notches=options.notch)
    if not options.reference:
        return steps
    eeg = [row for row, kind in enumerate(kinds_of(loaded.signal).values()) if kind == "eeg"]
    if not eeg:
        raise InputError("it has no EEG channel to re-reference. Leave the reference out.")
    named = [names.index(name) for name in loaded.reference]
    return replace(steps, reference=named or eeg, referenced=eeg)


def preprocess(loaded: Loaded, steps: Steps) -> np.ndarray:
    """The kept channels as (epochs, C, T) float32 in µV or µmol/L. A continuous recording is one epoch."""
    samples = loaded_samples(loaded.signal)
    epoch_count, channel_count, length = samples.shape
    side_by_side = max(1, _BLOCK_VALUES // (channel_count * length))
    parts = [
        _run(samples[first : first + side_by_side], steps) for first in range(0, epoch_count, side_by_side)
    ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def resample_by_fourier(loaded: Loaded, rate: float) -> np.ndarray:
    """A transform of the whole recording, which gives a competition's windows to the last bit."""
    signal = loaded.signal
    if signal.info["sfreq"] != rate:
        signal.resample(rate)
    samples = signal.get_data(loaded.kept).astype(np.float32) * np.float32(MICRO)
    return samples.reshape(-1, *samples.shape[-2:])


def _run(epochs: np.ndarray, steps: Steps) -> np.ndarray:
    preprocessor = Preprocessor(steps)
    starts = range(0, epochs.shape[2], _BLOCK_SAMPLES)
    blocks = [preprocessor.push(MICRO * epochs[:, :, start : start + _BLOCK_SAMPLES]) for start in starts]
    return np.concatenate([*blocks, preprocessor.finish()], axis=2)
