"""Minimum distance to the Riemannian class means (Barachant et al. 2012)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bench.models.base import Predictor, Training
from bench.models.classical.covariance import CovarianceDecoder
from bench.models.solvers.linear import softmax
from bench.models.solvers.riemannian_mean import riemannian_centre


@dataclass(eq=False)
class NearestMeanPredictor(Predictor):
    whiteners: np.ndarray  # (classes, C, C): each takes its class mean to the identity

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        values = np.linalg.eigvalsh(self.whiteners @ features["covariance"][:, None] @ self.whiteners.mT)
        return softmax(-np.sum(np.log(np.maximum(values, 1e-300)) ** 2, axis=-1))


class MDM(CovarianceDecoder, frozen=True):
    """The class whose Riemannian mean covariance is nearest."""

    def fit(self, training: Training) -> Predictor:
        by_class = (training.train.subset(training.train.label == code) for code in range(training.classes))
        # The last Newton step is free here, and it shrinks the error some fiftyfold.
        return NearestMeanPredictor(
            np.array([riemannian_centre(rows, "covariance", 0.2).refined for rows in by_class])
        )
