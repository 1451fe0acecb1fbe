"""Stacking: classifiers are blended by how well each does on held-out training subjects."""

from dataclasses import dataclass

import numpy as np

from bench.data.metadata import Metadata, natural_codes, split_by
from bench.models.adaptive.session_offset import less_session_means
from bench.models.base import balanced_weights

_INNER_FOLDS = 5
# The share of each session's mean score that is removed, as the blend should judge what adaptation leaves.
_CENTRING_OF_BLEND = 0.7
_PULL, _PULL_PER_WINDOW = 10.0, 0.01  # a ridge penalty toward equal weights
_LEAST_TOTAL_WEIGHT = 1e-3  # if no classifier helps, the answer still follows the signal


@dataclass(frozen=True, eq=False)
class Targets:
    """What every classifier is fitted to."""

    values: np.ndarray  # (N, K) class indicators, with zero mean and unit variance when classes weigh equally
    weight: np.ndarray  # (N,)
    sessions: list[np.ndarray]
    folds: list[np.ndarray]  # rows to hold out in turn


def stacking_targets(metadata: Metadata, classes: int) -> Targets:
    values = (classes * np.eye(classes)[metadata.label] - 1) / np.sqrt(classes - 1)
    sessions = metadata.streams(np.arange(len(metadata)))
    return Targets(values, balanced_weights(metadata.label), sessions, inner_folds(metadata))


def inner_folds(metadata: Metadata) -> list[np.ndarray]:
    """Whole subjects, or else whole sessions, or else contiguous stretches of each class."""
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


def blend_weights(held_out: np.ndarray, targets: Targets) -> np.ndarray:
    """(V,) positive weights for the (N, K, V) held-out scores of V classifiers."""
    from scipy.optimize import nnls

    count, classes, classifiers = held_out.shape
    root_weight = np.sqrt(targets.weight / classes)[:, None]
    design = less_session_means(held_out, targets.sessions, _CENTRING_OF_BLEND) * root_weight[..., None]
    goal = less_session_means(targets.values, targets.sessions, _CENTRING_OF_BLEND) * root_weight
    # The penalty enters as one more row for each classifier, whose goal is an equal share.
    penalty_rows = np.sqrt(_PULL + _PULL_PER_WINDOW * count) * np.eye(classifiers)
    design = np.vstack([design.reshape(-1, classifiers), penalty_rows])
    goal = np.append(goal, penalty_rows.mean(axis=1))
    weights, _ = nnls(design, goal)
    return weights + _LEAST_TOTAL_WEIGHT / classifiers
