"""Metrics of one set of windows. Importing scikit-learn's would double the time of a repeated run.

`correct`, `actual` and `answered` are (classes,) counts: of windows rightly given each class, of windows
that are of it, and of windows given it. Means are over the classes that occur.
"""

import numpy as np


def confusion_matrix(label: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """(classes, classes) counts; rows are true classes."""
    return np.bincount(label * classes + predicted, minlength=classes**2).reshape(classes, classes)


def mean_recall(correct: np.ndarray, actual: np.ndarray) -> float:
    occurs = actual > 0
    return float(np.mean(correct[occurs] / actual[occurs]))


def mean_precision(correct: np.ndarray, actual: np.ndarray, answered: np.ndarray) -> float:
    """A class that is never given has a precision of 0."""
    occurs = actual > 0
    return float(np.mean(correct[occurs] / np.maximum(answered[occurs], 1)))


def mean_f1(correct: np.ndarray, actual: np.ndarray, answered: np.ndarray) -> float:
    occurs = actual > 0
    return float(np.mean(2 * correct[occurs] / (actual[occurs] + answered[occurs])))


def cohens_kappa(correct: np.ndarray, actual: np.ndarray, answered: np.ndarray) -> float:
    total = actual.sum()
    accuracy = correct.sum() / total
    by_luck = (actual / total) @ (answered / total)
    if by_luck >= 1:  # one class occurs, and it is always given
        return 0.0
    return float((accuracy - by_luck) / (1 - by_luck))


def pooled_metrics(confusion: np.ndarray) -> dict[str, float]:
    correct = np.diag(confusion)
    actual = confusion.sum(axis=1)
    answered = confusion.sum(axis=0)
    return {
        "balanced_accuracy": mean_recall(correct, actual),
        "accuracy": float(correct.sum() / actual.sum()),
        "precision": mean_precision(correct, actual, answered),
        "f1": mean_f1(correct, actual, answered),
        "kappa": cohens_kappa(correct, actual, answered),
    }


def placements(label: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """(N,) for each window, the share of other classes' windows that got less probability of its class.

    Ties count half. Their mean over a class's windows is its AUC against the rest (DeLong's placement
    values). With a single class they are all 0.5.
    """
    shares = np.full(len(label), 0.5)
    for code in np.unique(label):
        in_class = label == code
        given = probability[in_class, code]
        others = np.sort(probability[~in_class, code])
        if len(others):
            lower = np.searchsorted(others, given, side="left")
            lower_or_tied = np.searchsorted(others, given, side="right")
            shares[in_class] = (lower + lower_or_tied) / (2 * len(others))
    return shares


def one_vs_rest_auc(label: np.ndarray, probability: np.ndarray) -> float | None:
    """Area under the ROC curve, averaged over classes; None if there is only one."""
    actual = np.bincount(label)
    if np.count_nonzero(actual) < 2:
        return None
    return mean_recall(np.bincount(label, weights=placements(label, probability)), actual)
