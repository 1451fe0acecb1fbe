"""Inner splits of a fold's training rows, on which to choose among the settings of a grid."""

import numpy as np

from bench.data.metadata import Metadata, natural_codes, split_by
from bench.protocols.folds import Split, contiguous_splits, difference

INNER_FOLDS = 3


def inner_splits(metadata: Metadata, rows: np.ndarray) -> tuple[Split, ...]:
    """By subject. The rows of one subject are split by session, and those of one session into blocks."""
    for unit in (natural_codes(metadata.subject[rows]), metadata.stream[rows]):
        units = split_by(rows, unit)
        if len(units) > 1:
            return _hold_out_in_turn(rows, units)
    return tuple(contiguous_splits(metadata, rows, INNER_FOLDS))


def _hold_out_in_turn(rows: np.ndarray, units: list[np.ndarray]) -> tuple[Split, ...]:
    splits = []
    for first in range(min(INNER_FOLDS, len(units))):
        held_out = np.sort(np.concatenate(units[first::INNER_FOLDS]))
        splits.append((difference(rows, held_out), held_out))
    return tuple(splits)
