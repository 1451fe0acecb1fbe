"""Leave one subject out, with parameters chosen among the other subjects."""

from dataclasses import replace

from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, Protocol, require_subjects
from bench.protocols.loso import leave_one_subject_out
from bench.protocols.selection import inner_splits


def nested(metadata: Metadata, seed: int) -> list[Fold]:
    """Leave one subject out, choosing parameters in three inner folds grouped by subject."""
    require_subjects(metadata, 3, "nested")
    folds = leave_one_subject_out(metadata, seed)
    return [replace(fold, selection=inner_splits(metadata, fold.development)) for fold in folds]


PROTOCOL = Protocol(nested, separates="subject")
