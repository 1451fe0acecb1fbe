"""Filter-bank common spatial patterns (Ang et al. 2008), one class against the rest."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from bench.models.base import Decoder, Feature, Layout, Predictor, Rows, Training, balanced_weights
from bench.models.features.signal import bandpass, centred, oas_covariance, usable_band
from bench.models.solvers.linear import softmax
from bench.models.solvers.spatial_filters import class_means, filtered_power, two_class_filters

_BAND_STARTS = range(4, 40, 4)  # Hz
BAND_WIDTH, TRANSITION_WIDTH = 4, 2  # Hz; each stop edge lies one transition outside the pass band
_LEAST_DENSITY = 1e-6  # keeps the log ratio finite where one side has no windows
_GRID_POINTS = 256  # Parzen densities are tabulated, which keeps fitting linear in the number of windows


def filter_bank_covariances(x: np.ndarray, sfreq: float, stop_edges: list[list[float]]) -> np.ndarray:
    """(B, bands, C, C) through Chebyshev type II filters."""
    x = centred(x)
    covariances = [oas_covariance(bandpass(x, sfreq, low, high, "chebyshev")) for low, high in stop_edges]
    return np.stack(covariances, axis=1, dtype=np.float32)


def log_power_shares(covariances: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """(B, bands x F): each filter's log share of its band's filtered power."""
    power = filtered_power(covariances, filters)
    return np.log(power / power.sum(axis=-1, keepdims=True)).reshape(len(power), -1)


@dataclass(eq=False)
class ParzenPredictor(Predictor):
    """Naive Bayes for each contrast: one for two classes, else one per class."""

    filters: np.ndarray  # (contrasts, bands, F, C)
    chosen: np.ndarray  # (contrasts, bands x F) mask
    grids: np.ndarray  # (contrasts, bands x F, points) feature values
    evidence: np.ndarray  # the same shape: log density in the contrast's class less that in the rest

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        log_odds = [self._log_odds(features["bank"], contrast) for contrast in range(len(self.filters))]
        if len(log_odds) == 1:
            log_odds.append(-log_odds[0])
        log_probability = -np.logaddexp(0, -np.stack(log_odds, axis=1))
        return softmax(log_probability)

    def _log_odds(self, covariances: np.ndarray, contrast: int) -> np.ndarray:
        """(B,) of one class against the rest."""
        x = log_power_shares(covariances, self.filters[contrast])
        grids, evidence = self.grids[contrast], self.evidence[contrast]
        columns = np.flatnonzero(self.chosen[contrast])
        by_feature = [np.interp(x[:, column], grids[column], evidence[column]) for column in columns]
        return np.sum(by_feature, axis=0)


def _parzen_evidence(
    x: np.ndarray, in_class: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """For one feature: its grid, the log ratio of its two densities, and its information about the class."""
    grid = np.linspace(x.min(), x.max() + 1e-9, _GRID_POINTS)
    spacing = grid[1] - grid[0]
    nearest = np.rint((x - grid[0]) / spacing).astype(int)
    distances = np.arange(1 - _GRID_POINTS, _GRID_POINTS) * spacing
    densities = []
    for side in (in_class, ~in_class):
        width = max((4 / (3 * side.sum())) ** 0.2 * x[side].std(), spacing)  # Silverman's rule
        kernel = np.exp(-((distances / width) ** 2) / 2) / width
        mass = np.bincount(nearest[side], weight[side], _GRID_POINTS) / weight[side].sum()
        densities.append(np.convolve(mass, kernel, "valid") + _LEAST_DENSITY)
    evidence = np.log(densities[0] / densities[1])
    log_odds = evidence[nearest]
    posterior = 1 / (1 + np.exp(-log_odds))
    entropy = np.logaddexp(0, log_odds) - posterior * log_odds
    mean_entropy = np.average(entropy, weights=balanced_weights(in_class.astype(int)))
    return grid, evidence, float(np.log(2) - mean_entropy)


class FBCSP(Decoder, frozen=True):
    """CSP in nine 4 Hz bands, features chosen by mutual information, and Parzen naive Bayes."""

    pairs: int = Field(2, ge=1)  # of filters per band
    best: int = Field(4, ge=1)  # features kept, each with its pair

    grid = {"best": (2, 4, 8)}
    threaded = True

    def features(self, layout: Layout) -> dict[str, Feature]:
        eeg = layout["eeg"]
        # The first band is always asked for, so that a rate too low for it is refused.
        first, *others = _BAND_STARTS
        starts = [first, *(start for start in others if start + BAND_WIDTH < eeg.sfreq / 2)]
        stop_edges = [
            usable_band(eeg, start - TRANSITION_WIDTH, start + BAND_WIDTH + TRANSITION_WIDTH)
            for start in starts
        ]
        options = {"sfreq": eeg.sfreq, "stop_edges": stop_edges}
        return {"bank": Feature(filter_bank_covariances, "eeg", options)}

    def fit(self, training: Training) -> Predictor:
        means = class_means(training.train, "bank", training.classes)
        contrasts = training.classes if training.classes > 2 else 1
        fits = [self._fit_contrast(training.train, means, code) for code in range(contrasts)]
        filters, chosen, grids, evidence = (np.array(part) for part in zip(*fits, strict=True))
        return ParzenPredictor(filters, chosen, grids, evidence)

    def _fit_contrast(self, train: Rows, means: np.ndarray, code: int) -> tuple[np.ndarray, ...]:
        """Class `code` against the rest: its entry in each of `ParzenPredictor`'s arrays."""
        channels = means.shape[-1]
        pairs = min(self.pairs, max(channels // 2, 1))
        both_ends = [*range(pairs), *range(-pairs, 0)]
        rest = np.delete(means, code, axis=0).mean(axis=0)
        by_band = []
        for class_covariance, rest_covariance in zip(means[code], rest, strict=True):
            _, band_filters = two_class_filters(class_covariance, rest_covariance)
            by_band.append(band_filters[both_ends])
        filters = np.array(by_band)

        x = np.vstack([log_power_shares(train.get("bank", block), filters) for block in train.blocks()])
        weight = balanced_weights(train.label)
        tables = [_parzen_evidence(column, train.label == code, weight) for column in x.T]
        grids, evidence, information = (np.array(part) for part in zip(*tables, strict=True))

        best = np.zeros(len(information), dtype=bool)
        best[np.argsort(-information)[: self.best]] = True
        by_place = best.reshape(-1, 2 * pairs)  # within a band, a filter's pair is at the mirrored place
        with_pairs = by_place | by_place[:, ::-1]
        return filters, with_pairs.ravel(), grids, evidence
