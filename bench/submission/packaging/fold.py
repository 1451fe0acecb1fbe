"""Which windows a packaged decoder is trained on."""

from collections.abc import Sequence

import numpy as np

from bench.core.errors import InputError, unknown_name
from bench.data.metadata import Metadata
from bench.data.windows import Windows
from bench.engine.screen.purge import screen
from bench.protocols.folds import Fold, fold_with_validation, rows_of
from bench.protocols.organiser import organiser
from bench.results.finding import Finding


def training_fold(windows: Windows, holdout: str | Sequence[str], seed: int) -> tuple[Fold, list[Finding]]:
    """A fold that tests the `holdout` subjects, and whatever the source marks as test.

    No copy of a test window is left among its other rows.
    """
    metadata = windows.metadata
    fold = _fold_testing(metadata, _named_subjects(metadata, holdout), seed)
    findings: list[Finding] = []
    if len(fold.test):
        [fold], findings = screen(windows, [fold])
    _require_every_class(metadata, fold)
    return fold, findings


def _named_subjects(metadata: Metadata, holdout: str | Sequence[str]) -> list[str]:
    given = holdout.split(",") if isinstance(holdout, str) else holdout
    subjects = []
    for entry in given:
        name = str(entry).strip()
        if not name or name in subjects:
            continue
        if name not in metadata.subjects:
            raise unknown_name("subject", name, metadata.subjects)
        subjects.append(name)
    return subjects


def _fold_testing(metadata: Metadata, holdout: list[str], seed: int) -> Fold:
    """The fold of `organiser` or `loso` that tests these subjects, if there is one, so that the ZIP holds
    the very model that `bench run` scores."""
    marked_as_test = np.flatnonzero(metadata.split == "test")
    test = np.union1d(rows_of(metadata, holdout), marked_as_test)
    if len(test) == len(metadata):
        raise InputError("No window is left to train on. Hold fewer subjects out.")

    # Without a split, `organiser` draws its test subjects, and needs two others to train and validate on.
    may_be_drawn = not any(metadata.split) and len(holdout) > 1 and len(metadata.subjects) > 2
    if len(marked_as_test) or may_be_drawn:
        [fold] = organiser(metadata, seed)
        if np.array_equal(fold.test, test):
            return fold

    name = "+".join(sorted(holdout))  # for one subject, that of its `loso` fold, whose seed follows from it
    development = np.setdiff1d(np.arange(len(metadata)), test)
    return fold_with_validation(metadata, name, development, test, seed)


def _require_every_class(metadata: Metadata, fold: Fold) -> None:
    trained_on = set(metadata.label[fold.train].tolist())
    for code, name in enumerate(metadata.classes):
        if code not in trained_on:
            raise InputError(f"No window of class {name!r} is left to train on. Hold fewer out.")
