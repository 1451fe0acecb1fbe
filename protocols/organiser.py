"""One fixed split into training, validation and test subjects."""

import math

import numpy as np

from bench.core.errors import InputError
from bench.data.metadata import SPLITS, Metadata
from bench.protocols.folds import Fold, Protocol, fold_with_validation, require_subjects, rows_of

SPLIT_SEED = 33  # the competition's; the run's seed has no effect on the split
_TEST_SHARE = 0.2
_VALIDATION_SHARE_OF_REST = 0.25


def _hold_out(subjects: list[str], share: float) -> tuple[list[str], list[str]]:
    """(kept, held out), in the order that scikit-learn's `train_test_split` returns them."""
    shuffled = [subjects[index] for index in np.random.RandomState(SPLIT_SEED).permutation(len(subjects))]
    held = math.ceil(share * len(subjects))
    return shuffled[held:], shuffled[:held]


def split_subjects(subjects: list[str]) -> tuple[list[str], list[str], list[str]]:
    """The competition's 60/20/20 split into training, validation and test subjects."""
    rest, test = _hold_out(subjects, _TEST_SHARE)
    train, validation = _hold_out(rest, _VALIDATION_SHARE_OF_REST)
    return train, validation, test


def organiser(metadata: Metadata, seed: int) -> list[Fold]:
    """The source's own split, else the competition's 60/20/20 by subject; selects on validation."""
    if (metadata.split != "").any():
        train, validation, test = (np.flatnonzero(metadata.split == name) for name in SPLITS)
        if not (len(train) and len(test)):
            raise InputError(
                "The source's `split` needs both train and test windows. Mend it or leave it out."
            )
    else:
        require_subjects(metadata, 3, "organiser")
        train, validation, test = (rows_of(metadata, names) for names in split_subjects(metadata.subjects))
    if len(validation) == 0:
        return [fold_with_validation(metadata, "test", train, test, seed)]
    return [
        Fold(name="test", train=train, validation=validation, test=test, selection=((train, validation),))
    ]


PROTOCOL = Protocol(organiser, separates="subject")
