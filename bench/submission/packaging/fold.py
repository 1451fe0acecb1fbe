"""Which windows a packaged decoder is trained on."""

from collections.abc import Mapping, Sequence

import numpy as np

from bench.core.errors import InputError, unknown_name
from bench.core.text import abridged
from bench.data.metadata import Metadata, natural_sorted
from bench.data.windows import Windows
from bench.engine.screen.purge import screen
from bench.protocols.folds import Fold, fold_with_validation, rows_of, union
from bench.protocols.organiser import organiser
from bench.results.finding import Finding


def training_fold(windows: Windows, holdout: str | Sequence[str], seed: int) -> tuple[Fold, list[Finding]]:
    """A fold that tests the `holdout` subjects and sessions, and whatever the source marks as test.

    No copy of a test window is left among its other rows.
    """
    metadata = windows.metadata
    fold = _fold_testing(metadata, _named_parts(metadata, holdout), seed)
    findings: list[Finding] = []
    if len(fold.test):
        [fold], findings = screen(windows, [fold])
    _require_every_class(metadata, fold)
    return fold, [*_held_sessions_findings(metadata, fold), *findings]


def _held_sessions_findings(metadata: Metadata, fold: Fold) -> list[Finding]:
    """The sessions that are left out of people who are trained on."""
    subject_is_trained_on = np.isin(metadata.subject[fold.test], metadata.subject[fold.development])
    session_is_trained_on = np.isin(metadata.stream[fold.test], metadata.stream[fold.development])
    rows = fold.test[subject_is_trained_on & ~session_is_trained_on]
    if len(rows) == 0:
        return []
    ids = dict.fromkeys(zip(metadata.subject[rows], metadata.session[rows], strict=True))
    sessions = [f"session {session} of subject {subject}" for subject, session in ids]
    return [Finding("held-out-sessions", "note", f"It was trained without {abridged(sessions)}.")]


def _named_parts(metadata: Metadata, holdout: str | Sequence[str]) -> dict[str, np.ndarray]:
    """The rows of each subject, and of each SUBJECT/SESSION, under the name that a protocol's fold has."""
    given = holdout.split(",") if isinstance(holdout, str) else holdout
    names = [str(entry).strip() for entry in given]
    return dict(_part(metadata, name) for name in names if name)


def _part(metadata: Metadata, name: str) -> tuple[str, np.ndarray]:
    subjects = metadata.subjects
    has_only_sessions = len(subjects) == 1 and metadata.has_several_sessions
    if has_only_sessions:
        subject = subjects[0]
        session = name.removeprefix(f"{subject}/")
    elif name in subjects:
        return name, rows_of(metadata, name)
    else:
        subject, _, session = name.partition("/")
    if subject not in subjects:
        raise unknown_name("subject", subject, subjects)
    rows = rows_of(metadata, subject)
    if session not in metadata.session[rows]:
        raise unknown_name("session", session, natural_sorted(metadata.session[rows]))
    return f"{subject}/{session}", rows[metadata.session[rows] == session]


def _fold_testing(metadata: Metadata, holdout: Mapping[str, np.ndarray], seed: int) -> Fold:
    """The fold of a protocol that tests these rows, if there is one, so that the ZIP holds the very model
    that `bench run` scores."""
    marked_as_test = np.flatnonzero(metadata.split == "test")
    test = union(marked_as_test, *holdout.values())
    if len(test) == len(metadata):
        raise InputError("No window is left to train on. Hold fewer out.")

    # Without a split, `organiser` draws its test subjects, and needs two others to train and validate on.
    may_be_drawn = not any(metadata.split) and len(holdout) > 1 and len(metadata.subjects) > 2
    if len(marked_as_test) or may_be_drawn:
        [fold] = organiser(metadata, seed)
        if np.array_equal(fold.test, test):
            return fold

    name = "+".join(sorted(holdout))  # for a single one, that of its fold in a run, which seeds it
    development = np.setdiff1d(np.arange(len(metadata)), test)
    return fold_with_validation(metadata, name, development, test, seed)


def _require_every_class(metadata: Metadata, fold: Fold) -> None:
    trained_on = set(metadata.label[fold.train].tolist())
    for code, name in enumerate(metadata.classes):
        if code not in trained_on:
            raise InputError(f"No window of class {name!r} is left to train on. Hold fewer out.")
