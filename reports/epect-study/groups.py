"""A protocol that tests every subject once, as loso does, in five fits."""

import numpy as np

from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, fold_with_validation, rows_of

GROUPS = 5


def five_groups(metadata: Metadata, seed: int) -> list[Fold]:
    """Leave every fifth subject out in turn."""
    tests = [rows_of(metadata, metadata.subjects[first::GROUPS]) for first in range(GROUPS)]
    return [
        fold_with_validation(metadata, str(number), np.setdiff1d(np.arange(len(metadata)), test), test, seed)
        for number, test in enumerate(tests, 1)
    ]
