"""Common spatial patterns from class-mean covariances."""

import numpy as np

from bench.models.features.spd import inverse_root


def filtered_power(covariances: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """(B, ..., C, C) covariances and (..., F, C) filters to the (B, ..., F) power of each filter's output."""
    return np.maximum(np.sum((filters @ covariances) * filters, axis=-1), 1e-300)


def two_class_filters(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ascending share of each filter's power that is `first`'s, and the (C, C) filters in rows."""
    whitener = inverse_root(first + second)
    share, vectors = np.linalg.eigh(whitener @ first @ whitener)
    return share, vectors.T @ whitener


def ranked_filters(means: np.ndarray) -> np.ndarray:
    """(C, C) filters in rows, the most informative first, for (classes, C, C) mean covariances."""
    if len(means) == 2:
        share, filters = two_class_filters(*means)
        return filters[np.argsort(-np.abs(share - 0.5))]
    filters = joint_diagonaliser(means)
    power = filtered_power(means, filters)
    power /= power.mean(axis=0)
    # Grosse-Wentrup and Buss (2008) approximate the information that a filter's output has of the class.
    information = -np.log(power).mean(axis=0) / 2 - 3 / 16 * (np.mean(power**2, axis=0) - 1) ** 2
    return filters[np.argsort(-information)]


def joint_diagonaliser(matrices: np.ndarray, steps: int = 500, tolerance: float = 1e-6) -> np.ndarray:
    """Filters that minimise Pham's criterion, by the quasi-Newton method of Ablin et al. (2019)."""

    def criterion(filters: np.ndarray) -> float:
        return (
            np.log(filtered_power(matrices, filters)).mean(axis=0).sum() / 2 - np.linalg.slogdet(filters)[1]
        )

    filters = inverse_root(matrices.mean(axis=0))
    identity, current = np.eye(len(filters)), criterion(filters)
    for _ in range(steps):
        projected = filters @ matrices @ filters.T
        power = np.diagonal(projected, axis1=1, axis2=2)
        gradient = (projected / power[:, :, None]).mean(axis=0) - identity
        if np.abs(gradient).max() < tolerance:
            break
        # The Hessian pairs entry (a, b) with (b, a) alone, so each 2 x 2 block is inverted directly.
        ratio = (power[:, None, :] / power[:, :, None]).mean(axis=0)
        step = (gradient.T - gradient * ratio.T) / np.maximum(ratio * ratio.T - 1, 1e-4)
        for length in 0.5 ** np.arange(12):
            moved = (identity + length * step) @ filters
            if (value := criterion(moved)) < current:
                break
        else:
            break
        filters, current = moved, value
    return filters
