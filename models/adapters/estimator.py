"""Any object with scikit-learn's `fit` and `predict`."""

import copy
import random
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.models.adapters.wrapper import Wrapper
from bench.models.base import Predictor, Training


@dataclass(eq=False)
class EstimatorPredictor(Predictor):
    estimator: Any
    classes: int
    flatten: bool

    def reset(self) -> None:
        if hasattr(self.estimator, "reset_state"):
            self.estimator.reset_state()
        # `predict` need not follow `predict_proba`. Each has a copy of its own, in case calls adapt it.
        self.twin = copy.deepcopy(self.estimator) if hasattr(self.estimator, "predict_proba") else None

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        """The estimator's probabilities. Where it has none, its decisions as rows of 0 and 1."""
        x = features["signal"].astype(float)
        if self.flatten:
            x = x.reshape(len(x), -1)
        self.predicted = self._predict(x.copy())
        one_hot = np.eye(self.classes)[self.predicted]
        if self.twin is None:
            return one_hot
        probability = np.asarray(self.twin.predict_proba(x))
        finite = np.isfinite(probability).all(axis=1, keepdims=True)
        return np.where(finite, probability, one_hot)

    def choose_classes(self, probability: np.ndarray) -> np.ndarray:
        return self.predicted

    def _predict(self, x: np.ndarray) -> np.ndarray:
        label = np.ravel(self.estimator.predict(x))
        if len(label) != len(x) or not np.isin(label, np.arange(self.classes)).all():
            raise ValueError(
                f"predict must give one class from 0 to {self.classes - 1} per window, not {label[:5]}"
            )
        return label.astype(np.int64)


class EstimatorDecoder(Wrapper, frozen=True):
    """A user's scikit-learn estimator."""

    changes: dict[str, Any] = {}  # for `set_params`

    def _fresh(self, seed: int) -> Any:
        estimator = self._make()
        if not hasattr(estimator, "get_params"):
            return estimator
        from sklearn.base import clone

        estimator = clone(estimator)  # forgets anything that it was fitted to before
        parameters = estimator.get_params()
        seeds = {key: seed for key in parameters if key.endswith("random_state") and parameters[key] is None}
        estimator.set_params(**(seeds | self.changes))
        return estimator

    def fit(self, training: Training) -> Predictor:
        x = training.train.get("signal").astype(float)
        label = training.train.label.copy()
        seed_everything(training.seed)
        estimator = self._fresh(training.seed)
        try:
            estimator.fit(x, label)
        except ValueError as error:
            if not _refused_three_axes(error):
                raise
            estimator = self._fresh(training.seed)
            estimator.fit(x.reshape(len(x), -1), label)
            return EstimatorPredictor(estimator, training.classes, flatten=True)
        return EstimatorPredictor(estimator, training.classes, flatten=False)


def _refused_three_axes(error: ValueError) -> bool:
    """Whether scikit-learn's input check raised it at a step that takes one row for each window.

    Tags do not tell: pyRiemann's steps, for one, take three axes without declaring so.
    """
    from sklearn.utils import check_array

    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    if frame.f_code is not check_array.__code__:
        return False
    arguments = frame.f_locals
    return np.ndim(arguments["array"]) > 2 and not arguments["allow_nd"]


def seed_everything(seed: int) -> None:
    """Seed the global generators, which a user's code may draw on."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
