"""Activation patterns (Haufe et al. 2014): where a linear decoder's signal is; its weights do not say."""

from collections.abc import Sequence

import numpy as np

from bench.attribution.held_out import HeldOut, computed
from bench.models.base import Feature
from bench.models.classical.csp import CSPPredictor
from bench.models.classical.fbcsp import ParzenPredictor
from bench.models.classical.spectral import SPECTRAL_BANDS, log_band_powers
from bench.models.solvers.linear import LinearPredictor
from bench.results.explanation import Pattern

_MOST_FILTERS = 8


def activation_pattern(x: np.ndarray, score: np.ndarray) -> np.ndarray:
    """How each column of (N, D) `x` moves with one standard deviation of the (N,) `score`."""
    score = score - score.mean()
    return score @ (x - x.mean(axis=0)) / (len(x) * (score.std() or 1.0))


def spatial_patterns(covariance: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """(F, C) patterns of (F, C) filters, scaled so that each one's largest entry is 1."""
    patterns = np.linalg.pinv(filters @ covariance @ filters.T, hermitian=True) @ filters @ covariance
    largest = np.take_along_axis(patterns, np.abs(patterns).argmax(axis=1)[:, None], axis=1)
    return patterns / np.where(largest == 0, 1, largest)


def power_and_scores(held: HeldOut) -> tuple[np.ndarray, np.ndarray] | None:
    """A linear decoder's (N, C, bands) log powers and (N, classes) scores, less each subject's means."""
    if not (isinstance(held.predictor, LinearPredictor | ParzenPredictor) and "eeg" in held.layout):
        return None
    feature = Feature(log_band_powers, "eeg", {"sfreq": held.layout["eeg"].sfreq})
    power = computed(feature, held.signals["eeg"])[:, 0]
    scores = np.log(np.maximum(held.probability, 1e-300))
    scores -= scores.mean(axis=1, keepdims=True)
    for own in (held.metadata.subject == subject for subject in held.metadata.subjects):
        power[own] -= power[own].mean(axis=0)
        scores[own] -= scores[own].mean(axis=0)
    return power, scores


def band_patterns(
    parts: Sequence[tuple[np.ndarray, np.ndarray]], classes: Sequence[str], channels: Sequence[str]
) -> list[Pattern]:
    """From each fold's `power_and_scores`. With two classes, the first's patterns mirror the second's."""
    if not parts:
        return []
    power, scores = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return [
        Pattern(
            kind="band-power",
            name=f"{classes[code]}, {low}-{high} Hz",
            values=dict(zip(channels, activation_pattern(power[..., band], scores[:, code]), strict=True)),
        )
        for code in range(len(classes) == 2, len(classes))
        for band, (low, high) in enumerate(SPECTRAL_BANDS)
    ]


def csp_patterns(held: HeldOut) -> list[Pattern]:
    """The patterns of the spatial filters that a decoder uses, on the held-out windows' covariance."""
    predictor, found = held.predictor, {}
    if isinstance(predictor, CSPPredictor) and not predictor.align:
        patterns = spatial_patterns(held.features["covariance"].mean(axis=0), predictor.filters)
        found = {f"filter {number}": pattern for number, pattern in enumerate(patterns, 1)}
    elif isinstance(predictor, ParzenPredictor):
        covariances, edges = held.features["bank"].mean(axis=0), held.recipe["bank"].options["stop_edges"]
        for contrast, band, place in np.argwhere(predictor.chosen.reshape(predictor.filters.shape[:3])):
            low = edges[band][0] + 2  # the pass band lies 2 Hz inside the stop edges
            name = f"filter {len(found) + 1}, {low:g}-{low + 4:g} Hz"
            found[name] = spatial_patterns(covariances[band], predictor.filters[contrast, band])[place]
    return [
        Pattern(kind="csp", name=name, values=dict(zip(held.layout["eeg"].channels, pattern, strict=True)))
        for name, pattern in list(found.items())[:_MOST_FILTERS]
    ]
