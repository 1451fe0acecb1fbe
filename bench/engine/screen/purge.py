"""Keeping whatever repeats a fold's test signal out of its training. Labels play no part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.core.errors import InputError
from bench.data.metadata import Metadata
from bench.data.windows import Windows
from bench.engine.screen.copies import Copies, find_copies
from bench.engine.screen.findings import (
    confound_findings,
    duplicates_finding,
    overlap_finding,
    shared_units_finding,
)
from bench.protocols.folds import Fold, fitted_rows
from bench.results.finding import Finding


@dataclass(frozen=True, eq=False)
class Purge:
    """The purged folds, and the rows that at least one of them lost."""

    folds: list[Fold]
    overlapping: np.ndarray  # they share samples with a test window, by their onsets
    copied: np.ndarray  # they repeat a test window's signal, though their onsets do not say so
    copies: Copies


def screen(
    windows: Windows, folds: Sequence[Fold], separates: str = "sample", jobs: int | None = None
) -> tuple[list[Fold], list[Finding]]:
    """The folds without copies of their test windows in training, and findings to show beside the score.

    `separates` is the protocol's promise. Once cached, this needs nothing beyond NumPy.
    """
    purged = purge(windows, folds, jobs)
    findings = [
        duplicates_finding(windows.metadata, purged.copies, purged.copied),
        overlap_finding(purged.overlapping),
        shared_units_finding(windows.metadata, folds, separates),
        *confound_findings(windows),
    ]
    return purged.folds, [finding for finding in findings if finding is not None]


def purge(windows: Windows, folds: Sequence[Fold], jobs: int | None = None) -> Purge:
    """The test windows stay. Raises InputError if a fold has nothing left to train on."""
    copies = find_copies(windows, jobs)
    purged = []
    ever_overlapping = np.zeros(len(windows), bool)
    ever_copied = np.zeros(len(windows), bool)
    for fold in folds:
        overlapping, copied = _contaminated(windows.metadata, copies, fold)
        ever_overlapping[overlapping] = True
        ever_copied[copied] = True
        purged.append(_without(fold, np.concatenate([overlapping, copied])))
    return Purge(purged, np.flatnonzero(ever_overlapping), np.flatnonzero(ever_copied), copies)


def _contaminated(metadata: Metadata, copies: Copies, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    """A fold's fitted rows that overlap its test windows in time, and the others that repeat their signal."""
    rows = fitted_rows(fold)
    overlapping = metadata.overlaps(rows, fold.test)
    copied = copies.of(rows, fold.test)
    copied |= metadata.overlaps(rows, rows[copied])  # a copy's neighbours hold parts of it
    return rows[overlapping], rows[copied & ~overlapping]


def _without(fold: Fold, rows: np.ndarray) -> Fold:
    if not len(rows):
        return fold
    purged = fold.without(rows)
    if len(fold.train) and not len(purged.train):
        raise InputError(
            f"Every training window of fold {fold.name} repeats the signal of a test window. "
            "Run `bench leakage` to see which recordings are copies, and remove them."
        )
    return purged
