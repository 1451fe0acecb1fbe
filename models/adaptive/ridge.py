"""The classifiers of one view: ridge regression, and a low-rank copy of it."""

from dataclasses import dataclass

import numpy as np

from bench.models.adaptive.session_offset import less_session_means
from bench.models.adaptive.stacking import Targets

_PENALTY = 3.0  # times a window's squared length
# The share of each session's mean that is removed. A classifier that never met an offset would not learn to
# avoid the directions in which people differ.
_CENTRING_OF_VIEWS = 0.3
_LONGEST_WINDOW = 4.0  # times the median squared length; a longer one is an artefact, and weighs less
_INTERCEPT = 2.0  # a constant feature, large enough to be nearly free of the penalty


@dataclass(frozen=True, eq=False)
class RidgeFit:
    weights: np.ndarray  # (D, K)
    bias: np.ndarray  # (K,)
    held_out: np.ndarray  # (N, K) scores, each from a fit that did not see the window's fold


def fit_ridge(x: np.ndarray, grid: np.ndarray, targets: Targets) -> list[RidgeFit]:
    """Class-balanced ridge regression on (N, D) float32 features, and its low-rank version.

    `grid` lays the D columns out as a matrix, such as bands × channels. Their common scale does not matter.
    Below, an axis of F + 1 counts the fits: one without each inner fold, and the last with all rows.
    """
    centre = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    x = x - centre
    length = np.einsum("nd,nd->n", x, x, dtype=np.float64)
    typical = max(np.median(length), 1e-3 * length.mean(), 1e-12)
    x /= np.float32(np.sqrt(typical))
    row_weight = artefacts_lowered(targets.weight, length, typical)

    plain, plain_bias = _weighted_ridge(x, row_weight, targets)
    plain_scores = np.tensordot(x, plain, 1) + plain_bias
    reduced = low_rank(plain, grid)
    reduced_scores = np.tensordot(x, reduced, 1)
    gain, reduced_bias = _matching_scale(reduced_scores, plain_scores, targets.folds)

    def in_original_units(weights: np.ndarray, bias: np.ndarray, scores: np.ndarray) -> RidgeFit:
        held_out = np.empty_like(targets.values)
        for number, fold in enumerate(targets.folds):
            held_out[fold] = scores[fold, number]
        final = weights[:, -1].astype(np.float64) / np.sqrt(typical)
        return RidgeFit(final, bias[-1] - centre @ final, held_out)

    return [
        in_original_units(plain, plain_bias, plain_scores),
        in_original_units(gain * reduced, reduced_bias, gain * reduced_scores + reduced_bias),
    ]


def artefacts_lowered(weight: np.ndarray, length: np.ndarray, typical: float) -> np.ndarray:
    """(N,) weights, lowered for windows whose squared `length` is far above the typical one."""
    excess = length / (_LONGEST_WINDOW * typical)
    return weight / np.maximum(excess, 1)


def _weighted_ridge(x: np.ndarray, row_weight: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """(D, F + 1, K) weights and (F + 1, K) biases."""
    root_weight = np.sqrt(row_weight)[:, None].astype(np.float32)
    with_intercept = np.pad(x, [(0, 0), (0, 1)], constant_values=_INTERCEPT)
    design = less_session_means(with_intercept, targets.sessions, _CENTRING_OF_VIEWS, targets.weight)
    design *= root_weight
    indicators = targets.values.astype(np.float32)
    goal = less_session_means(indicators, targets.sessions, _CENTRING_OF_VIEWS, targets.weight)
    goal *= root_weight
    solve = _dual_solutions if len(design) < design.shape[1] else _primal_solutions
    solutions = np.stack(solve(design, goal, targets.folds), axis=1)
    return solutions[:-1], _INTERCEPT * solutions[-1]


def _primal_solutions(x: np.ndarray, goal: np.ndarray, folds: list[np.ndarray]) -> list[np.ndarray]:
    """(D, K) weights without each fold in turn, then with all rows, from the D × D Gram matrix."""
    grams, moments = [], []
    for fold in folds:
        rows = x[fold]
        grams.append(rows.T @ rows)
        moments.append(rows.T @ goal[fold])
    total_gram, total_moment = np.asarray(sum(grams)), np.asarray(sum(moments))
    solutions = [
        _solve_penalised(total_gram - gram, total_moment - moment)
        for gram, moment in zip(grams, moments, strict=True)
    ]
    return [*solutions, _solve_penalised(total_gram, total_moment)]


def _dual_solutions(x: np.ndarray, goal: np.ndarray, folds: list[np.ndarray]) -> list[np.ndarray]:
    """The same from the N × N kernel, which is smaller when there are fewer rows than columns."""
    kernel = x @ x.T
    every_row = np.arange(len(x))
    subsets = [np.setdiff1d(every_row, fold) for fold in folds] + [every_row]
    return [x[rows].T @ _solve_penalised(kernel[rows][:, rows], goal[rows]) for rows in subsets]


def _solve_penalised(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve (gram + penalty) w = right. `gram` is overwritten."""
    from scipy.linalg import cho_factor, cho_solve

    gram[np.diag_indices_from(gram)] += _PENALTY
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False)


def low_rank(weights: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """(D, ..., K) weights, each class's taken as a matrix whose singular values are then cubed.

    A task changes few sources, so the large singular values hold the signal, and the many small ones noise.
    """
    # A symmetric matrix is stored as a triangle, where an entry that stands for two is √2 times as large.
    _, first_place, places = np.unique(grid, return_index=True, return_counts=True)
    matrices = (np.moveaxis(weights, 0, -1) / np.sqrt(places))[..., grid]
    cubed = matrices @ (matrices.swapaxes(-1, -2) @ matrices)
    columns = cubed.reshape(*cubed.shape[:-2], -1)[..., first_place] * np.sqrt(places)
    # Each class keeps its length, lest the strongest class silence the others.
    length_before = np.linalg.norm(matrices, axis=(-2, -1))[..., None]
    length_after = np.linalg.norm(cubed, axis=(-2, -1))[..., None]
    columns = columns * length_before / (length_after + 1e-300)
    columns = columns - columns.mean(axis=-2, keepdims=True)  # scores sum to zero over classes
    return np.moveaxis(columns, -1, 0).astype(weights.dtype)


def _matching_scale(
    scores: np.ndarray, reference: np.ndarray, folds: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The gain and bias that give (N, F + 1, K) scores the reference's spread and mean on each fit's rows."""
    in_fit = np.ones((*scores.shape[:2], 1), dtype=bool)
    if len(folds) > 1:  # a single fold, as with one window a class, would leave no row
        for number, fold in enumerate(folds):
            in_fit[fold, number] = False

    def total_variance(values: np.ndarray) -> np.ndarray:
        return np.var(values, axis=0, where=in_fit, dtype=float).sum(axis=1, keepdims=True)

    gain = np.sqrt(total_variance(reference) / (total_variance(scores) + 1e-30))
    return gain, np.mean(reference - gain * scores, axis=0, where=in_fit)
