"""Cells: a model's counts in each subject x session x context. Every score by subject derives from them.

The usual score is balanced accuracy in each cell, averaged over cells.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from bench.data.metadata import natural_codes, split_by
from bench.stats.metrics import mean_recall, placements
from bench.stats.predictions import Predictions

Mask = Annotated[str, Field(pattern="^[0-9a-f]*$")]  # a bit for each window of a class, in hexadecimal


class Cell(BaseModel):
    """Each list has an entry per class. A merged cell joins its sessions and contexts with "+"."""

    subject: str
    session: str
    context: str
    windows: list[int]
    correct: list[int]
    merged: bool = False
    # The first release wrote none of the rest.
    answered: list[int] | None = None  # windows that were given the class
    correct_masks: list[Mask] | None = None  # which windows were right
    # Only with probabilities: the windows' `placements` within their subject.
    placement_sums: list[float] | None = None
    placement_masks: list[Mask] | None = None  # which are over a half

    @property
    def place(self) -> tuple[str, str, str]:
        return self.subject, self.session, self.context

    def lists(self) -> dict[str, list[int] | list[float] | list[str]]:
        """The fields that have an entry per class."""
        return {name: value for name, value in self if isinstance(value, list)}

    def is_possible(self, classes: int) -> bool:
        """Whether windows of this many classes could give these counts."""
        if any(len(entries) != classes for entries in self.lists().values()) or not any(self.windows):
            return False
        if self.answered is not None and sum(self.answered) != sum(self.windows):
            return False
        for successes in (self.correct, self.placement_sums or self.correct):
            if not all(0 <= count <= most for count, most in zip(successes, self.windows, strict=True)):
                return False
        return True

    def in_class_order(self, codes: Sequence[int | None]) -> "Cell":
        """With each list's entries taken from `codes`. None gives a class that has no windows."""
        reordered = {}
        for name, entries in self.lists().items():
            nothing = "" if isinstance(entries[0], str) else 0
            reordered[name] = [nothing if code is None else entries[code] for code in codes]
        return self.model_copy(update=reordered)


def count_cells(predictions: Predictions) -> list[Cell]:
    """The cells, merged where one lacks a class: first a session's contexts, then a subject's sessions.

    In a cell of one class, a decoder that always names that class would score 1.
    """
    subject = natural_codes(predictions.subject)
    session = natural_codes(predictions.subject, predictions.session)
    context = natural_codes(predictions.subject, predictions.session, predictions.context)
    cell = _merge_incomplete(context, session, predictions.label)
    cell = _merge_incomplete(cell, subject, predictions.label)

    placement = _placements_within(subject, predictions)
    cells = []
    for rows in split_by(np.arange(len(cell)), cell):
        merged = bool((context[rows] != context[rows[0]]).any())
        cells.append(_count(predictions, rows, merged, placement))
    return cells


def _merge_incomplete(cell: np.ndarray, group: np.ndarray, label: np.ndarray) -> np.ndarray:
    """(N,) cell codes, after joining all the cells of each group in which some cell lacks a class."""
    holds_class = np.zeros((cell.max() + 1, label.max() + 1), dtype=bool)
    holds_class[cell, label] = True
    occurs = np.unique(label)
    is_complete = holds_class.sum(axis=1) == len(occurs)
    groups_to_merge = group[~is_complete[cell]]

    # A merged cell takes the lowest code among its parts, which keeps the cells in order.
    lowest_code = np.full(group.max() + 1, cell.max())
    np.minimum.at(lowest_code, group, cell)
    return np.where(np.isin(group, groups_to_merge), lowest_code[group], cell)


def _placements_within(subject: np.ndarray, predictions: Predictions) -> np.ndarray | None:
    if predictions.probability is None:
        return None
    placement = np.empty(len(subject))
    for rows in split_by(np.arange(len(subject)), subject):
        placement[rows] = placements(predictions.label[rows], predictions.probability[rows])
    return placement


