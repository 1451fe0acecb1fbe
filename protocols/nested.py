"""Leave one subject out, with parameters chosen among the other subjects."""

from dataclasses import replace

import numpy as np

from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, Protocol, require_subjects, rows_of, subjects_of
from bench.protocols.loso import leave_one_subject_out

INNER_FOLDS = 3


def nested(metadata: Metadata, seed: int) -> list[Fold]:
    """Leave one subject out, choosing parameters in three inner folds grouped by subject."""
    require_subjects(metadata, 3, "nested")
    folds = leave_one_subject_out(metadata, seed)
    return [replace(fold, selection=_inner_folds(metadata, fold.development)) for fold in folds]


def _inner_folds(metadata: Metadata, rows: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], ...]:
    subjects = subjects_of(metadata, rows)
    groups = [
        rows_of(metadata, subjects[first::INNER_FOLDS]) for first in range(min(INNER_FOLDS, len(subjects)))
    ]
    return tuple((np.setdiff1d(rows, group), np.intersect1d(rows, group)) for group in groups)


PROTOCOL = Protocol(nested, separates="subject")
