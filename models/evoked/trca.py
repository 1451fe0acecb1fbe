"""Ensemble task-related component analysis (Nakanishi et al. 2018): templates behind spatial filters."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from bench.models.base import Decoder, Feature, Layout, Predictor, Rows, Training
from bench.models.evoked.filter_bank import band_cosines, sub_band_weights, sub_bands
from bench.models.features.cosines import cosine_band
from bench.models.solvers.linear import softmax
from bench.models.solvers.spatial_filters import strongest_filters

_LOG_ODDS_PER_CORRELATION = 20.0  # a lead of 0.1 gives odds of 7 to 1: a convention, not a calibration


@dataclass(eq=False)
class EnsemblePredictor(Predictor):
    starts: list[int]  # where each sub-band begins among the feature's n cosines
    filters: np.ndarray  # (bands, classes, C), each of unit length
    templates: np.ndarray  # (classes, C, n) mean responses

    def reset(self) -> None:
        # Through all of a band's filters W, the product of two windows is that of one with WᵀW × the other.
        self.matched = []
        for start, filters in zip(self.starts, self.filters, strict=True):
            filtered = filters @ self.templates[..., start:]
            length = np.linalg.norm(filtered, axis=(1, 2), keepdims=True)
            self.matched.append(filters.T @ filtered / (length + 1e-100))

    def correlations(self, x: np.ndarray) -> np.ndarray:
        """(B, bands, classes) of (B, C, n) windows with the templates, both through every class's filter."""
        by_band = []
        for start, filters, matched in zip(self.starts, self.filters, self.matched, strict=True):
            band = x[..., start:].astype(np.float64)
            length = np.linalg.norm(filters @ band, axis=(1, 2))
            products = band.reshape(len(x), -1) @ matched.reshape(len(matched), -1).T
            by_band.append(products / (length[:, None] + 1e-100))
        return np.stack(by_band, axis=1)

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        scores = sub_band_weights(len(self.starts)) @ self.correlations(features["cosines"])
        return softmax(_LOG_ODDS_PER_CORRELATION * scores)


class TRCA(Decoder, frozen=True):
    """Correlation with each class's mean response, through task-related spatial filters."""

    # Where stimulus frequencies are known: the sub-bands, and their upper edge in Hz.
    bands: int = Field(5, ge=1, le=20)
    bands_high: float = Field(90.0, gt=0)
    # Where they are not, as for c-VEP: the one band in Hz, which stops short of the mains.
    low: float = Field(2.0, ge=0)
    high: float = Field(45.0, gt=0)

    threaded = True

    def _bands(self, layout: Layout) -> tuple[list[int], int]:
        if layout.task.frequencies:
            return sub_bands(layout["eeg"], layout.task.frequencies.values(), self.bands, self.bands_high)
        return band_cosines(layout["eeg"], [self.low], self.high)

    def features(self, layout: Layout) -> dict[str, Feature]:
        firsts, end = self._bands(layout)
        return {"cosines": Feature(cosine_band, "eeg", {"first": firsts[0], "end": end})}

    def fit(self, training: Training) -> Predictor:
        firsts, _ = self._bands(training.layout)
        starts = [first - firsts[0] for first in firsts]
        templates, filters = [], []
        for code in range(training.classes):
            template, class_filters = _fit_class(training.train.subset(training.train.label == code), starts)
            templates.append(template)
            filters.append(class_filters)
        return EnsemblePredictor(starts, np.stack(filters, axis=1), np.array(templates))


def _fit_class(rows: Rows, starts: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """One class's (C, n) mean response, and the (bands, C) filters under which its trials are most alike.

    The covariance between different trials is that of their sum less that of each with itself. So relative to
    the latter, it has the same eigenvectors as the covariance of the mean.
    """
    channels, cosines = rows.shape("cosines")
    template = np.zeros((channels, cosines))
    within = np.zeros((len(starts), channels, channels))
    for block in rows.blocks():
        x = rows.get("cosines", block).astype(np.float64)
        template += x.sum(axis=0) / len(rows)
        for band, start in enumerate(starts):
            within[band] += (x[..., start:] @ x[..., start:].mT).sum(axis=0)
    filters = []
    for band, start in enumerate(starts):
        best = strongest_filters(template[:, start:] @ template[:, start:].T, within[band])[0]
        filters.append(best / np.linalg.norm(best))
    return template, np.array(filters)