def _count(predictions: Predictions, rows: np.ndarray, merged: bool, placement: np.ndarray | None) -> Cell:
    classes = len(predictions.classes)
    label = predictions.label[rows]
    predicted = predictions.predicted[rows]
    right = label == predicted
    cell = Cell(
        subject=str(predictions.subject[rows[0]]),
        session="+".join(np.unique(predictions.session[rows])),
        context="+".join(np.unique(predictions.context[rows])),
        windows=np.bincount(label, minlength=classes).tolist(),
        correct=np.bincount(label[right], minlength=classes).tolist(),
        merged=merged,
        answered=np.bincount(predicted, minlength=classes).tolist(),
        correct_masks=_masks(right, label, classes),
    )
    if placement is not None:
        cell.placement_sums = np.bincount(label, weights=placement[rows], minlength=classes).tolist()
        cell.placement_masks = _masks(placement[rows] > 0.5, label, classes)
    return cell


def _masks(bits: np.ndarray, label: np.ndarray, classes: int) -> list[str]:
    return [np.packbits(bits[label == code]).tobytes().hex() for code in range(classes)]


def by_subject(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.subject].append(cell)
    return dict(groups)


def outline(cells: Sequence[Cell]) -> list[tuple[tuple[str, str, str], list[int]]]:
    """What models that were tested on the same windows have in common."""
    return [(cell.place, cell.windows) for cell in cells]


def sum_over_seeds(cells_by_seed: Sequence[Sequence[Cell]]) -> list[Cell]:
    """Each cell's `windows` and `correct`, summed over the seeds that tested it."""
    repeats = defaultdict(list)
    for cells in cells_by_seed:
        for cell in cells:
            repeats[cell.place].append(cell)
    return [
        Cell(
            subject=subject,
            session=session,
            context=context,
            windows=np.sum([cell.windows for cell in cells], axis=0).tolist(),
            correct=np.sum([cell.correct for cell in cells], axis=0).tolist(),
        )
        for (subject, session, context), cells in repeats.items()
    ]


def _recall_totals(cells: Sequence[Cell]) -> np.ndarray:
    """(2, classes): each class's recalls summed over cells, and the number of cells that hold it."""
    windows = np.array([cell.windows for cell in cells])
    correct = np.array([cell.correct for cell in cells])
    recall = correct / np.maximum(windows, 1)
    return np.array([recall.sum(axis=0), (windows > 0).sum(axis=0)])


def cell_mean(cells: Sequence[Cell]) -> float:
    """The usual score. Averaging over cells first keeps a guesser at chance if a subject lacks a class."""
    recall_sums, holders = _recall_totals(cells)
    return mean_recall(recall_sums, holders)


def subject_scores(cells: Sequence[Cell]) -> dict[str, float]:
    return {subject: cell_mean(its_cells) for subject, its_cells in by_subject(cells).items()}


def without_each_subject(cells: Sequence[Cell]) -> np.ndarray:
    """(S,) scores, each with one subject left out; empty for a single subject."""
    totals = np.array([_recall_totals(its_cells) for its_cells in by_subject(cells).values()])
    if len(totals) < 2:
        return np.empty(0)
    of_the_others = totals.sum(axis=0) - totals
    return np.array([mean_recall(recall_sums, holders) for recall_sums, holders in of_the_others])


def chance_level(cells: Sequence[Cell]) -> float:
    occurs = np.any([cell.windows for cell in cells], axis=0)
    return 1 / int(occurs.sum())


def effective_windows(cells: Sequence[Cell]) -> float:
    """How many windows of equal weight would give as steady a score as these do. Rare classes lower it."""
    windows = np.array([cell.windows for cell in cells])
    cell, code = np.nonzero(windows)
    holders = np.count_nonzero(windows, axis=0)
    weight_of_recall = chance_level(cells) / holders[code]
    return float(1 / np.sum(weight_of_recall**2 / windows[cell, code]))


def binomial_error(share: float, windows: float) -> float:
    """Standard error of a share of independent windows.

    Two hits and two misses are added, after Agresti and Coull, so that a share of 0 or 1 has an error too.
    A count is whole, so half a window is added as well, as a correction for continuity.
    """
    adjusted = (share * windows + 2) / (windows + 4)
    return float(np.sqrt(adjusted * (1 - adjusted) / windows) + 0.5 / windows)


def counting_error(cells: Sequence[Cell]) -> float:
    """Standard error of the usual score if subjects were all alike, and windows independent."""
    return binomial_error(cell_mean(cells), effective_windows(cells))
