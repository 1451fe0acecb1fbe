"""Any object with scikit-learn's `fit` and `predict`."""

import copy
import random
import sys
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
        # `predict` decides, and need not follow `predict_proba`. Each has its own copy, in case calls adapt.
        self.twin = copy.deepcopy(self.estimator) if hasattr(self.estimator, "predict_proba") else None

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        x = features["signal"].astype(float)
        x = x.reshape(len(x), -1) if self.flatten else x
        label = np.ravel(self.estimator.predict(x.copy()))
        if len(label) != len(x) or not np.isin(label, np.arange(self.classes)).all():
            raise ValueError(
                f"predict must give one class from 0 to {self.classes - 1} per window, not {label[:5]}"
            )
        decided = np.eye(self.classes)[label.astype(int)]
        if self.twin is None:
            return decided
        probability = np.asarray(self.twin.predict_proba(x))
        usable = (probability.argmax(axis=1) == label) & np.isfinite(probability).all(axis=1)
        return np.where(usable[:, None], probability, decided)


class EstimatorDecoder(Wrapper, frozen=True):
    """A user's scikit-learn estimator."""

    changes: dict[str, Any] = {}  # for `set_params`

    def _fresh(self, seed: int) -> Any:
        estimator = self._make()
        if hasattr(estimator, "get_params"):
            from sklearn.base import clone

            estimator = clone(estimator)  # forgets anything that it was fitted to before
            unseeded = [
                key
                for key, value in estimator.get_params().items()
                if key.endswith("random_state") and value is None
            ]
            estimator.set_params(**dict.fromkeys(unseeded, seed) | self.changes)
        return estimator

    def fit(self, training: Training) -> Predictor:
        x, label = training.train.get("signal").astype(float), training.train.label.copy()
        seed_everything(training.seed)
        estimator, flatten = self._fresh(training.seed), False
        try:
            estimator.fit(x, label)
        except ValueError as error:
            if "dim 3" not in str(error):  # scikit-learn's own steps take a row per window
                raise
            estimator, flatten = self._fresh(training.seed), True
            estimator.fit(x.reshape(len(x), -1), label)
        return EstimatorPredictor(estimator, training.classes, flatten)


def seed_everything(seed: int) -> None:
    """Seed the global generators, which a user's code may draw on."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
