"""Subjects who score as if their labels were swapped."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from bench.stats.cells import Cell, binomial_error, by_subject, cell_mean, chance_level, effective_windows
from bench.stats.intervals import ALPHA

_OUTLYING = 3.0  # standard deviations below the other subjects
_DECODED = 1.28  # standard errors above chance, which luck gives one time in ten
_MAD_TO_SD = 1.4826  # for normally distributed scores


def reversed_subjects(cells: Mapping[str, Sequence[Cell]]) -> dict[str, list[str]]:
    """Each such subject, with the models that show it. `cells` is by model, all on the same windows.

    Swapped labels turn a decoder that works on the other subjects into its mirror image, and let none score
    above chance. A low score alone is no sign: real people differ widely, and so do decoders on one person.
    """
    any_cells = next(iter(cells.values()))
    chance = chance_level(any_cells)
    complete = {name: its for name, its in by_subject(any_cells).items() if chance_level(its) == chance}
    subjects = list(complete)
    if len(subjects) < 2:
        return {}
    errors = np.array([binomial_error(chance, effective_windows(its)) for its in complete.values()])
    leads = {model: _leads(its_cells, subjects, chance) for model, its_cells in cells.items()}
    too_low_for_luck = ndtri(ALPHA / (len(subjects) * len(cells)))  # standard errors, over all these tests

    found = {}
    for index, subject in enumerate(subjects):
        error = errors[index]
        if any(lead[index] > _DECODED * error for lead in leads.values()):
            continue
        models = [
            model
            for model, lead in leads.items()
            if lead[index] < too_low_for_luck * error and _stands_out(index, lead, errors)
        ]
        if models:
            found[subject] = models
    return found


def _leads(cells: Sequence[Cell], subjects: Sequence[str], chance: float) -> np.ndarray:
    """(S,) balanced accuracy less chance."""
    grouped = by_subject(cells)
    return np.array([cell_mean(grouped[subject]) - chance for subject in subjects])


def _stands_out(index: int, leads: np.ndarray, errors: np.ndarray) -> bool:
    """Whether a model works on the other subjects, and this one lies far below them.

    Medians keep one swapped subject from hiding another.
    """
    others = np.delete(leads, index)
    usual = np.median(others)
    if usual <= np.median(np.delete(errors, index)):
        return False
    spread = max(_MAD_TO_SD * np.median(np.abs(others - usual)), errors[index])
    return bool(usual - leads[index] > _OUTLYING * spread)
