"""Logarithms of well-conditioned matrices from one inverse and twelve products: under half an `eigh`.

log W = 2 artanh Z with Z = (W - I)(W + I)⁻¹, and artanh(z) / z is a smooth function of z². Its Chebyshev
interpolant is evaluated in baby and giant steps (Paterson and Stockmeyer 1973).
"""

from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from bench.models.features.spd import spd_function

_STEPS = 6  # baby steps, and giant steps: the degree is 35
_REACH = np.tanh(5 / 2) ** 2  # z² for eigenvalues up to e⁵ times above or below their geometric mean


@cache
def _coefficients() -> np.ndarray:
    """(giant, baby) weights of T_giant(T_6(x)) T_baby(x), where x is z² mapped to [-1, 1]."""
    x = chebyshev.chebpts1(_STEPS**2)
    z = np.sqrt((x + 1) / 2 * _REACH)
    baby = chebyshev.chebvander(x, _STEPS)
    basis = chebyshev.chebvander(baby[:, -1], _STEPS - 1)[:, :, None] * baby[:, None, :-1]
    weights = np.linalg.solve(basis.reshape(len(x), -1), 2 * np.arctanh(z) / z)
    return weights.reshape(_STEPS, -1).astype(np.float32)


def polynomial_log(matrices: np.ndarray) -> np.ndarray:
    """(B, C, C) logarithms in float32, good to about 1e-4. Matrices beyond its reach go to `eigh`."""
    size = matrices.shape[-1]
    identity = np.eye(size, dtype=np.float32)
    level = np.linalg.slogdet(matrices)[1][:, None, None] / size
    unit_determinant = matrices * np.exp(-level)
    z = identity - 2 * np.linalg.inv(unit_determinant + identity).astype(np.float32)

    baby = np.empty((_STEPS + 1, *z.shape), dtype=np.float32)
    baby[0] = identity
    baby[1] = (z @ z) * np.float32(2 / _REACH) - identity
    doubled = 2 * baby[1]
    for degree in range(2, _STEPS + 1):
        np.matmul(doubled, baby[degree - 1], out=baby[degree])
        baby[degree] -= baby[degree - 2]
    terms = (_coefficients() @ baby[:-1].reshape(_STEPS, -1)).reshape(_STEPS, *z.shape)
    doubled = 2 * baby[-1]
    for degree in range(_STEPS - 1, 1, -1):  # Clenshaw's recurrence
        terms[degree - 1] += doubled @ terms[degree]
        terms[degree - 2] -= terms[degree]
    logs = z @ (terms[0] + baby[-1] @ terms[1])

    # The scaled determinant is 1, so the trace is 0 unless an eigenvalue was out of reach.
    within_reach = np.abs(np.trace(logs, axis1=1, axis2=2)) < 1e-3
    missed = ~within_reach  # NaN too
    logs += level.astype(np.float32) * identity
    if missed.any():
        logs[missed] = spd_function(matrices[missed], np.log)
    return logs
