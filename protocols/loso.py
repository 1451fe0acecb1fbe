"""Leave one subject out."""

import numpy as np

from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, Protocol, fold_with_validation, require_subjects, rows_of


def leave_one_subject_out(metadata: Metadata, seed: int) -> list[Fold]:
    """Leave one subject out, with default parameters."""
    require_subjects(metadata, 2, "loso")
    folds = []
    for subject in metadata.subjects:
        others = np.flatnonzero(metadata.subject != subject)
        folds.append(fold_with_validation(metadata, subject, others, rows_of(metadata, subject), seed))
    return folds


PROTOCOL = Protocol(leave_one_subject_out, separates="subject")
