"""Cross-validation inside each subject, in contiguous blocks."""

import numpy as np

from bench.data.metadata import Metadata, split_by
from bench.protocols.folds import Fold, Protocol, fold_with_validation, rows_of

BLOCKS = 5


def within_subject(metadata: Metadata, seed: int) -> list[Fold]:
    """Five contiguous blocks of each subject's windows, with no sample on both sides of a split."""
    folds = []
    for subject in metadata.subjects:
        rows = metadata.in_time_order(rows_of(metadata, subject))
        # Each class is cut on its own, so that a design in long blocks keeps every class in training.
        blocks = [np.array_split(own, BLOCKS) for own in split_by(rows, metadata.label[rows])]
        for number, parts in enumerate(zip(*blocks, strict=True), start=1):
            test = np.sort(np.concatenate(parts))
            if len(test):
                rest = np.sort(rows[~metadata.overlaps(rows, test)])
                folds.append(fold_with_validation(metadata, f"{subject}/{number}", rest, test, seed))
    return folds


PROTOCOL = Protocol(within_subject)
