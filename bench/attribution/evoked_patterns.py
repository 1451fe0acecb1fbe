"""Where on the scalp the decoders of evoked responses find their signal."""

import numpy as np

from bench.attribution.held_out import HeldOut
from bench.attribution.patterns import (
    MOST_MAPS,
    activation_pattern,
    class_scores,
    shown_classes,
    spatial_patterns,
)
from bench.models.evoked.erp_lda import bin_amplitudes
from bench.models.evoked.trca import EnsemblePredictor
from bench.models.evoked.xdawn import XdawnPredictor
from bench.results.explanation import Pattern


def evoked_patterns(held: HeldOut) -> list[Pattern]:
    """None for a decoder other than `erp-lda`, `xdawn` and `trca`."""
    predictor = held.predictor
    if isinstance(predictor, XdawnPredictor):
        return _filter_patterns(held, held.features["window"], _by_class(predictor.filters, held))
    if isinstance(predictor, EnsemblePredictor):
        widest_band = predictor.filters[0]
        return _filter_patterns(held, held.features["cosines"], _by_class(widest_band, held))
    if [feature.function for feature in held.recipe.values()] == [bin_amplitudes]:
        return _amplitude_patterns(held)
    return []


def _by_class(filters: np.ndarray, held: HeldOut) -> np.ndarray:
    return filters.reshape(len(held.metadata.classes), -1, filters.shape[-1])


def _filter_patterns(held: HeldOut, x: np.ndarray, filters: np.ndarray) -> list[Pattern]:
    """Of (classes, F, C) filters on (N, C, n) windows: every class's first filter, then its second, ..."""
    covariance = np.einsum("ncs,nds->cd", x, x, dtype=float)
    by_class = [spatial_patterns(covariance, class_filters) for class_filters in filters]
    patterns = []
    for index in range(filters.shape[1]):
        for name, class_patterns in zip(held.metadata.classes, by_class, strict=True):
            values = dict(zip(held.layout["eeg"].channels, class_patterns[index], strict=True))
            patterns.append(Pattern(kind="evoked", name=f"{name}, filter {index + 1}", values=values))
    return patterns[:MOST_MAPS]


def _amplitude_patterns(held: HeldOut) -> list[Pattern]:
    """At the classes and times at which the amplitudes move most with the score."""
    amplitudes = held.features["amplitudes"].astype(float)
    _, channels, bins = amplitudes.shape
    classes, scores = held.metadata.classes, class_scores(held)
    found = {}
    for code in shown_classes(classes):
        pattern = activation_pattern(amplitudes.reshape(len(amplitudes), -1), scores[:, code])
        for index, values in enumerate(pattern.reshape(channels, bins).T):
            found[code, index] = values
    strongest = sorted(found, key=lambda place: -np.sum(found[place] ** 2))[:MOST_MAPS]

    eeg = held.layout["eeg"]
    start = held.layout.task.window_start or 0.0
    patterns = []
    for code, index in sorted(strongest):
        middle = start + (index + 0.5) / bins * eeg.seconds
        by_channel = dict(zip(eeg.channels, found[code, index], strict=True))
        patterns.append(
            Pattern(kind="amplitude", name=f"{classes[code]}, {1000 * middle:.0f} ms", values=by_channel)
        )
    return patterns
