"""One ridge classifier for each view of the data, blended by how well each does on held-out subjects."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bench.data.metadata import Metadata, natural_codes, split_by
from bench.models.adaptive.session_offset import less_session_means
from bench.models.base import balanced_weights

_INNER_FOLDS = 5
_PENALTY = 3.0  # times a window's squared length
# Shares of each session's mean that are removed. A classifier that never met an offset would not learn to
# avoid the directions in which people differ; the blend should judge what is left after adaptation.
_CENTRING_OF_VIEWS, _CENTRING_OF_BLEND = 0.3, 0.7
_LONGEST_WINDOW = 4.0  # times the median squared length; a longer one is an artefact, and weighs less
_INTERCEPT = 2.0  # a constant feature, large enough to be nearly free of the penalty
_BLEND_PRIOR = (10.0, 0.01)  # the pull toward equal weights: a constant, and a part for each window


@dataclass(frozen=True, eq=False)
class Targets:
    """What every view is fitted to."""

    values: np.ndarray  # (N, K) class indicators, with zero mean and unit variance when classes weigh equally
    weight: np.ndarray  # (N,)
    sessions: list[np.ndarray]
    folds: list[np.ndarray]  # rows to hold out in turn


@dataclass(frozen=True, eq=False)
class ViewFit:
    weights: np.ndarray  # (D, K)
    bias: np.ndarray  # (K,)
    held_out: np.ndarray  # (N, K) scores, each from a fit that did not see the window's fold


def stacking_targets(metadata: Metadata, classes: int) -> Targets:
    values = (classes * np.eye(classes)[metadata.label] - 1) / np.sqrt(classes - 1)
    sessions = metadata.streams(np.arange(len(metadata)))
    return Targets(values, balanced_weights(metadata.label), sessions, inner_folds(metadata))


def inner_folds(metadata: Metadata) -> list[np.ndarray]:
    """Whole subjects, or else whole sessions, or else contiguous stretches of each class."""
    rows = np.arange(len(metadata))
    for unit in (natural_codes(metadata.subject), metadata.stream):
        folds = split_by(rows, unit % _INNER_FOLDS)
        presence = np.sum(
            [np.isin(np.unique(metadata.label), metadata.label[fold]) for fold in folds], axis=0
        )
        if presence.min() > 1:  # no fold takes all of a class away
            return folds
    stretch = np.empty(len(rows), dtype=int)
    for own in split_by(rows, metadata.label):
        stretch[own] = np.arange(len(own)) * _INNER_FOLDS // len(own)
    return split_by(rows, stretch)


def fit_view(x: np.ndarray, grid: np.ndarray, targets: Targets) -> list[ViewFit]:
    """Class-balanced ridge regression on (N, D) float32 features, and its low-rank version.

    `grid` lays the D columns out as a matrix, such as bands × channels. Their common scale does not matter.
    """
    centre = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    x = x - centre
    length = np.einsum("nd,nd->n", x, x, dtype=np.float64)
    typical = max(np.median(length), 1e-3 * length.mean(), 1e-12)
    x /= np.float32(np.sqrt(typical))
    root = np.sqrt(targets.weight / np.maximum(length / (_LONGEST_WINDOW * typical), 1))[:, None]
    design, goal = (
        less_session_means(values, targets.sessions, _CENTRING_OF_VIEWS) * root.astype(np.float32)
        for values in (
            np.pad(x, [(0, 0), (0, 1)], constant_values=_INTERCEPT),
            targets.values.astype(np.float32),
        )
    )
    solutions = np.stack(list(_ridge_solutions(design, goal, targets.folds)), axis=1)  # (D + 1, F + 1, K)
    plain, plain_bias = solutions[:-1], _INTERCEPT * solutions[-1]
    plain_scores = np.tensordot(x, plain, 1) + plain_bias
    sharp = low_rank(plain, grid)
    sharp_scores = np.tensordot(x, sharp, 1)
    gain, sharp_bias = _matching(sharp_scores, plain_scores, targets.folds)

    def view_fit(weights: np.ndarray, bias: np.ndarray, scores: np.ndarray) -> ViewFit:
        held_out = np.empty_like(targets.values)
        for number, fold in enumerate(targets.folds):
            held_out[fold] = scores[fold, number]
        whole = weights[:, -1].astype(np.float64) / np.sqrt(typical)
        return ViewFit(whole, bias[-1] - centre @ whole, held_out)

    return [
        view_fit(plain, plain_bias, plain_scores),
        view_fit(gain * sharp, sharp_bias, gain * sharp_scores + sharp_bias),
    ]


def low_rank(weights: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """(D, ..., K) weights, each class's taken as a matrix whose singular values are then cubed.

    A task changes few sources, so the large singular values hold the signal, and the many small ones noise.
    """
    # A symmetric matrix is stored as a triangle, where an entry that stands for two is √2 times as large.
    _, first, uses = np.unique(grid, return_index=True, return_counts=True)
    matrices = (np.moveaxis(weights, 0, -1) / np.sqrt(uses))[..., grid]
    cubed = matrices @ (matrices.swapaxes(-1, -2) @ matrices)
    # Each class keeps its length, lest the strongest class silence the others.
    before, after = (np.linalg.norm(m, axis=(-2, -1))[..., None] for m in (matrices, cubed))
    flat = cubed.reshape(*cubed.shape[:-2], -1)[..., first] * np.sqrt(uses) * before / (after + 1e-300)
    return np.moveaxis(flat - flat.mean(axis=-2, keepdims=True), -1, 0).astype(weights.dtype)


def _matching(
    scores: np.ndarray, model: np.ndarray, folds: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The gain and bias that give (N, F + 1, K) scores the model's spread and mean on each fit's own rows."""
    fitted = np.ones((*scores.shape[:2], 1), dtype=bool)
    for number, fold in enumerate(folds):
        fitted[fold, number] = len(folds) == 1  # with one window a class, no row would be left
    have, want = (
        np.var(s, axis=0, where=fitted, dtype=float).sum(axis=1, keepdims=True) for s in (scores, model)
    )
    gain = np.sqrt(want / (have + 1e-30))
    return gain, np.mean(model - gain * scores, axis=0, where=fitted)


