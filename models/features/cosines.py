"""Windows as sums of cosines, in which a band is a slice.

The cosine transform is orthonormal, so products and covariances are those of the filtered signal. Unlike the
Fourier transform it sees no jump between a window's ends, so drift stays out of the higher bands.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from bench.models.features.signal import centred


def cosines_below(hertz: float, samples: int, sfreq: float) -> int:
    """How many of a window's cosines are slower than `hertz`. Cosine k makes k half cycles in the window."""
    count = math.ceil(2 * hertz * samples / sfreq - 1e-9)
    return min(max(count, 0), samples)


def cosine_transform(x: np.ndarray) -> np.ndarray:
    from scipy import fft

    return fft.dct(x, norm="ortho")


def cosine_band(x: np.ndarray, first: int, end: int) -> np.ndarray:
    """(B, C, end - first) float32 coefficients."""
    return cosine_transform(centred(x))[..., first:end].astype(np.float32)


@lru_cache(maxsize=8)
def _slow_cosines(samples: int, count: int) -> np.ndarray:
    phase = np.pi * (np.arange(samples) + 0.5) / samples
    return np.cos(np.outer(phase, np.arange(1, count + 1))) / samples


def cosine_coefficients(x: np.ndarray, count: int) -> np.ndarray:
    """(..., T) to (..., count): amplitudes of the slowest cosines, from half a cycle a window upward."""
    return x @ _slow_cosines(x.shape[-1], count)


def sinusoid_coefficients(hertz: Sequence[float] | np.ndarray, samples: int, sfreq: float) -> np.ndarray:
    """(..., 2, samples) cosine transforms of a cosine and a sine at each frequency, of about unit length."""
    phase = 2 * np.pi * np.multiply.outer(hertz, np.arange(samples) / sfreq)
    waves = np.stack([np.cos(phase), np.sin(phase)], axis=-2)
    return cosine_transform(waves * np.sqrt(2 / samples))
