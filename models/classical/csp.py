"""Common spatial patterns with linear discriminant analysis."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from bench.models.base import Predictor, Training
from bench.models.classical.covariance import CovarianceDecoder
from bench.models.solvers.alignment import RunningAlignment, training_whiteners
from bench.models.solvers.lda import fit_lda
from bench.models.solvers.linear import LinearPredictor
from bench.models.solvers.spatial_filters import class_means, filtered_power, ranked_filters


@dataclass(eq=False)
class CSPPredictor(LinearPredictor):
    filters: np.ndarray  # (F, C)
    align: bool

    def reset(self) -> None:
        self.alignment = RunningAlignment()

    def vectors(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        covariances = features["covariance"]
        if self.align:
            whiteners = self.alignment.whiteners(covariances)
            covariances = whiteners @ covariances @ whiteners
        return np.log(filtered_power(covariances, self.filters))


class CSP(CovarianceDecoder, frozen=True):
    """Log power through common spatial patterns, into linear discriminant analysis."""

    filters: int = Field(8, ge=1)
    align: bool = False  # causal Euclidean alignment to each session

    grid = {"filters": (4, 8, 12)}

    @property
    def stateful(self) -> bool:
        return self.align

    def fit(self, training: Training) -> Predictor:
        train = training.train
        if self.align:
            covariances = train.get("covariance")
            whiteners = training_whiteners(covariances, train.sessions(), training.seed)
            train = train.with_features({"covariance": whiteners @ covariances @ whiteners})
        means = class_means(train, "covariance", training.classes)
        filters = ranked_filters(means)[: self.filters]
        power = [filtered_power(train.get("covariance", block), filters) for block in train.blocks()]
        weights, bias = fit_lda(np.log(np.vstack(power)), train.label, training.classes)
        return CSPPredictor(weights, bias, filters, self.align)
