"""Whether two stretches of signal are too alike to be separate recordings.

Smooth signals, mains hum and blinks correlate highly by chance, because they have few degrees of freedom.
So the correlation that counts as a copy rises as a pair's degrees of freedom fall.
"""

import numpy as np

LEAST_CORRELATION = 0.8
# Nominal chances that an unrelated pair passes, set well short of where real and generated recordings gave
# their first false match. The degrees of freedom of smooth signals are underestimated, hence the difference.
_CHANCE_DETAILED, _CHANCE_SMOOTH = 1e-10, 3e-5
_EXACT = 1 - 1e-9  # squared correlation that is a copy whatever the signal
_LEVELLED_SHARE = 0.25  # of frequencies: the strongest, which are all given equal weight
_TAPER_BINS = 1.4  # by which the taper widens a spectrum
_PARTS = 6
_TINY = 1e-300


def _unit(data: np.ndarray) -> np.ndarray:
    """Each channel with zero mean and unit length, or all zero if it is flat."""
    data = data - data.mean(axis=-1, keepdims=True)
    return data / np.sqrt(np.einsum("...t,...t->...", data, data) + _TINY)[..., None]


def _spread(weights: np.ndarray) -> np.ndarray:
    """Among how many entries of the last axis the weights are, in effect, shared."""
    return weights.sum(axis=-1) ** 2 / (np.einsum("...t,...t->...", weights, weights) + _TINY)


def _live(pair: np.ndarray) -> np.ndarray:
    return np.maximum(pair.any(axis=-1).sum(axis=-1).max(axis=0), 1)


def _correlation(pair: np.ndarray) -> np.ndarray:
    """(n,) size of the mean correlation over channels, of (2, n, C, T) unit signals."""
    return np.abs(np.einsum("nct,nct->n", *pair)) / _live(pair)


def _beyond_chance(pair: np.ndarray, power: np.ndarray, chance: float) -> np.ndarray:
    """Mask of the pairs of unit signals that are copies. `power` is their (n, C, F) spectrum."""
    live, between = _live(pair), pair[0] @ pair[0].transpose(0, 2, 1)
    in_space = np.minimum(live**2 / (np.einsum("nij,nij->n", between, between) + _TINY), live)
    # A rhythm fills few frequencies, and a spike few moments.
    frequencies, moments = _spread(power.sum(axis=1)), _spread(np.einsum("pnct,pnct->nt", pair, pair))
    in_time = 2 * np.minimum(frequencies - _TAPER_BINS, moments)
    freedom = np.maximum(in_space * in_time - 1, 1e-3)
    # Of unrelated signals, the squared correlation exceeds x with a chance of about (1 - x)^(freedom / 2).
    needed = np.clip(1 - chance ** (2 / freedom), LEAST_CORRELATION**2, _EXACT)
    return _correlation(pair) ** 2 >= needed


def _spectra(pair: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spectra = np.fft.rfft(pair * np.hanning(pair.shape[-1] + 2)[1:-1])
    return spectra, (spectra.real**2 + spectra.imag**2).sum(axis=0)


def _levelled(pair: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The signals and their spectrum with its peaks cut level, so that detail counts, not drift or hum."""
    spectra, power = _spectra(pair)
    rank = int((1 - _LEVELLED_SHARE) * power.shape[-1])
    level = np.partition(power, rank, axis=-1)[..., rank, None] + _TINY
    gain = level / np.maximum(power, level)
    return _unit(np.fft.irfft(spectra * np.sqrt(gain), pair.shape[-1])), power * gain / level


def _throughout(pair: np.ndarray) -> np.ndarray:
    """Mask of the pairs that agree in most parts, not just in one artefact such as an amplifier's reset."""
    parts = [_unit(part) for part in np.array_split(pair, min(_PARTS, max(1, pair.shape[-1] // 8)), axis=-1)]
    agree = [(_correlation(part) >= LEAST_CORRELATION / 2) | ~part.any(axis=(0, 2, 3)) for part in parts]
    return np.mean(agree, axis=0) > 0.5


def alike(first: np.ndarray, second: np.ndarray, smooth: bool) -> tuple[np.ndarray, np.ndarray]:
    """(n,) correlations of two (n, C, T) arrays, and a mask of the pairs that are copies.

    `smooth` signals, such as fNIRS, may have no detail to speak of, and are compared as they are.
    """
    pair = _unit(np.stack([first, second]).astype(float))
    correlation = _correlation(pair)
    copy = correlation**2 >= _EXACT
    rows = np.flatnonzero((correlation >= LEAST_CORRELATION / 2) & ~copy)
    if smooth:
        copy[rows] = _beyond_chance(pair[:, rows], _spectra(pair[:, rows])[1], _CHANCE_SMOOTH)
    else:
        # Two channels dismiss most pairs that share only a rhythm.
        some = pair[:, rows, :: max(1, pair.shape[2] // 2)]
        rows = rows[_correlation(_levelled(some)[0]) >= LEAST_CORRELATION / 2]
        rows = rows[_throughout(pair[:, rows])]
        copy[rows] = _beyond_chance(*_levelled(pair[:, rows]), _CHANCE_DETAILED)
    return correlation, copy
