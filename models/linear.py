"""Linear classifiers that weigh classes equally."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bench.models.base import Predictor, balanced_weights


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


def fit_lda(x: np.ndarray, label: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights and bias of linear discriminant analysis with equal priors."""
    means = np.array([x[label == code].mean(axis=0) for code in range(classes)])
    residual = x - means[label]
    within = residual.T @ (residual * balanced_weights(label)[:, None]) / len(x)
    centre = means.mean(axis=0)
    weights = np.linalg.pinv(within, hermitian=True, rtol=1e-10) @ (means - centre).T
    return weights, -np.sum((means + centre).T * weights, axis=0) / 2


def logistic_path(
    x: np.ndarray, label: np.ndarray, classes: int, strengths: Sequence[float], standardise: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Weights and bias of scikit-learn's class-balanced logistic regression for each C in turn.

    On principal axes the Hessian is nearly diagonal, so a rescaled L-BFGS needs tens of steps where it
    would need hundreds. The axes are found once, and each solution starts the next.
    """
    mean, scale = x.mean(axis=0, dtype=np.float64), spread(x) if standardise else 1.0
    scores, axes = _principal_axes((x - mean) / scale)
    design = np.vstack([scores.T, np.ones(len(x))])
    solution = np.zeros((classes, len(design)))
    for strength in strengths:
        # Two classes have one weight vector, whose penalty is twice that of the two halves used here.
        penalty = np.append(np.full(len(design) - 1, (2 if classes == 2 else 1) / strength), 0)
        solution = _minimise(design, label, penalty, solution)
        weights = (solution[:, :-1] @ axes.T / scale).T
        yield weights, solution[:, -1] - mean @ weights


def _principal_axes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scores (N, R) and orthonormal axes (D, R) that span the rows of x, from the smaller Gram matrix."""
    wide = x.shape[1] > len(x)
    energy, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    kept = energy > 1e-10 * energy[-1]
    root, vectors = np.sqrt(energy[kept]), vectors[:, kept]
    return (vectors * root, x.T @ (vectors / root)) if wide else (x @ vectors, vectors)


def _minimise(design: np.ndarray, label: np.ndarray, penalty: np.ndarray, start: np.ndarray) -> np.ndarray:
    """(classes, R) weights for an (R, N) design with orthogonal rows."""
    from scipy.optimize import minimize

    weight, columns = balanced_weights(label), np.arange(len(label))
    unit = (0.15 * np.einsum("rn,rn->r", design, design) + penalty) ** -0.5

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(start.shape) * unit
        scores = weights @ design
        scores -= scores.max(axis=0)
        error = np.exp(scores)
        total = error.sum(axis=0)
        value = weight @ (np.log(total) - scores[label, columns]) + np.sum(penalty * weights**2) / 2
        error *= weight / total
        error[label, columns] -= weight
        return value, ((error @ design.T + penalty * weights) * unit).ravel()

    found = minimize(
        loss, (start / unit).ravel(), jac=True, method="L-BFGS-B", options={"gtol": 2e-4, "ftol": 0}
    )
    return found.x.reshape(start.shape) * unit
