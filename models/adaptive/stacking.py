"""Stacking: classifiers are blended by how well each does on held-out training subjects."""

from dataclasses import dataclass

import numpy as np

from bench.data.metadata import Metadata, natural_codes, split_by
from bench.models.adaptive.session_offset import less_session_means
from bench.models.base import balanced_weights

_INNER_FOLDS = 5
_BLOCK_ROWS = 64
# The share of each session's mean score that is removed, as the blend should judge what adaptation leaves.
CENTRING_OF_BLEND = 0.7
_PULL, _PULL_PER_WINDOW = 10.0, 0.01  # a ridge penalty toward equal weights
_LEAST_TOTAL_WEIGHT = 1e-3  # if no classifier helps, the answer still follows the signal


@dataclass(frozen=True, eq=False)
class Targets:
    """What every classifier is fitted to."""

    values: np.ndarray  # (N, K) as `class_targets` gives them
    weight: np.ndarray  # (N,)
    sessions: list[np.ndarray]
    folds: list[np.ndarray]  # rows to hold out in turn
    memory: int  # windows of a session from which a view may adapt
    seed: int

    @property
    def classes(self) -> int:
        return self.values.shape[1]

    def shuffled_sessions(self, fold: np.ndarray) -> list[np.ndarray]:
        """The fold's rows by session, each in random order, so that no adapted score encodes position."""
        random = np.random.default_rng(self.seed)
        in_fold = np.zeros(len(self.values), dtype=bool)
        in_fold[fold] = True
        parts = [session[in_fold[session]] for session in self.sessions]
        return [random.permutation(rows) for rows in parts if len(rows)]


def in_blocks(rows: np.ndarray) -> list[np.ndarray]:
    """Consecutive parts of `rows`, for work in bounded memory."""
    return [rows[first : first + _BLOCK_ROWS] for first in range(0, len(rows), _BLOCK_ROWS)]


def complements(by_fold: np.ndarray) -> list[np.ndarray]:
    """From each fold's sum of something: the sum without each fold in turn, then that of all."""
    total = by_fold.sum(axis=0)
    return [*(total - by_fold), total]


def class_targets(label: np.ndarray, classes: int) -> np.ndarray:
    """(N, K) class indicators, with zero mean and unit variance when classes weigh equally."""
    return (classes * np.eye(classes)[label] - 1) / np.sqrt(classes - 1)


def stacking_targets(metadata: Metadata, classes: int, memory: int, seed: int) -> Targets:
    values = class_targets(metadata.label, classes)
    sessions = metadata.streams(np.arange(len(metadata)))
    return Targets(values, balanced_weights(metadata.label), sessions, inner_folds(metadata), memory, seed)


def inner_folds(metadata: Metadata) -> list[np.ndarray]:
    """Whole subjects, or else whole sessions, or else contiguous stretches of each class.

    Unlike a grid's inner splits, they drop no row that overlaps a held-out one. So a sum without one fold is
    the total less that fold's, which makes the fits quick.
    """
    rows = np.arange(len(metadata))
    for unit in (natural_codes(metadata.subject), metadata.stream):
        folds = split_by(rows, unit % _INNER_FOLDS)
        if _every_class_is_in_two_folds(metadata.label, folds):
            return folds
    stretch = np.empty(len(rows), dtype=int)
    for class_rows in split_by(rows, metadata.label):
        stretch[class_rows] = np.arange(len(class_rows)) * _INNER_FOLDS // len(class_rows)
    return split_by(rows, stretch)


def _every_class_is_in_two_folds(label: np.ndarray, folds: list[np.ndarray]) -> bool:
    classes = np.unique(label)
    present = [np.isin(classes, label[fold]) for fold in folds]
    return bool(np.sum(present, axis=0).min() >= 2)


def class_difference_z(x: np.ndarray, targets: Targets) -> float:
    """Standard errors by which the (N, D) features' class means predict the class in held-out folds.

    It costs a small part of a regression.
    """
    x = less_session_means(x, targets.sessions, CENTRING_OF_BLEND, targets.weight)
    x -= x.mean(axis=0)
    variance = np.einsum("nd,nd->d", x, x) + 1e-30
    goal = (targets.values * targets.weight[:, None]).astype(np.float32)
    by_fold = np.array([x[fold].T @ goal[fold] for fold in targets.folds])
    agreement = np.empty(len(x))
    for fold, differences in zip(targets.folds, complements(by_fold)[:-1], strict=True):
        scores = x[fold] @ (differences / variance[:, None])
        agreement[fold] = np.sum(scores * goal[fold], axis=1)
    return float(agreement.sum() / (np.linalg.norm(agreement) + 1e-30))


def regression_scale(scores: np.ndarray, targets: Targets) -> tuple[float, np.ndarray]:
    """The gain, never negative, and the (K,) bias with which (N, K) scores best predict the targets."""
    mean = np.average(scores, axis=0, weights=targets.weight)
    weighted = (scores - mean) * targets.weight[:, None]
    gain = max(np.vdot(weighted, targets.values), 0) / (np.vdot(weighted, scores - mean) + 1e-30)
    return gain, -gain * mean


def blend_weights(held_out: np.ndarray, targets: Targets) -> np.ndarray:
    """(V,) positive weights for the (N, K, V) held-out scores of V classifiers."""
    count, classes, classifiers = held_out.shape
    design = less_session_means(held_out, targets.sessions, CENTRING_OF_BLEND, targets.weight)
    goal = less_session_means(targets.values, targets.sessions, CENTRING_OF_BLEND, targets.weight)
    pull = _PULL + _PULL_PER_WINDOW * count
    gram = pull * np.eye(classifiers)
    moment = np.full(classifiers, pull / classifiers)
    for rows in in_blocks(np.arange(count)):
        scores = design[rows].reshape(-1, classifiers).astype(float)
        weighted = scores.T * np.repeat(targets.weight[rows] / classes, classes)
        gram += weighted @ scores
        moment += weighted @ goal[rows].ravel()
    return nonnegative_least_squares(gram, moment) + _LEAST_TOTAL_WEIGHT / classifiers


def nonnegative_least_squares(gram: np.ndarray, moment: np.ndarray) -> np.ndarray:
    """The weights, none negative, that best predict y from X, given `gram` = XᵀX and `moment` = Xᵀy."""
    from scipy.optimize import nnls

    root = np.linalg.cholesky(gram)  # it stands for Xᵀ, since the errors then differ by a constant
    weights, _ = nnls(root.T, np.linalg.solve(root, moment))
    return weights
