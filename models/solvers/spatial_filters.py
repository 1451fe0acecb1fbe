"""Spatial filters from mean covariances: common spatial patterns, xDAWN and TRCA."""

import numpy as np

from bench.models.base import Rows
from bench.models.features.spd import inverse_root

_LEAST_POWER_SHARE = 1e-10  # of the strongest direction; below it lies the rounding of float32 samples
_MOST_HALVINGS = 12  # of a step that does not improve the filters
_LEAST_DETERMINANT = 1e-4  # of a block of the Hessian, which is singular for two sources that are alike


def class_means(rows: Rows, name: str, classes: int) -> np.ndarray:
    """(classes, ...) arithmetic means of a feature."""
    counts = np.bincount(rows.label, minlength=classes)
    share = np.eye(classes)[rows.label].T / counts[:, None]  # (classes, N)
    partial_sums = (np.tensordot(share[:, block], rows.get(name, block), 1) for block in rows.blocks())
    return np.asarray(sum(partial_sums))


def filtered_power(covariances: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """(B, ..., C, C) covariances and (..., F, C) filters to the (B, ..., F) power of each filter's output."""
    return np.maximum(np.sum((filters @ covariances) * filters, axis=-1), 1e-300)


def two_class_filters(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ascending share of each filter's power that is `first`'s, and the (C, C) filters in rows."""
    whitener = inverse_root(first + second)
    share, vectors = np.linalg.eigh(whitener @ first @ whitener)
    return share, vectors.T @ whitener


def strongest_filters(signal: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Filters in rows, by the falling ratio of their power in one (C, C) covariance to that in another.

    Directions that hold no power, as with a flat channel or an average reference, get no filter.
    """
    power, axes = np.linalg.eigh(total)
    present = power > _LEAST_POWER_SHARE * power[-1]
    if not present.any():
        return np.eye(len(total))
    whitener = axes[:, present] / np.sqrt(power[present])
    _, vectors = np.linalg.eigh(whitener.T @ signal @ whitener)
    return (whitener @ vectors).T[::-1]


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
    filters = inverse_root(matrices.mean(axis=0))
    for _ in range(steps):
        projected = filters @ matrices @ filters.T
        power = np.diagonal(projected, axis1=1, axis2=2)
        gradient = (projected / power[:, :, None]).mean(axis=0) - np.eye(len(filters))
        if np.abs(gradient).max() < tolerance:
            break
        # The Hessian pairs entry (a, b) with (b, a) alone, so each 2 x 2 block is inverted directly.
        ratio = (power[:, None, :] / power[:, :, None]).mean(axis=0)
        step = (gradient.T - gradient * ratio.T) / np.maximum(ratio * ratio.T - 1, _LEAST_DETERMINANT)
        improved = _line_search(matrices, filters, step)
        if improved is None:
            break
        filters = improved
    return filters


def _pham_criterion(matrices: np.ndarray, filters: np.ndarray) -> float:
    log_power = np.log(filtered_power(matrices, filters))
    _, log_determinant = np.linalg.slogdet(filters)
    return log_power.mean(axis=0).sum() / 2 - log_determinant


def _line_search(matrices: np.ndarray, filters: np.ndarray, step: np.ndarray) -> np.ndarray | None:
    """The filters after the step, halved until it lowers the criterion; None if it never does."""
    current = _pham_criterion(matrices, filters)
    for halvings in range(_MOST_HALVINGS):
        moved = (np.eye(len(filters)) + 0.5**halvings * step) @ filters
        if _pham_criterion(matrices, moved) < current:
            return moved
    return None
