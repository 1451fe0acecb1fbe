"""Predictions with exactly the hits that a test asks for."""

import numpy as np

from bench.stats.predictions import Predictions


def predictions(right, classes=2):
    """`right` is (subjects, windows): whether each window is answered rightly. Classes take turns."""
    right = np.asarray(right, dtype=bool)
    subjects, windows = right.shape
    label = np.tile(np.arange(windows) % classes, subjects)
    predicted = np.where(right.ravel(), label, (label + 1) % classes)
    subject = np.repeat([f"S{number}" for number in range(subjects)], windows)
    blank = np.full(len(label), "")
    names = tuple(f"c{code}" for code in range(classes))
    return Predictions(names, np.arange(len(label)), subject, blank, blank, blank, label, predicted)


def first_right(counts, windows):
    """(subjects, windows) in which each subject has its first so many windows right."""
    return np.arange(windows) < np.asarray(counts)[:, None]
