"""Logistic regression in the tangent space of covariances (Barachant et al. 2012)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field

from bench.models.base import Predictor, Training
from bench.models.classical.covariance import CovarianceDecoder
from bench.models.features.spd import tangent_vectors
from bench.models.solvers.linear import LinearPredictor, logistic_path
from bench.models.solvers.riemannian_mean import riemannian_centre


@dataclass(eq=False)
class TangentPredictor(LinearPredictor):
    whitener: np.ndarray  # (C, C): takes the training mean to the identity

    def vectors(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return tangent_vectors(features["covariance"], self.whitener)


class Riemann(CovarianceDecoder, frozen=True):
    """Covariances in the tangent space at their Riemannian training mean, into logistic regression."""

    C: float = Field(1.0, gt=0)

    grid = {"C": (0.01, 0.1, 1.0, 10.0)}

    def fit(self, training: Training) -> Predictor:
        return next(self.fit_each([self], training))

    @classmethod
    def fit_each(cls, decoders: Sequence[Self], training: Training) -> Iterator[Predictor]:
        centre = riemannian_centre(training.train, "covariance")
        strengths = [decoder.C for decoder in decoders]
        path = logistic_path(centre.tangent, training.train.label, training.classes, strengths)
        return (TangentPredictor(weights, bias, centre.whitener) for weights, bias in path)
