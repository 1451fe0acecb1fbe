"""The score: balanced accuracy in each subject x session x context cell, averaged over cells."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from bench.data.metadata import natural_codes, split_by
from bench.stats.predictions import Predictions


class Cell(BaseModel):
    """Counts per class in one cell. A merged cell joins its sessions and contexts with "+"."""

    subject: str
    session: str
    context: str
    windows: list[int]
    correct: list[int]
    merged: bool = False


def count_cells(predictions: Predictions) -> list[Cell]:
    """The cells, merged where one lacks a class: first a session's contexts, then a subject's sessions.

    In a cell of one class, a decoder that always names that class would score 1.
    """
    subject, session = (
        natural_codes(predictions.subject),
        natural_codes(predictions.subject, predictions.session),
    )
    finest = natural_codes(predictions.subject, predictions.session, predictions.context)
    count = len(predictions.label)
    cell = finest
    for wider in (session, subject):
        seen = np.zeros((count, len(predictions.classes)), dtype=bool)
        seen[cell, predictions.label] = True
        incomplete = (seen[cell] != seen.any(axis=0)).any(axis=1)
        # A merged cell takes the lowest code among its parts, which keeps the cells in order.
        lowest = np.full(count, count)
        np.minimum.at(lowest, wider, cell)
        cell = np.where(np.isin(wider, wider[incomplete]), lowest[wider], cell)
    return [_count(predictions, rows, np.ptp(finest[rows]) > 0) for rows in split_by(np.arange(count), cell)]


def _count(predictions: Predictions, rows: np.ndarray, merged: bool) -> Cell:
    label, classes = predictions.label[rows], len(predictions.classes)
    return Cell(
        subject=str(predictions.subject[rows[0]]),
        session="+".join(np.unique(predictions.session[rows])),
        context="+".join(np.unique(predictions.context[rows])),
        windows=np.bincount(label, minlength=classes).tolist(),
        correct=np.bincount(label[label == predictions.predicted[rows]], minlength=classes).tolist(),
        merged=bool(merged),
    )


def by_subject(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    groups: dict[str, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(cell.subject, []).append(cell)
    return groups


def _totals(cells: Sequence[Cell]) -> np.ndarray:
    """(2, classes): each class's recalls summed over cells, and the number of cells that hold it."""
    windows, correct = np.array([(cell.windows, cell.correct) for cell in cells]).swapaxes(0, 1)
    return np.array([(correct / np.maximum(windows, 1)).sum(axis=0), (windows > 0).sum(axis=0)])


def _from_totals(totals: np.ndarray) -> float:
    recall, cells = totals[:, totals[1] > 0]
    return float(np.mean(recall / cells))


def cell_mean(cells: Sequence[Cell]) -> float:
    """The score. Averaging over cells first keeps a guesser at chance even if a subject lacks a class."""
    return _from_totals(_totals(cells))


def subject_scores(cells: Sequence[Cell]) -> dict[str, float]:
    return {name: cell_mean(own) for name, own in by_subject(cells).items()}


def without_each_subject(cells: Sequence[Cell]) -> np.ndarray:
    """(S,) scores, each with one subject left out; empty for a single subject."""
    totals = np.array([_totals(own) for own in by_subject(cells).values()])
    everyone = totals.sum(axis=0)
    return np.array([_from_totals(everyone - own) for own in totals if len(totals) > 1])


def chance_level(cells: Sequence[Cell]) -> float:
    return 1 / int(np.count_nonzero(_totals(cells)[1]))


def counting_error(cells: Sequence[Cell]) -> float:
    """Standard error of the score if each window were an independent toss of a fair coin."""
    windows = np.array([cell.windows for cell in cells])
    holders = np.maximum((windows > 0).sum(axis=0), 1)
    weight = (windows > 0) * chance_level(cells) / holders
    return float(np.sqrt(np.sum(weight**2 * 0.25 / np.maximum(windows, 1))))
