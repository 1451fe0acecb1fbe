"""What a view is: a feature of one window, and the groups of its columns that each get a classifier."""

from dataclasses import dataclass

import numpy as np

from bench.models.base import Feature


@dataclass(frozen=True, eq=False)
class View:
    feature: Feature  # gives (B, D) float32 values, all zero for a window with no signal
    # One classifier for each: its column numbers, laid out as a matrix such as bands × channels.
    grids: list[np.ndarray]
    standardise: bool = False  # its columns share no natural scale


def column_grid(rows: int, channels: int) -> np.ndarray:
    """The column numbers of a feature that is a flattened (rows, channels) matrix."""
    return np.arange(rows * channels).reshape(rows, channels)


def zero_if_silent(x: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(B, ...) values as (B, D) float32, with zeros for each window of `x` that is all zero."""
    has_signal = x.reshape(len(x), -1).any(axis=1, keepdims=True)
    return np.where(has_signal, values.reshape(len(x), -1), 0).astype(np.float32)
