"""Streams labelled data to a submission, and scores it by the organisers' rule. Labels stay out here."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from bench.audits.examination import CannotJudge, Examination
from bench.data.metadata import Metadata, natural_codes, split_by
from bench.data.windows import Windows
from bench.stats.cells import counting_error
from bench.stats.intervals import Estimate, cell_bootstrap, jackknife
from bench.stats.predictions import Predictions
from bench.stats.summary import Scores, summarise
from bench.submission.model import ConfinedModel

_MOST_PERTURBED = 1000  # windows for each condition of robustness and memorisation
_LEAST_LEAD = 0.05


def stream_rows(
    model: ConfinedModel,
    data: Windows,
    sessions: Iterable[np.ndarray],
    change: Callable[[np.ndarray], np.ndarray] | None = None,
) -> np.ndarray:
    """(N,) answers by row, -1 where not asked. `change` alters a session's (n, C, T) windows first."""
    predicted = np.full(len(data), -1)
    for rows in sessions:
        windows = data.signal("eeg")[rows]
        predicted[rows] = model.stream(change(windows) if change else windows)
    return predicted


def baseline(exam: Examination) -> tuple[list[np.ndarray], float, float]:
    """Sessions to perturb, their score as recorded, and chance. There must be a lead over chance to lose."""
    metadata = exam.labelled.metadata
    if exam.predicted is None:
        raise CannotJudge(exam.obstacle or "Not run, because the data could not be scored.")
    sessions = _some_sessions(metadata, exam.random("sessions"))
    clean, chance = official_score(metadata, sessions, exam.predicted), 1 / len(metadata.classes)
    if clean < chance + _LEAST_LEAD:
        raise CannotJudge(f"Its score, {clean:.3f}, is too near chance to fall.")
    return sessions, clean, chance


def _some_sessions(metadata: Metadata, random: np.random.Generator) -> list[np.ndarray]:
    """Whole sessions in recorded order: all of a small source, and a random few of a large one."""
    sessions = metadata.streams(np.arange(len(metadata)))
    order = random.permutation(len(sessions))
    enough = np.searchsorted(np.cumsum([len(sessions[index]) for index in order]), _MOST_PERTURBED) + 1
    return [sessions[index] for index in sorted(order[:enough])]


def cell_scores(predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's score and subject. Recall is averaged over the classes that are true or predicted."""
    codes = natural_codes(predictions.subject, predictions.session, predictions.context)
    cells = split_by(np.arange(len(codes)), codes)
    scores = []
    for rows in cells:
        label, predicted = predictions.label[rows], predictions.predicted[rows]
        recalls = [np.mean(predicted[label == code] == code) for code in np.unique(label)]
        scores.append(np.sum(recalls) / len(np.union1d(label, predicted)))
    return np.array(scores), predictions.subject[[rows[0] for rows in cells]]


def official_score(metadata: Metadata, rows: Sequence[np.ndarray], predicted: np.ndarray) -> float:
    joined = np.concatenate(rows)
    return float(cell_scores(Predictions.of(metadata, joined, predicted[joined]))[0].mean())


def over_subjects(scores: np.ndarray, subject: np.ndarray, fallback: float) -> Estimate:
    """The mean of cell scores, or of paired differences between them, with its error over subjects."""
    codes = np.unique(subject, return_inverse=True)[1]
    sums, counts = np.bincount(codes, scores), np.bincount(codes)
    left_out = (sums.sum() - sums) / (counts.sum() - counts) if len(sums) > 1 else np.empty(0)
    return jackknife(float(scores.mean()), left_out, refitted=False, fallback=fallback)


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
