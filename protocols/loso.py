"""Leave one subject out."""

import numpy as np

from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, Protocol, fold_with_validation, require_subjects, rows_of


def leave_one_subject_out(metadata: Metadata, seed: int) -> list[Fold]:
    """Leave one subject out, with default parameters."""
    require_subjects(metadata, 2, "loso")
    return [
        fold_with_validation(
            metadata, name, np.flatnonzero(metadata.subject != name), rows_of(metadata, name), seed
        )
        for name in metadata.subjects
    ]


PROTOCOL = Protocol(leave_one_subject_out, separates="subject")
