"""Filter-bank common spatial patterns (Ang et al. 2008), one class against the rest."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from bench.models.base import Decoder, Feature, Layout, Predictor, Training, balanced_weights
from bench.models.classical.covariance import class_means
from bench.models.features.signal import bandpass, centred, oas_covariance, usable_band
from bench.models.solvers.linear import softmax
from bench.models.solvers.spatial_filters import filtered_power, two_class_filters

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
        odds = []
        for filters, chosen, grids, evidence in zip(
            self.filters, self.chosen, self.grids, self.evidence, strict=True
        ):
            x = log_power_shares(features["bank"], filters)
            odds.append(
                np.sum([np.interp(x[:, j], grids[j], evidence[j]) for j in np.flatnonzero(chosen)], axis=0)
            )
        if len(odds) == 1:
            odds.append(-odds[0])
        return softmax(-np.logaddexp(0, -np.stack(odds, axis=1)))


def _parzen_evidence(
    x: np.ndarray, inside: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """For one feature: its grid, the log ratio of its two densities, and its information about `inside`."""
    grid = np.linspace(x.min(), x.max() + 1e-9, _GRID_POINTS)
    spacing = grid[1] - grid[0]
    nearest = np.rint((x - grid[0]) / spacing).astype(int)
    densities = []
    for side in (inside, ~inside):
        width = max((4 / (3 * side.sum())) ** 0.2 * x[side].std(), spacing)  # Silverman's rule
        kernel = np.exp(-((np.arange(1 - _GRID_POINTS, _GRID_POINTS) * spacing / width) ** 2) / 2) / width
        mass = np.bincount(nearest[side], weight[side], _GRID_POINTS) / weight[side].sum()
        densities.append(np.convolve(mass, kernel, "valid") + 1e-6)
    evidence = np.log(densities[0] / densities[1])
    posterior = 1 / (1 + np.exp(-evidence[nearest]))
    entropy = np.logaddexp(0, evidence[nearest]) - posterior * evidence[nearest]
    return (
        grid,
        evidence,
        float(np.log(2) - np.average(entropy, weights=balanced_weights(inside.astype(int)))),
    )


class FBCSP(Decoder, frozen=True):
    """CSP in nine 4 Hz bands, features chosen by mutual information, and Parzen naive Bayes."""

    pairs: int = Field(2, ge=1)  # of filters per band
    best: int = Field(4, ge=1)  # features kept, each with its pair

    grid = {"best": (2, 4, 8)}
    threaded = True

    def features(self, layout: Layout) -> dict[str, Feature]:
        eeg = layout["eeg"]
        lows = [low for low in range(4, 40, 4) if low == 4 or low + 4 < eeg.sfreq / 2]
        stop_edges = [usable_band(eeg, low - 2, low + 6) for low in lows]
        return {
            "bank": Feature(filter_bank_covariances, "eeg", {"sfreq": eeg.sfreq, "stop_edges": stop_edges})
        }

    def fit(self, training: Training) -> Predictor:
        train, classes = training.train, training.classes
        means = class_means(train, "bank", classes)
        pairs = min(self.pairs, max(means.shape[-1] // 2, 1))
        ends = np.r_[:pairs, -pairs:0]
        contrasts = []
        for code in range(classes if classes > 2 else 1):
            rest = np.delete(means, code, axis=0).mean(axis=0)
            filters = np.array(
                [two_class_filters(*band)[1][ends] for band in zip(means[code], rest, strict=True)]
            )
            x = np.vstack([log_power_shares(train.get("bank", block), filters) for block in train.blocks()])
            tables = [
                _parzen_evidence(column, train.label == code, balanced_weights(train.label)) for column in x.T
            ]
            grids, evidence, information = (np.array(part) for part in zip(*tables, strict=True))
            chosen = np.isin(np.arange(len(information)), np.argsort(-information)[: self.best]).reshape(
                -1, 2 * pairs
            )
            contrasts.append((filters, (chosen | chosen[:, ::-1]).ravel(), grids, evidence))
        return ParzenPredictor(*(np.array(part) for part in zip(*contrasts, strict=True)))
