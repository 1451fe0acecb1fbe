"""Metrics pooled over all test windows. Importing scikit-learn's would double the time of a cached run."""

import numpy as np


def confusion_matrix(label: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """(classes, classes) counts; rows are true classes."""
    return np.bincount(label * classes + predicted, minlength=classes**2).reshape(classes, classes)


def pooled_metrics(confusion: np.ndarray) -> dict[str, float]:
    """Precision, F1 and balanced accuracy are means over the classes that occur."""
    hits, actual, answered = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    occurs, total = actual > 0, confusion.sum()
    accuracy, by_luck = hits.sum() / total, (actual / total) @ (answered / total)
    return {
        "balanced_accuracy": float(np.mean(hits[occurs] / actual[occurs])),
        "accuracy": float(accuracy),
        "precision": float(np.mean((hits / np.maximum(answered, 1))[occurs])),
        "f1": float(np.mean(2 * hits[occurs] / (actual + answered)[occurs])),
        "kappa": float((accuracy - by_luck) / (1 - by_luck)) if by_luck < 1 else 0.0,
    }


def one_vs_rest_auc(label: np.ndarray, probability: np.ndarray) -> float | None:
    """Area under the ROC curve, averaged over classes; None if there is only one."""
    classes = np.unique(label)
    if len(classes) < 2:
        return None
    areas = []
    for code in classes:
        own, rest = probability[label == code, code], np.sort(probability[label != code, code])
        beaten = np.searchsorted(rest, own, "left") + np.searchsorted(rest, own, "right")  # ties count half
        areas.append(beaten.mean() / (2 * len(rest)))
    return float(np.mean(areas))
