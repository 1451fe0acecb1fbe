"""The competition's metrics. Only the first two concern Track 02."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .data import to_numpy


def balanced_accuracy(y_true: Any, y_pred: Any) -> float:
    """Mean recall over the labels that are true or predicted; one that is only predicted counts as 0."""
    truth, answers = to_numpy(y_true).reshape(-1), to_numpy(y_pred).reshape(-1)
    if len(truth) != len(answers):
        raise ValueError(f"{len(answers)} predictions for {len(truth)} windows")
    if not len(truth):
        return float("nan")
    recalls = [np.mean(answers[truth == label] == label) for label in np.unique(truth)]
    return float(np.sum(recalls) / len(np.union1d(truth, answers)))


def _masks(groups: Any) -> list[np.ndarray]:
    keys, codes = np.unique(to_numpy(groups), axis=0, return_inverse=True)
    return [codes.reshape(-1) == code for code in range(len(keys))]


def group_scores(metric: Callable[[Any, Any], float], y_true: Any, y_pred: Any, groups: Any) -> np.ndarray:
    return np.array([metric(to_numpy(y_true)[mask], to_numpy(y_pred)[mask]) for mask in _masks(groups)])


def group_means(values: Any, keys: Any) -> np.ndarray:
    return np.array([to_numpy(values)[mask].mean(axis=0) for mask in _masks(keys)])


def topk_accuracy(scores: Any, target_idx: Any, k: int = 5) -> float:
    best = np.argsort(-to_numpy(scores), axis=1, kind="stable")[:, :k]
    return float((best == to_numpy(target_idx).reshape(-1, 1)).any(axis=1).mean())


def binned_mae(
    y_true: Any, y_pred: Any, bin_edges: Sequence[float] = (0, 40, 90, 300, 600), bin_weights: Any = None
) -> float:
    """Mean absolute error in each bin of the truth, averaged over the bins that hold any."""
    truth = to_numpy(y_true).reshape(-1)
    errors = np.abs(truth - to_numpy(y_pred).reshape(-1))
    bins = np.digitize(truth, bin_edges[1:-1])
    weights = None if bin_weights is None else np.asarray(bin_weights)[np.unique(bins)]
    return float(np.average(group_means(errors, bins), weights=weights))


class SequenceRegressionScores:
    """Importable, so that a file shared between tracks loads."""

    def __init__(self) -> None:
        raise NotImplementedError("SequenceRegressionScores belongs to another track")
