"""Whether two stretches of signal are too alike to be separate recordings.

Smooth signals, mains hum and blinks correlate highly by chance, because they have few degrees of freedom.
So the correlation that counts as a copy rises as a pair's degrees of freedom fall.

Here `pairs` is always a (2, n, C, T) array in which each channel has zero mean and unit length.
"""

import numpy as np

_LEAST_CORRELATION = 0.8
_WORTH_TESTING = _LEAST_CORRELATION / 2  # below this, a quick look is enough to dismiss a pair
# Nominal chances that an unrelated pair passes, set well short of where real and generated recordings gave
# their first false match. The degrees of freedom of smooth signals are underestimated, hence the difference.
_CHANCE_DETAILED = 1e-10
_CHANCE_SMOOTH = 3e-5
_EXACT = 1 - 1e-9  # squared correlation that is a copy whatever the signal
_FLATTENED_SHARE = 0.25  # of frequencies: the strongest, which are all given equal weight
_TAPER_BINS = 1.4  # by which the taper widens a spectrum
_LEAST_FREEDOM = 1e-3  # keeps an exponent finite; with so few degrees of freedom only an exact copy counts
_PARTS = 6  # of a window, most of which must agree
_SHORTEST_PART = 8  # samples
_TINY = 1e-300


def compare(first: np.ndarray, second: np.ndarray, smooth: bool) -> tuple[np.ndarray, np.ndarray]:
    """(n,) correlations of two (n, C, T) arrays, and a mask of the pairs that are copies.

    `smooth` signals, such as fNIRS, may have no detail to speak of, and are compared as they are.
    """
    pairs = _standardised(np.stack([first, second]).astype(float))
    correlation = _correlation(pairs)
    is_copy = correlation**2 >= _EXACT
    rows = np.flatnonzero((correlation >= _WORTH_TESTING) & ~is_copy)
    if smooth:
        _, power = _spectra(pairs[:, rows])
        is_copy[rows] = _beyond_chance(pairs[:, rows], power, _CHANCE_SMOOTH)
    else:
        rows = rows[_share_detail(pairs[:, rows])]
        rows = rows[_agree_throughout(pairs[:, rows])]
        detail, power = _flattened(pairs[:, rows])
        is_copy[rows] = _beyond_chance(detail, power, _CHANCE_DETAILED)
    return correlation, is_copy


def _standardised(data: np.ndarray) -> np.ndarray:
    """Each channel with zero mean and unit length, or all zero if it is flat."""
    centred = data - data.mean(axis=-1, keepdims=True)
    length = np.sqrt(_sum_of_squares(centred) + _TINY)
    return centred / length[..., None]


def _sum_of_squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("...t,...t->...", values, values)


def _effective_count(weights: np.ndarray) -> np.ndarray:
    """Among how many entries of the last axis the weights are, in effect, shared."""
    return weights.sum(axis=-1) ** 2 / (_sum_of_squares(weights) + _TINY)


def _varying_channels(pairs: np.ndarray) -> np.ndarray:
    """(n,) how many channels are not flat, in the window of each pair that has more; at least 1."""
    by_window = pairs.any(axis=-1).sum(axis=-1)
    return np.maximum(by_window.max(axis=0), 1)


def _correlation(pairs: np.ndarray) -> np.ndarray:
    """(n,) size of the mean correlation over channels."""
    summed = np.einsum("nct,nct->n", pairs[0], pairs[1])
    return np.abs(summed) / _varying_channels(pairs)


def _degrees_of_freedom(pairs: np.ndarray, power: np.ndarray) -> np.ndarray:
    """(n,) independent channels times independent samples. `power` is the pairs' (n, C, F) spectrum."""
    channels = _varying_channels(pairs)
    between_channels = pairs[0] @ pairs[0].transpose(0, 2, 1)
    redundancy = np.einsum("nij,nij->n", between_channels, between_channels)
    in_space = np.minimum(channels**2 / (redundancy + _TINY), channels)

    # A rhythm fills few frequencies, and a spike few moments.
    frequencies = _effective_count(power.sum(axis=1)) - _TAPER_BINS
    moments = _effective_count(np.einsum("pnct,pnct->nt", pairs, pairs))
    in_time = 2 * np.minimum(frequencies, moments)
    return np.maximum(in_space * in_time - 1, _LEAST_FREEDOM)


def _beyond_chance(pairs: np.ndarray, power: np.ndarray, chance: float) -> np.ndarray:
    """Mask of the pairs whose correlation unrelated signals reach with less than this `chance`."""
    freedom = _degrees_of_freedom(pairs, power)
    # Of unrelated signals, the squared correlation exceeds x with a chance of about (1 - x)^(freedom / 2).
    needed = np.clip(1 - chance ** (2 / freedom), _LEAST_CORRELATION**2, _EXACT)
    return _correlation(pairs) ** 2 >= needed


def _spectra(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(2, n, C, F) tapered spectra, and each pair's (n, C, F) summed power."""
    taper = np.hanning(pairs.shape[-1] + 2)[1:-1]
    spectra = np.fft.rfft(pairs * taper)
    power = spectra.real**2 + spectra.imag**2
    return spectra, power.sum(axis=0)


def _flattened(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs and their power with its peaks cut level, so that detail counts, not drift or hum."""
    spectra, power = _spectra(pairs)
    rank = int((1 - _FLATTENED_SHARE) * power.shape[-1])
    ceiling = np.partition(power, rank, axis=-1)[..., rank, None] + _TINY
    gain = ceiling / np.maximum(power, ceiling)
    signals = np.fft.irfft(spectra * np.sqrt(gain), pairs.shape[-1])
    return _standardised(signals), power * gain / ceiling


def _share_detail(pairs: np.ndarray) -> np.ndarray:
    """A quick mask, from two channels, that dismisses most pairs which share only a rhythm."""
    stride = max(1, pairs.shape[2] // 2)
    detail, _ = _flattened(pairs[:, :, ::stride])
    return _correlation(detail) >= _WORTH_TESTING


def _agree_throughout(pairs: np.ndarray) -> np.ndarray:
    """Mask of the pairs that agree in most parts, not just in one artefact such as an amplifier's reset."""
    count = min(_PARTS, max(1, pairs.shape[-1] // _SHORTEST_PART))
    agreements = []
    for samples in np.array_split(pairs, count, axis=-1):
        part = _standardised(samples)
        both_flat = ~part.any(axis=(0, 2, 3))
        agreements.append(both_flat | (_correlation(part) >= _WORTH_TESTING))
    return np.mean(agreements, axis=0) > 0.5
