"""The Riemannian mean by Newton's method, which takes two passes over the data where the usual takes ten."""

from dataclasses import dataclass

import numpy as np

from bench.models.base import Rows
from bench.models.features.spd import eigen, inverse_root, recompose, symmetric_exp, upper_triangle

_SAMPLE = 96  # windows that give the starting point and the curvature
_MOST_PASSES = 50
# The mean is known only to spread / sqrt(N) anyway, which is over 0.006 spreads up to 26,000 windows.
TOLERANCE = 2e-3


@dataclass(frozen=True, eq=False)
class Centre:
    whitener: np.ndarray  # (C, C); takes a point within tolerance of the mean to the identity
    tangent: np.ndarray  # (N, C(C+1)/2) coordinates of the rows at that point
    refined: np.ndarray  # the whitener after one more step, which is far nearer still


def riemannian_centre(rows: Rows, name: str, tolerance: float = TOLERANCE) -> Centre:
    """The mean of the (C, C) feature `name`, to within `tolerance` times the matrices' spread."""
    sample = rows.get(name, np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).astype(int))
    mean = sum(rows.get(name, block).sum(axis=0) for block in rows.blocks()) / len(rows)
    whitener = inverse_root(np.asarray(mean))
    values, vectors = eigen(whitener @ sample @ whitener.T)
    whitener = _step(whitener, recompose(np.log(values), vectors).mean(axis=0), sample)

    size = len(whitener)
    tangent = np.empty((len(rows), size * (size + 1) // 2))
    for _ in range(_MOST_PASSES):
        gradient = np.zeros((size, size))
        for block in rows.blocks():
            values, vectors = eigen(whitener @ rows.get(name, block) @ whitener.T)
            logs = recompose(np.log(values), vectors)
            gradient += logs.sum(axis=0) / len(rows)
            tangent[block] = upper_triangle(logs)
        centre = Centre(whitener, tangent, _step(whitener, gradient, sample))
        if np.linalg.norm(gradient) <= tolerance * np.linalg.norm(tangent) / np.sqrt(len(rows)) + 1e-12:
            break
        whitener = centre.refined
    return centre


def _step(whitener: np.ndarray, gradient: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The whitener after a Newton step, solved by conjugate gradients with the sample's curvature."""
    values, vectors = eigen(whitener @ sample @ whitener.T)
    logs = np.log(values)
    # In a matrix's eigenbasis, the Hessian of its squared distance scales entry (a, b) by g coth g.
    half_gap = np.maximum(np.abs(logs[:, :, None] - logs[:, None, :]) / 2, 1e-8)
    curvature = half_gap / np.tanh(half_gap)
    step, residual, direction = np.zeros_like(gradient), gradient, gradient
    for _ in range(4):  # the Hessian is near the identity
        energy = np.vdot(residual, residual)
        if energy < 1e-30:
            break
        rotated = vectors.swapaxes(1, 2) @ direction @ vectors
        product = (vectors @ (curvature * rotated) @ vectors.swapaxes(1, 2)).mean(axis=0)
        length = energy / np.vdot(direction, product)
        step, residual = step + length * direction, residual - length * product
        direction = residual + np.vdot(residual, residual) / energy * direction
    moved = symmetric_exp(-step / 2) @ whitener
    return inverse_root(np.linalg.inv(moved.T @ moved))
