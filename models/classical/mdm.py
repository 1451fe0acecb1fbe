"""Minimum distance to the Riemannian class means (Barachant et al. 2012)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bench.models.base import Predictor, Training
from bench.models.classical.covariance import CovarianceDecoder
from bench.models.solvers.linear import softmax
from bench.models.solvers.riemannian_mean import riemannian_centre

# Loose, since the last Newton step is free here, and it shrinks the error some fiftyfold.
_MEAN_TOLERANCE = 0.2


@dataclass(eq=False)
class NearestMeanPredictor(Predictor):
    whiteners: np.ndarray  # (classes, C, C): each takes its class mean to the identity

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        whitened = self.whiteners @ features["covariance"][:, None] @ self.whiteners.mT
        eigenvalues = np.maximum(np.linalg.eigvalsh(whitened), 1e-300)
        squared_distance = np.sum(np.log(eigenvalues) ** 2, axis=-1)
        return softmax(-squared_distance)


class MDM(CovarianceDecoder, frozen=True):
    """The class whose Riemannian mean covariance is nearest."""

    def fit(self, training: Training) -> Predictor:
        whiteners = []
        for code in range(training.classes):
            rows = training.train.subset(training.train.label == code)
            whiteners.append(riemannian_centre(rows, "covariance", _MEAN_TOLERANCE).refined)
        return NearestMeanPredictor(np.array(whiteners))
