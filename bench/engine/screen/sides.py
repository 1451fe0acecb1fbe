"""Who is on which side of a split."""

from collections.abc import Sequence

import numpy as np

from bench.core.text import abridged
from bench.data.metadata import Metadata, natural_sorted
from bench.protocols.folds import Fold, fitted_rows, subjects_of

_MOST_NAMED = 8


def on_both_sides(metadata: Metadata, folds: Sequence[Fold], unit: str) -> list[str]:
    """The subjects, or the sessions as subject/session, that some fold both trains and tests on."""
    names = metadata.subject
    if unit == "session":
        names = names + "/" + metadata.session
    distinct, codes = np.unique(names, return_inverse=True)
    shared = np.zeros(len(distinct), bool)
    for fold in folds:
        fitted = np.bincount(codes[fitted_rows(fold)], minlength=len(distinct)) > 0
        tested = np.bincount(codes[fold.test], minlength=len(distinct)) > 0
        shared |= fitted & tested
    return natural_sorted(distinct[shared])


def subjects_phrase(metadata: Metadata, rows: np.ndarray) -> str:
    """Whose these windows are, as in "subjects S01, S02"."""
    subjects = subjects_of(metadata, rows)
    noun = "subjects" if len(subjects) > 1 else "subject"
    return f"{noun} {abridged(subjects, _MOST_NAMED)}"
