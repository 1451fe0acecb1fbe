"""The control for muscle: high frequencies at the rim of the cap, over the jaw and the forehead."""

import math
from itertools import pairwise

import numpy as np

from bench.core.text import abridged
from bench.data.scalp import places
from bench.data.windows import Geometry, Windows
from bench.engine.artefacts.control import (
    LEAST_POWER,
    CannotTell,
    Control,
    class_differences,
    in_blocks,
    mapped_rows,
    nearly_largest,
    tapered_power,
    without_offsets,
)

_BAND_EDGES_HZ = (30, 45, 65, 100)  # above the beta rhythm, scalp power at the rim is mostly muscle
_USABLE_SHARE = 0.47  # of the sampling rate: above this, resampling has removed the signal
_LEAST_BINS = 4  # in a band
_RIM = 0.9  # on the map of the scalp, whose outer ring is 1
_VISUAL_CORTEX = -0.7  # the rim behind this is left out: vision gives high frequencies of its own there
# Muscle changes the power at the rim at least as much as elsewhere; this share of that allows for noise.
_RIM_TO_REST = 2 / 3


def muscle_control(windows: Windows, rows: np.ndarray) -> Control:
    """The log power of each rim channel in each high band."""
    geometry = windows.geometry["eeg"]
    rim, rest = _rim_and_rest(windows)
    bands = _bands(geometry)

    def log_power(channels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return in_blocks(
            lambda block: windows.signal("eeg")[block[:, None], channels],
            rows,
            lambda data: _log_band_power(data, bands),
        )

    features = log_power(rim, rows).reshape(len(rows), -1)

    def shaped_as_artefact() -> np.ndarray:
        metadata = windows.metadata
        mapped = mapped_rows(metadata)
        power = without_offsets(log_power(np.arange(len(geometry.channels)), mapped), metadata, mapped)
        difference = np.sqrt(np.sum(class_differences(power, metadata.label[mapped]) ** 2, axis=(0, 2)))
        largest_at_rim = difference[rim].max() >= _RIM_TO_REST * nearly_largest(difference[rest])
        return np.full(features.shape[1], largest_at_rim)

    names = abridged([geometry.channels[index] for index in rim], 6)
    signal = f"power above {_BAND_EDGES_HZ[0]} Hz at {names}"
    return Control(signal, rows, features, shaped_as_artefact if len(rest) else None)


def _rim_and_rest(windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the channels at the rim, and of the others whose place is known."""
    channels = windows.geometry["eeg"].channels
    rim, rest = [], []
    for name, (x, y) in places(channels, windows.description.positions).items():
        if math.hypot(x, y) >= _RIM and y > _VISUAL_CORTEX:
            rim.append(channels.index(name))
        else:
            rest.append(channels.index(name))
    if not rim:
        raise CannotTell("No channel is named or placed at the temples, the ears or the forehead.")
    return np.array(rim), np.array(rest)


def _bands(geometry: Geometry) -> list[np.ndarray]:
    """The frequency bins of each band that the windows hold."""
    hertz = np.fft.rfftfreq(geometry.samples, 1 / geometry.sfreq)
    usable = hertz <= _USABLE_SHARE * geometry.sfreq
    bands = [
        np.flatnonzero(usable & (low <= hertz) & (hertz < high)) for low, high in pairwise(_BAND_EDGES_HZ)
    ]
    bands = [bins for bins in bands if len(bins) >= _LEAST_BINS]
    if not bands:
        raise CannotTell(
            f"Windows of {geometry.seconds:.3g} s at {geometry.sfreq:g} Hz hold too little above "
            f"{_BAND_EDGES_HZ[0]} Hz."
        )
    return bands


def _log_band_power(data: np.ndarray, bands: list[np.ndarray]) -> np.ndarray:
    """(n, C, bands). The median ignores narrow peaks, such as mains hum and the harmonics of a flicker."""
    power = tapered_power(data)
    medians = [np.median(power[..., bins], axis=-1) for bins in bands]
    return np.log(np.stack(medians, axis=-1) + LEAST_POWER)
