"""xDAWN covariances in the tangent space (Rivet et al. 2009; Barachant 2014), as pyRiemann defines them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.models.base import Decoder, Feature, Layout, Predictor, Rows, Training
from bench.models.features.signal import centred, oas_shrunk
from bench.models.features.spd import tangent_vectors
from bench.models.solvers.linear import LinearPredictor, logistic_path
from bench.models.solvers.riemannian_mean import riemannian_centre
from bench.models.solvers.spatial_filters import class_means, strongest_filters

# Of all classes together, unless there are more classes. Tangent vectors grow with the square of it.
_MOST_FILTERS = 16
# A share of the matrices' spread. The classifier hardly depends on the point of tangency, and one pass
# over the data reaches this.
_TANGENT_TOLERANCE = 0.2


def centred_window(x: np.ndarray) -> np.ndarray:
    return centred(x).astype(np.float32)


def xdawn_covariances(x: np.ndarray, filters: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """(B, 2F, 2F) covariances of the (F, T) prototypes stacked on each filtered (C, T) window."""
    count, samples = prototypes.shape
    filtered = filters @ x
    products = np.empty((len(x), 2 * count, 2 * count))
    products[:, :count, :count] = prototypes @ prototypes.T
    products[:, count:, :count] = filtered @ prototypes.T
    products[:, :count, count:] = products[:, count:, :count].mT
    products[:, count:, count:] = filtered @ filtered.mT
    return oas_shrunk(products / samples, samples)


@dataclass(eq=False)
class XdawnPredictor(LinearPredictor):
    filters: np.ndarray  # (F, C), class by class
    prototypes: np.ndarray  # (F, T): each filter's output for its class's mean response
    whitener: np.ndarray  # (2F, 2F): takes the training mean to the identity

    def vectors(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        covariances = xdawn_covariances(features["window"], self.filters, self.prototypes)
        return tangent_vectors(covariances, self.whitener)


class Xdawn(Decoder, frozen=True):
    """xDAWN covariances in the tangent space, into logistic regression."""

    filters: int = Field(4, ge=1)  # for each class
    C: float = Field(0.1, gt=0)  # with rare targets, a weaker penalty lets their recall collapse

    grid = {"C": (0.01, 0.1, 1.0, 10.0)}
    threaded = True

    def features(self, layout: Layout) -> dict[str, Feature]:
        if layout["eeg"].samples < 2:
            raise InputError("A window of one sample has no time course. Use longer windows.")
        return {"window": Feature(centred_window, "eeg")}

    def fit(self, training: Training) -> Predictor:
        return next(self.fit_each([self], training))

    @classmethod
    def fit_each(cls, decoders: Sequence[Self], training: Training) -> Iterator[Predictor]:
        train = training.train
        per_class = decoders[0].filters
        if "filters" not in decoders[0].model_fields_set:
            per_class = min(per_class, max(_MOST_FILTERS // training.classes, 1))
        filters, prototypes = _filters_and_prototypes(train, training.classes, per_class)
        blocks = [
            xdawn_covariances(train.get("window", block), filters, prototypes) for block in train.blocks()
        ]
        covariances = train.with_features({"covariance": np.concatenate(blocks)})
        centre = riemannian_centre(covariances, "covariance", _TANGENT_TOLERANCE)
        strengths = [decoder.C for decoder in decoders]
        path = logistic_path(centre.tangent, train.label, training.classes, strengths)
        return (XdawnPredictor(weights, bias, filters, prototypes, centre.whitener) for weights, bias in path)


def _filters_and_prototypes(train: Rows, classes: int, per_class: int) -> tuple[np.ndarray, np.ndarray]:
    """For each class, the filters in whose output its mean response has the largest share of the power."""
    channels, _ = train.shape("window")
    total = np.zeros((channels, channels))
    for block in train.blocks():
        x = train.get("window", block).astype(np.float64)
        total += (x @ x.mT).sum(axis=0)
    filters, prototypes = [], []
    for response in class_means(train, "window", classes):
        best = strongest_filters(response @ response.T, total)[:per_class]
        best /= np.linalg.norm(best, axis=1, keepdims=True)
        filters.append(best)
        prototypes.append(best @ response)
    return np.vstack(filters), np.vstack(prototypes)
