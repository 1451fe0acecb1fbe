"""With a single test subject, that person's runs, or else blocks of their windows, are the units."""

from dataclasses import replace
from typing import Literal

import numpy as np

from bench.data.metadata import natural_codes, split_by
from bench.stats.cells import Cell, count_cells
from bench.stats.predictions import Predictions

Unit = Literal["subjects", "runs", "blocks"]
_FEWEST_UNITS = 3  # with two, Student's t is 12.7, and the interval says nothing
_BLOCKS = 5  # few and long, so that slow drift lies within blocks more than it links them


def person_blocks(predictions: Predictions) -> tuple[Unit, list[Cell]]:
    """A cell for each of one person's units, whose number stands in its `subject`.

    There are none for several subjects, or if some class has too few windows.
    """
    if len(np.unique(predictions.subject)) > 1:
        return "subjects", []
    recording = natural_codes(predictions.session, predictions.run)
    unit: Unit = "runs"
    number = _runs_with_every_class(recording, predictions.label)
    if number.max() + 1 < _FEWEST_UNITS:
        unit = "blocks"
        number = _stretches_of_each_class(recording, predictions.label)
    if number.max() + 1 < _FEWEST_UNITS:
        return "subjects", []
    blank = np.full(len(number), "")
    as_subjects = replace(predictions, subject=(number + 1).astype(str), session=blank, context=blank)
    return unit, count_cells(as_subjects)


def _runs_with_every_class(recording: np.ndarray, label: np.ndarray) -> np.ndarray:
    """(N,) unit numbers. A run that lacks a class is joined by the next, and any at the end join the last."""
    classes = set(label.tolist())
    number = np.empty(len(label), dtype=np.int64)
    complete = 0
    seen: set[int] = set()
    for rows in split_by(np.arange(len(label)), recording):
        number[rows] = complete
        seen.update(label[rows].tolist())
        if seen == classes:
            complete += 1
            seen = set()
    return np.minimum(number, complete - 1)


def _stretches_of_each_class(recording: np.ndarray, label: np.ndarray) -> np.ndarray:
    """(N,) unit numbers: the first block holds the earliest windows of each class, and so on."""
    in_order = np.argsort(recording, kind="stable")
    by_class = split_by(in_order, label[in_order])
    blocks = min(_BLOCKS, *map(len, by_class))
    number = np.empty(len(label), dtype=np.int64)
    for rows in by_class:
        number[rows] = np.arange(len(rows)) * blocks // len(rows)
    return number
