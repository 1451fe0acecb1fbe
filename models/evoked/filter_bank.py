"""The filter bank of SSVEP decoders (Chen et al. 2015): each sub-band leaves out one more harmonic."""

from collections.abc import Collection

import numpy as np

from bench.core.errors import InputError
from bench.data.windows import Geometry
from bench.models.features.cosines import cosines_below

_MARGIN = 2.0  # Hz between a stimulus frequency and the edge of a band that must hold it
_FEWEST_COSINES = 4  # in a band


def sub_bands(
    eeg: Geometry, frequencies: Collection[float], bands: int, high: float
) -> tuple[list[int], int]:
    """The first cosine of each sub-band, and the end that all share. Those that do not fit are left out."""
    lows = [number * min(frequencies) - _MARGIN for number in range(1, bands + 1)]
    return band_cosines(eeg, lows, max(high, max(frequencies) + _MARGIN))


def band_cosines(eeg: Geometry, lows: list[float], high: float) -> tuple[list[int], int]:
    """The same for bands with the given edges in Hz."""
    end = cosines_below(high, eeg.samples, eeg.sfreq)
    firsts = [max(cosines_below(low, eeg.samples, eeg.sfreq), 1) for low in lows]
    firsts = [first for first in firsts if end - first >= _FEWEST_COSINES]
    if not firsts:
        raise InputError(
            f"{eeg.samples} samples at {eeg.sfreq:g} Hz resolve too little in {lows[0]:g}-{high:g} Hz. "
            "Use longer windows or a higher rate."
        )
    return firsts, end


def sub_band_weights(bands: int) -> np.ndarray:
    """(bands,) weights with sum 1, which fall as the harmonics grow weaker."""
    weights = np.arange(1, bands + 1) ** -1.25 + 0.25
    return weights / weights.sum()