def _ridge_solutions(x: np.ndarray, goal: np.ndarray, folds: list[np.ndarray]) -> Iterator[np.ndarray]:
    """(D, K) weights without each fold in turn, then with all rows, from the smaller Gram matrix."""
    if len(x) < x.shape[1]:
        kernel = x @ x.T
        for fold in [*folds, np.arange(0)]:
            kept = np.setdiff1d(np.arange(len(x)), fold)
            yield x[kept].T @ _solve_penalised(kernel[kept][:, kept], goal[kept])
        return
    grams, moments = zip(*(((part := x[fold]).T @ part, part.T @ goal[fold]) for fold in folds), strict=True)
    gram, moment = np.asarray(sum(grams)), np.asarray(sum(moments))
    for own_gram, own_moment in zip(grams, moments, strict=True):
        yield _solve_penalised(gram - own_gram, moment - own_moment)
    yield _solve_penalised(gram, moment)


def _solve_penalised(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    from scipy.linalg import cho_factor, cho_solve

    gram[np.diag_indices_from(gram)] += _PENALTY
    return cho_solve(cho_factor(gram.T, overwrite_a=True, check_finite=False), right, check_finite=False)


def blend_weights(held_out: np.ndarray, targets: Targets) -> np.ndarray:
    """(V,) positive weights for the views' (N, K, V) held-out scores."""
    from scipy.optimize import nnls

    count, classes, views = held_out.shape
    root = np.sqrt(targets.weight / classes)[:, None]
    design = less_session_means(held_out, targets.sessions, _CENTRING_OF_BLEND) * root[..., None]
    goal = less_session_means(targets.values, targets.sessions, _CENTRING_OF_BLEND) * root
    pull = np.sqrt(_BLEND_PRIOR[0] + _BLEND_PRIOR[1] * count) * np.eye(views)
    found, _ = nnls(np.vstack([design.reshape(-1, views), pull]), np.append(goal, pull.mean(axis=1)))
    return found + 1e-3 / views  # if no view helps, the answer still follows the signal
