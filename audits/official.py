"""The organisers' scoring rule: the mean over cells of recall over the classes that are true or predicted."""

from collections.abc import Sequence

import numpy as np

from bench.data.metadata import Metadata, natural_codes, split_by
from bench.stats.cells import count_cells, counting_error
from bench.stats.intervals import Estimate, cell_bootstrap, jackknife
from bench.stats.measurement import measure
from bench.stats.paired import difference_counting_error
from bench.stats.predictions import Predictions
from bench.stats.summary import Scores, summarise


def cell_scores(predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's score, and each cell's subject."""
    codes = natural_codes(predictions.subject, predictions.session, predictions.context)
    cells = split_by(np.arange(len(codes)), codes)
    scores = []
    for rows in cells:
        label = predictions.label[rows]
        predicted = predictions.predicted[rows]
        recalls = [np.mean(predicted[label == code] == code) for code in np.unique(label)]
        scores.append(np.sum(recalls) / len(np.union1d(label, predicted)))
    first_rows = [rows[0] for rows in cells]
    return np.array(scores), predictions.subject[first_rows]


def official_score(metadata: Metadata, sessions: Sequence[np.ndarray], predicted: np.ndarray) -> float:
    """The score on the rows of some sessions. `predicted` has an answer for every row of the source."""
    rows = np.concatenate(sessions)
    scores, _ = cell_scores(Predictions.of(metadata, rows, predicted[rows]))
    return float(scores.mean())


def over_subjects(scores: np.ndarray, subject: np.ndarray, floor: float) -> Estimate:
    """The mean of cell scores, or of paired differences between them, with its error over subjects."""
    _, codes = np.unique(subject, return_inverse=True)
    sums = np.bincount(codes, scores)
    counts = np.bincount(codes)
    without_each = np.empty(0)
    if len(sums) > 1:
        without_each = (sums.sum() - sums) / (counts.sum() - counts)
    refitted = False  # one fixed model answered for every subject
    return jackknife(float(scores.mean()), without_each, refitted, floor)


def lead_over(first: Predictions, second: Predictions) -> Estimate:
    """The paired difference in score between two sets of answers to the same windows."""
    scores, subject = cell_scores(first)
    other_scores, _ = cell_scores(second)
    floor = difference_counting_error(measure(count_cells(first)), measure(count_cells(second)))
    return over_subjects(scores - other_scores, subject, floor)


def official_scores(predictions: Predictions, seed: int) -> Scores:
    """The usual statistics, with the score and its intervals by the organisers' rule.

    The test against chance keeps to merged cells: where a cell lacks a class, that rule has no fixed chance.
    """
    scores, subject = cell_scores(predictions)
    usual = summarise(predictions, refitted=False, seed=seed)
    estimate = over_subjects(scores, subject, counting_error(usual.cells))
    return usual.model_copy(
        update={
            "score": estimate.value,
            "ci95": estimate.interval(),
            "ci95_cells": cell_bootstrap(scores.tolist(), seed),
            "subjects": {name: float(scores[subject == name].mean()) for name in usual.subjects},
        }
    )
