"""Cross-validation inside each subject, or each session, in contiguous blocks."""

from collections.abc import Iterator

import numpy as np

from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, Protocol, contiguous_splits, fold_with_validation, rows_of

BLOCKS = 5


def within_subject(metadata: Metadata, seed: int) -> list[Fold]:
    """Five contiguous blocks of each subject's windows, with no sample on both sides of a split."""
    folds: list[Fold] = []
    for subject in metadata.subjects:
        folds += _block_folds(metadata, subject, rows_of(metadata, subject), seed)
    return folds


def within_session(metadata: Metadata, seed: int) -> list[Fold]:
    """Five contiguous blocks of each session's windows, with no sample on both sides of a split."""
    folds: list[Fold] = []
    for rows in metadata.streams(np.arange(len(metadata))):
        subject, session = metadata.subject[rows[0]], metadata.session[rows[0]]
        folds += _block_folds(metadata, f"{subject}/{session}" if session else subject, rows, seed)
    return folds


def _block_folds(metadata: Metadata, name: str, rows: np.ndarray, seed: int) -> Iterator[Fold]:
    for number, (rest, test) in enumerate(contiguous_splits(metadata, rows, BLOCKS), start=1):
        yield fold_with_validation(metadata, f"{name}/{number}", rest, test, seed)


WITHIN_SUBJECT = Protocol(within_subject, within_subjects=True)
WITHIN_SESSION = Protocol(within_session, within_subjects=True)
