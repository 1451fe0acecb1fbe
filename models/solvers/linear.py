"""The predictor of every linear classifier, and logistic regression that weighs classes equally."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bench.models.base import Predictor, balanced_weights

_TYPICAL_CURVATURE = 0.15  # of the logistic loss, p(1 - p)
_LEAST_EIGENVALUE = 1e-13  # of the largest; below it, a direction is rounding
_COLUMNS_AT_A_TIME = 2048


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@dataclass(eq=False)
class LinearPredictor(Predictor):
    weights: np.ndarray  # (D, classes)
    bias: np.ndarray  # (classes,)

    def vectors(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        """(B, D): what the classifier sees."""
        return np.hstack([values.reshape(len(values), -1) for values in features.values()])

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return softmax(self.vectors(features) @ self.weights + self.bias)


def spread(x: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, or 1 where it is constant up to rounding."""
    deviation = x.std(axis=0, dtype=np.float64)
    return np.where(deviation > 1e-7 * np.abs(x.mean(axis=0, dtype=np.float64)), deviation, 1.0)


def logistic_path(
    x: np.ndarray, label: np.ndarray, classes: int, strengths: Sequence[float], standardise: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Weights and bias of scikit-learn's class-balanced logistic regression for each C in turn.

    L-BFGS is preconditioned by the Gram matrix, which is nearly the Hessian, and so needs tens of steps
    where it would need hundreds. That matrix is formed once, and each solution starts the next.
    """
    mean = x.mean(axis=0, dtype=np.float64)
    scale = spread(x) if standardise else 1.0
    design = np.ones((len(x), x.shape[1] + 1), dtype=np.float32)  # the last column is the bias's
    np.divide(x - mean.astype(x.dtype), scale, out=design[:, :-1], casting="same_kind")
    rows, mixing = design[:, :-1], None
    if x.shape[1] > len(x):  # the solution lies in the span of the rows
        coordinates, mixing = _within_span(rows)
        design = np.hstack([coordinates, design[:, -1:]], dtype=np.float32)
    gram = design.T @ design
    solution = np.zeros((classes, design.shape[1]))
    # Two classes have one weight vector, whose penalty is twice that of the two halves used here.
    penalty_factor = 2 if classes == 2 else 1
    for strength in strengths:
        penalty = np.full(len(gram), penalty_factor / strength)
        penalty[-1] = 0  # the bias is free
        solution = _minimise(design, gram, label, penalty, solution)
        coefficients, intercept = solution[:, :-1], solution[:, -1]
        if mixing is not None:
            of_rows = coefficients @ mixing.T
            coefficients = np.hstack([of_rows @ columns for columns in _column_blocks(rows)])
        weights = (coefficients / scale).T
        yield weights, intercept - mean @ weights


def _within_span(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, K) coordinates of (N, D) rows on orthonormal axes, and the (N, K) mixtures of rows that those are.

    The axes themselves are never formed: with 256 channels that takes several times as long.
    """
    products = np.zeros((len(rows), len(rows)))
    for columns in _column_blocks(rows):
        products += columns @ columns.T
    values, vectors = np.linalg.eigh(products)
    kept = values > _LEAST_EIGENVALUE * values[-1]
    lengths = np.sqrt(values[kept])
    return vectors[:, kept] * lengths, vectors[:, kept] / lengths


def _column_blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    for first in range(0, rows.shape[1], _COLUMNS_AT_A_TIME):
        yield rows[:, first : first + _COLUMNS_AT_A_TIME].astype(np.float64)


def _minimise(
    design: np.ndarray, gram: np.ndarray, label: np.ndarray, penalty: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """(classes, D) weights for an (N, D) float32 design."""
    from scipy.linalg import blas, cholesky
    from scipy.optimize import minimize

    weight, rows = balanced_weights(label), np.arange(len(label))
    hessian = np.float32(_TYPICAL_CURVATURE) * gram
    # The floor keeps rounding from making the matrix indefinite. It changes the route, never the solution.
    hessian[np.diag_indices(len(gram))] += np.maximum(penalty, 1e-5 * gram.diagonal().max())
    root = cholesky(hessian.T, overwrite_a=True, check_finite=False)

    def weights_at(flat: np.ndarray) -> np.ndarray:
        """The weights at a point of the preconditioned coordinates, whose origin is `start`."""
        return start + blas.strsm(1, root, flat.reshape(start.shape).T).T

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(flat)
        scores = (weights.astype(np.float32) @ design.T).astype(float)
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        total = odds.sum(axis=0)
        value = weight @ (np.log(total) - scores[label, rows]) + np.sum(penalty * weights**2) / 2
        error = odds * (weight / total)  # weighted probabilities, less the class indicators
        error[label, rows] -= weight
        gradient = error.astype(np.float32) @ design + penalty * weights
        preconditioned = blas.strsm(1, root, gradient.T, trans_a=True).T
        return value, preconditioned.astype(float).ravel()

    # In these coordinates a gradient of 1 is about one standard error from the optimum.
    options = {"gtol": 1e-3, "ftol": 0}
    optimum = minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
    return weights_at(optimum.x)
