"""Functions of symmetric positive definite matrices, batched over leading axes."""

from collections.abc import Callable

import numpy as np


def eigen(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending eigenvalues, kept positive against rounding, and eigenvectors in columns."""
    values, vectors = np.linalg.eigh(matrices)
    return np.maximum(values, 1e-14 * values[..., -1:]), vectors


def recompose(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (vectors * values[..., None, :]) @ vectors.swapaxes(-1, -2)


def spd_function(matrices: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    values, vectors = eigen(matrices)
    return recompose(function(values), vectors)


def inverse_root(matrices: np.ndarray) -> np.ndarray:
    return spd_function(matrices, lambda values: values**-0.5)


def symmetric_exp(matrices: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrices)
    return recompose(np.exp(values), vectors)


def upper_triangle(matrices: np.ndarray) -> np.ndarray:
    """(..., C, C) to (..., C(C+1)/2), weighted so that the norm is kept."""
    size = matrices.shape[-1]
    row, column = np.triu_indices(size)
    weight = np.where(row == column, 1, np.sqrt(2)).astype(matrices.dtype)
    flattened = matrices.reshape(*matrices.shape[:-2], -1)
    return flattened.take(row * size + column, axis=-1) * weight


def tangent_vectors(covariances: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    """Coordinates in the tangent space at the matrix that `whitener` takes to the identity."""
    return upper_triangle(spd_function(whitener @ covariances @ whitener.swapaxes(-1, -2), np.log))
