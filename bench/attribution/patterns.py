"""Activation patterns (Haufe et al. 2014): where a linear decoder's signal is; its weights do not say."""

from collections.abc import Sequence

import numpy as np

from bench.attribution.held_out import HeldOut, computed
from bench.models.base import Feature
from bench.models.classical.csp import CSPPredictor
from bench.models.classical.fbcsp import (
    BAND_WIDTH,
    TRANSITION_WIDTH,
    ParzenPredictor,
    filter_bank_covariances,
)
from bench.models.classical.spectral import SPECTRAL_BANDS, log_band_powers
from bench.models.features.signal import band_covariance
from bench.models.solvers.linear import LinearPredictor
from bench.results.explanation import Pattern

MOST_MAPS = 8  # as many scalp maps as a page shows well
_LEAST_PROBABILITY = 1e-300  # keeps the logarithm finite
_READS_POWER = {log_band_powers, band_covariance, filter_bank_covariances}


def activation_pattern(x: np.ndarray, score: np.ndarray) -> np.ndarray:
    """How each column of (N, D) `x` moves with one standard deviation of the (N,) `score`."""
    if score.std() == 0:
        return np.zeros(x.shape[1])
    z_score = (score - score.mean()) / score.std()
    return z_score @ (x - x.mean(axis=0)) / len(x)


def spatial_patterns(covariance: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """(F, C) patterns of (F, C) filters, scaled so that each one's largest entry is 1."""
    source_covariance = filters @ covariance @ filters.T
    patterns = np.linalg.pinv(source_covariance, hermitian=True) @ filters @ covariance
    peak_channel = np.abs(patterns).argmax(axis=1)
    largest = np.take_along_axis(patterns, peak_channel[:, None], axis=1)
    return patterns / np.where(largest == 0, 1, largest)


def shown_classes(classes: Sequence[str]) -> range:
    """Of two classes, the first's patterns only mirror the second's."""
    return range(1 if len(classes) == 2 else 0, len(classes))


def class_scores(held: HeldOut) -> np.ndarray:
    """(N, classes) log probabilities, less their mean over classes."""
    scores = np.log(np.maximum(held.probability, _LEAST_PROBABILITY))
    return scores - scores.mean(axis=1, keepdims=True)


def power_and_scores(held: HeldOut) -> tuple[np.ndarray, np.ndarray] | None:
    """A linear decoder's (N, C, bands) log powers and (N, classes) scores, less each subject's means."""
    functions = {feature.function for feature in held.recipe.values()}
    if not (isinstance(held.predictor, LinearPredictor | ParzenPredictor) and functions <= _READS_POWER):
        return None
    feature = Feature(log_band_powers, "eeg", {"sfreq": held.layout["eeg"].sfreq})
    power = computed(feature, held.signals["eeg"])[:, 0]
    scores = class_scores(held)
    for subject in held.metadata.subjects:
        rows = held.metadata.subject == subject
        power[rows] -= power[rows].mean(axis=0)
        scores[rows] -= scores[rows].mean(axis=0)
    return power, scores


def band_patterns(
    folds: Sequence[tuple[np.ndarray, np.ndarray]], classes: Sequence[str], channels: Sequence[str]
) -> list[Pattern]:
    """From each fold's `power_and_scores`."""
    power = np.concatenate([power for power, _ in folds])
    scores = np.concatenate([scores for _, scores in folds])
    patterns = []
    for code in shown_classes(classes):
        for band, (low, high) in enumerate(SPECTRAL_BANDS):
            pattern = activation_pattern(power[..., band], scores[:, code])
            values = dict(zip(channels, pattern, strict=True))
            name = f"{classes[code]}, {low}-{high} Hz"
            patterns.append(Pattern(kind="band-power", name=name, values=values))
    return patterns


def csp_patterns(held: HeldOut) -> list[Pattern]:
    """The patterns of the spatial filters that a decoder uses, on the held-out windows' covariance."""
    predictor = held.predictor
    if isinstance(predictor, CSPPredictor) and not predictor.align:
        named = _one_band_patterns(held, predictor)
    elif isinstance(predictor, ParzenPredictor):
        named = _filter_bank_patterns(held, predictor)
    else:
        return []
    channels = held.layout["eeg"].channels
    return [
        Pattern(kind="csp", name=name, values=dict(zip(channels, pattern, strict=True)))
        for name, pattern in named[:MOST_MAPS]
    ]


def _one_band_patterns(held: HeldOut, predictor: CSPPredictor) -> list[tuple[str, np.ndarray]]:
    covariance = held.features["covariance"].mean(axis=0)
    patterns = spatial_patterns(covariance, predictor.filters)
    return [(f"filter {number}", pattern) for number, pattern in enumerate(patterns, 1)]


def _filter_bank_patterns(held: HeldOut, predictor: ParzenPredictor) -> list[tuple[str, np.ndarray]]:
    """Of the filters that feature selection kept."""
    covariances = held.features["bank"].mean(axis=0)  # (bands, C, C)
    stop_edges = held.recipe["bank"].options["stop_edges"]
    chosen = predictor.chosen.reshape(predictor.filters.shape[:3])  # (contrasts, bands, filters)
    named = []
    for number, (contrast, band, index) in enumerate(np.argwhere(chosen), 1):
        low = stop_edges[band][0] + TRANSITION_WIDTH
        high = low + BAND_WIDTH
        patterns = spatial_patterns(covariances[band], predictor.filters[contrast, band])
        named.append((f"filter {number}, {low:g}-{high:g} Hz", patterns[index]))
    return named
