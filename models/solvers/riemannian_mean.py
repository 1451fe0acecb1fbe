"""The Riemannian mean by Newton's method, which takes two passes over the data where the usual takes ten."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.core.threads import map_in_threads
from bench.models.base import Rows
from bench.models.features.spd import eigen, inverse_root, recompose, symmetric_exp, upper_triangle
from bench.models.solvers.polynomial_log import polynomial_log

_SAMPLE = 64  # windows that give the starting point and the curvature
_SAMPLE_ENTRIES = 64 * 128**2  # fewer of larger matrices, whose many eigenvalues average the curvature well
_MOST_PASSES = 50
_BLOCK_ENTRIES = 40_000  # of matrices at a time, so that the intermediates stay in the processor's cache
_CONJUGATE_STEPS = 3  # enough, as the Hessian is near the identity
# A share of the matrices' spread. Sampling error alone is larger, up to 10,000 independent windows.
TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Centre:
    whitener: np.ndarray  # (C, C) W, with W M Wᵀ = I for a point M within tolerance of the mean
    tangent: np.ndarray  # (N, C(C+1)/2) coordinates of the rows at that point
    refined: np.ndarray  # the whitener after one more step, which is some fifty times nearer


def riemannian_centre(rows: Rows, name: str, tolerance: float = TOLERANCE) -> Centre:
    """The mean of the (C, C) feature `name`, to within `tolerance` times the matrices' spread."""
    evenly_spaced = np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).astype(int)
    sample = rows.get(name, evenly_spaced)
    scale = np.trace(sample, axis1=1, axis2=2)[:, None, None]
    whitener = inverse_root(np.mean(sample / scale, axis=0) * np.median(scale))
    sample = sample[:: math.ceil(sample.size / _SAMPLE_ENTRIES)]
    gradient, newton_step = _local_model(whitener @ sample @ whitener.T)
    whitener = symmetric_exp(-newton_step(gradient) / 2) @ whitener

    size = len(whitener)
    tangent = np.empty((len(rows), size * (size + 1) // 2), dtype=np.float32)

    def sum_of_logs(whitener: np.ndarray, block: slice) -> np.ndarray:
        """Also fills in the block's rows of `tangent`."""
        logs = polynomial_log(whitener @ rows.get(name, block) @ whitener.T)
        tangent[block] = upper_triangle(logs)
        return logs.sum(axis=0)

    for number in range(_MOST_PASSES):
        gradient = np.zeros((size, size))
        blocks = rows.blocks(max(_BLOCK_ENTRIES // size**2, 1))
        for total in map_in_threads(partial(sum_of_logs, whitener), blocks):
            gradient += total / len(rows)
        if number != 1:  # one step moves too little to change the curvature
            _, newton_step = _local_model(whitener @ sample @ whitener.T)
        refined = symmetric_exp(-newton_step(gradient) / 2) @ whitener
        centre = Centre(whitener, tangent, refined)
        if np.linalg.norm(gradient) <= tolerance * np.linalg.norm(tangent) / np.sqrt(len(rows)) + 1e-5:
            break
        whitener = centre.refined
    return centre


def _local_model(whitened: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """The mean logarithm of (N, C, C) matrices, and a function from a gradient to its Newton step."""
    values, vectors = eigen(whitened)
    logs, vectors = np.log(values).astype(np.float32), vectors.astype(np.float32)
    # In a matrix's eigenbasis, the Hessian of its squared distance scales entry (a, b) by g coth g.
    half_gap = np.maximum(np.abs(logs[:, :, None] - logs[:, None, :]) / 2, 1e-6)
    curvature = half_gap / np.tanh(half_gap)

    def newton_step(gradient: np.ndarray) -> np.ndarray:
        """Solve Hessian × step = gradient by conjugate gradients."""
        step = np.zeros_like(gradient)
        residual = direction = gradient
        for _ in range(_CONJUGATE_STEPS):
            energy = np.vdot(residual, residual)
            if energy < 1e-20:
                break
            rotated = vectors.mT @ direction.astype(np.float32) @ vectors
            product = (vectors @ (curvature * rotated) @ vectors.mT).mean(axis=0)
            length = energy / np.vdot(direction, product)
            step = step + length * direction
            residual = residual - length * product
            direction = residual + np.vdot(residual, residual) / energy * direction
        return step

    return recompose(logs, vectors).mean(axis=0, dtype=float), newton_step
