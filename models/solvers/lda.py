"""Linear discriminant analysis with equal priors, as scikit-learn defines it: plain, and with shrinkage."""

import numpy as np

from bench.models.base import balanced_weights
from bench.models.solvers.linear import spread

_LEAST_SHRINKAGE = 1e-6  # the formula gives none to a class of two windows, whose covariance is singular


def fit_lda(x: np.ndarray, label: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """(D, classes) weights and the bias, for (N, D) features."""
    means = np.array([x[label == code].mean(axis=0) for code in range(classes)])
    residual = x - means[label]
    within = residual.T @ (residual * balanced_weights(label)[:, None]) / len(x)
    centre = means.mean(axis=0)
    weights = np.linalg.pinv(within, hermitian=True, rtol=1e-10) @ (means - centre).T
    return weights, _bias(weights, means)


def fit_shrinkage_lda(x: np.ndarray, label: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The same with Ledoit-Wolf shrinkage.

    The covariance is the mean over classes of each one's own, shrunk toward its diagonal.
    """
    count, width = x.shape
    means = np.empty((classes, width))
    diagonal = np.zeros(width)
    residuals = []  # scaled so that the covariance is the sum of their outer products, plus the diagonal
    for code in range(classes):
        rows = x[label == code].astype(np.float64)
        means[code] = rows.mean(axis=0)
        scale = spread(rows)
        rows -= means[code]
        shrinkage = max(ledoit_wolf_shrinkage(rows / scale), _LEAST_SHRINKAGE)
        diagonal += shrinkage * scale**2 / classes
        residuals.append(rows * np.sqrt((1 - shrinkage) / (classes * len(rows))))

    # In units of that diagonal, the covariance is I + ZᵀZ.
    unit = np.sqrt(diagonal)
    z = np.vstack(residuals) / unit
    centre = means.mean(axis=0)
    contrasts = ((means - centre) / unit).T
    if width <= count:
        solution = _solve_plus_identity(z.T @ z, contrasts)
    else:  # Woodbury's identity needs only an N × N matrix
        solution = contrasts - z.T @ _solve_plus_identity(z @ z.T, z @ contrasts)
    weights = solution / unit[:, None]
    return weights, _bias(weights, means)


def _bias(weights: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Each class scores zero halfway between its mean and the mean of all (classes, D) means."""
    halfway = (means + means.mean(axis=0)) / 2
    return -np.sum(halfway.T * weights, axis=0)


def ledoit_wolf_shrinkage(z: np.ndarray) -> float:
    """How far the covariance of (N, D) centred rows should move toward a multiple of the identity."""
    count, width = z.shape
    single = z.astype(np.float32)
    gram = single.T @ single if width <= count else single @ single.T  # both have the same norm
    squared_norm = np.einsum("ij,ij->", gram, gram, dtype=np.float64) / count**2
    squared_lengths = np.einsum("nd,nd->n", z, z)
    distance_to_target = squared_norm - squared_lengths.mean() ** 2 / width
    sampling_error = (np.mean(squared_lengths**2) - squared_norm) / count
    if sampling_error >= distance_to_target:
        return 1.0
    return float(sampling_error / distance_to_target)


def _solve_plus_identity(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    from scipy.linalg import cho_factor, cho_solve

    gram[np.diag_indices_from(gram)] += 1
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False)
