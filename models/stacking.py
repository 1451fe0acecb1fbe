"""One ridge classifier for each view of the data, blended by how well each does on held-out subjects."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bench.data.metadata import Metadata, natural_codes, split_by
from bench.models.base import balanced_weights
from bench.models.session_offset import less_session_means

_INNER_FOLDS = 5
_PENALTY = 3.0  # times a window's squared length
# Shares of each session's mean that are removed. A classifier that never met an offset would not learn to
# avoid the directions in which people differ; the blend should judge what is left after adaptation.
_CENTRING_OF_VIEWS, _CENTRING_OF_BLEND = 0.3, 0.7
_LONGEST_WINDOW = 4.0  # times the median squared length; a longer one is an artefact, and weighs less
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


def fit_view(x: np.ndarray, targets: Targets) -> ViewFit:
    """Class-balanced ridge regression on (N, D) float32 features, whose common scale does not matter."""
    centre = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    x = x - centre
    length = np.einsum("nd,nd->n", x, x, dtype=np.float64)
    typical = max(np.median(length), 1e-3 * length.mean(), 1e-12)
    # The last column is the intercept, large enough to be nearly free of the penalty.
    x = np.hstack([x / np.float32(np.sqrt(typical)), np.full((len(x), 1), 2, np.float32)])
    root = np.sqrt(targets.weight / np.maximum(length / (_LONGEST_WINDOW * typical), 1))[:, None]
    design, goal = (
        less_session_means(values, targets.sessions, _CENTRING_OF_VIEWS) * root.astype(np.float32)
        for values in (x, targets.values.astype(np.float32))
    )
    *partial, whole = _ridge_solutions(design, goal, targets.folds)
    held_out = np.empty_like(targets.values)
    for fold, solution in zip(targets.folds, partial, strict=True):
        held_out[fold] = x[fold] @ solution
    weights = whole[:-1].astype(np.float64) / np.sqrt(typical)
    return ViewFit(weights, 2 * whole[-1] - centre @ weights, held_out)


def _ridge_solutions(x: np.ndarray, goal: np.ndarray, folds: list[np.ndarray]) -> Iterator[np.ndarray]:
    """(D, K) weights without each fold in turn, then with all rows, from the smaller Gram matrix."""
    if len(x) < x.shape[1]:
        kernel = x @ x.T
        for fold in [*folds, []]:
            kept = np.setdiff1d(np.arange(len(x)), fold)
            yield x[kept].T @ _solve_penalised(kernel[kept][:, kept], goal[kept])
        return
    grams, moments = zip(*(((part := x[fold]).T @ part, part.T @ goal[fold]) for fold in folds), strict=True)
    gram, moment = sum(grams), sum(moments)
    for own_gram, own_moment in zip([*grams, 0], [*moments, 0], strict=True):
        yield _solve_penalised(gram - own_gram, moment - own_moment)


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
