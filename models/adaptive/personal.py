"""Classifiers that are fitted to a few of one person's trials."""

from dataclasses import dataclass

import numpy as np

from bench.models.adaptive.ridge import artefacts_lowered, low_rank
from bench.models.adaptive.stacking import class_targets
from bench.models.adaptive.views.view import Regression, Scorer, has_signal
from bench.models.base import balanced_weights

_PENALTY = 1.0  # times a window's squared length
_LEAST_WEIGHT = 1e-9  # of a window with no signal, since the penalty is divided by each weight


def real_columns(x: np.ndarray) -> np.ndarray:
    """A (B, ...) feature as (B, D) real numbers, with a complex one's two parts in turn."""
    flat = np.ascontiguousarray(x).reshape(len(x), -1)
    return flat.view(flat.real.dtype)


@dataclass(eq=False)
class CalibratedScorer(Scorer):
    """A view's scorer of the other subjects, if it has one, with the person's own classifiers added."""

    shared: Scorer | None
    gain: float  # of `shared`
    weights: np.ndarray  # (D, K)
    bias: np.ndarray  # (K,)

    def reset(self, memory: int) -> None:
        if self.shared is not None:
            self.shared.reset(memory)

    def scores(self, x: np.ndarray) -> np.ndarray:
        scores = real_columns(x) @ self.weights + self.bias
        if self.shared is not None:
            scores += self.gain * self.shared.scores(x)
        return scores


@dataclass(frozen=True, eq=False)
class PersonalClassifiers:
    """V classifiers of the same columns."""

    columns: np.ndarray  # (d,)
    centre: np.ndarray  # (d,) the person's mean
    weights: np.ndarray  # (d, K, V)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """(B, K, V) for (B, D) real columns; zero for a window with no signal."""
        scores = np.tensordot(x[:, self.columns] - self.centre, self.weights, 1)
        scores[~has_signal(x)] = 0
        return scores


def fit_personal(
    x: np.ndarray, label: np.ndarray, shared: np.ndarray, regression: Regression
) -> PersonalClassifiers:
    """Ridge regressions on (N, D) real columns: of the class, of what `shared` misses, and one of low rank.

    `shared` holds the (N, K) scores that the other subjects' model gives, on the scale of the class targets.
    """
    weight = np.where(has_signal(x), balanced_weights(label), 0) + _LEAST_WEIGHT
    x = x[:, regression.columns]
    centre = (weight @ x / weight.sum()).astype(np.float32)
    x, to_original_weights = regression.scaling(x - centre, regression.grid.shape[1])

    kernel = (x @ x.T).astype(float)
    length = kernel.diagonal()
    typical = np.median(length) + 1e-3 * length.mean() + 1e-12
    weight = artefacts_lowered(weight, length, typical)
    targets = class_targets(label, shared.shape[1])
    goals = np.hstack([targets, targets - shared])
    goals -= weight @ goals / weight.sum()
    dual = np.linalg.solve(kernel + np.diag(_PENALTY * typical / weight), goals)

    of_class, of_misses = np.hsplit(x.T @ dual.astype(np.float32), 2)
    each = (of_class, of_misses, low_rank(of_class, regression.grid))
    weights = np.stack([to_original_weights(part) for part in each], axis=-1)
    return PersonalClassifiers(regression.columns, centre, weights)
