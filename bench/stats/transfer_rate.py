"""The information transfer rate of a speller or any other BCI that selects one of several targets."""

from collections.abc import Sequence
from math import log2
from statistics import fmean

from pydantic import BaseModel

from bench.stats.cells import Cell, by_subject, cell_mean, chance_level


class TransferRate(BaseModel):
    bits_per_minute: float  # the mean over subjects
    seconds_per_selection: float  # assumed
    subjects: dict[str, float]


def bits_per_selection(accuracy: float, classes: int) -> float:
    """Wolpaw's formula: targets are equally likely, and errors spread evenly. It is 0 at or below chance."""
    if accuracy <= 1 / classes:
        return 0.0
    bits = log2(classes) + accuracy * log2(accuracy)
    if accuracy < 1:
        bits += (1 - accuracy) * log2((1 - accuracy) / (classes - 1))
    return bits


def transfer_rate(cells: Sequence[Cell], seconds_per_selection: float) -> TransferRate:
    """From each subject's balanced accuracy, which is the accuracy for equally likely targets."""
    selections_per_minute = 60 / seconds_per_selection
    subjects = {}
    for subject, its_cells in by_subject(cells).items():
        classes = round(1 / chance_level(its_cells))
        subjects[subject] = bits_per_selection(cell_mean(its_cells), classes) * selections_per_minute
    return TransferRate(
        bits_per_minute=fmean(subjects.values()),
        seconds_per_selection=seconds_per_selection,
        subjects=subjects,
    )
