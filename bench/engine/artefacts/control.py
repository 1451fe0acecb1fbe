"""What a control is, and the arithmetic that the controls share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bench.data.metadata import Metadata, split_by
from bench.data.windows import finite

_BLOCK_VALUES = 400_000  # of signal at a time, so that intermediates stay in the processor's cache
_MAPPED_WINDOWS = 3000  # show where on the scalp the classes differ about as well as any more would
# Among many channels a few are noisy, so this quantile stands in for the largest.
_NEARLY_LARGEST = 0.95
LEAST_POWER = 1e-20  # keeps the logarithm of a flat channel finite


class CannotTell(Exception):
    """The data do not allow a control. The message says why, in a sentence."""


@dataclass(frozen=True, eq=False)
class Control:
    """The features of one control, computed without labels."""

    signal: str  # what it reads, for the reader of a result
    rows: np.ndarray  # the windows that it has features of, in rising order
    features: np.ndarray  # (rows, D)
    # The brain's responses reach the forehead and the rim too. This gives a (D,) mask of the features whose
    # class difference lies on the scalp as the artefact's would. It reads all channels, hence only on demand.
    shaped_as_artefact: Callable[[], np.ndarray] | None = None


def in_blocks(
    read: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, reduce: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """`reduce` of the (rows, C, T) finite samples that `read` gives, with few of them in memory at a time."""
    step = max(1, _BLOCK_VALUES // read(rows[:1]).size)
    blocks = (rows[first : first + step] for first in range(0, len(rows), step))
    return np.concatenate([reduce(finite(read(block))) for block in blocks])


def tapered_power(data: np.ndarray) -> np.ndarray:
    """(n, C, F) power spectra of (n, C, T) windows."""
    centred = data - data.mean(axis=-1, keepdims=True)
    taper = np.hanning(data.shape[-1] + 2)[1:-1].astype(np.float32)
    return np.abs(np.fft.rfft(centred * taper)).astype(float) ** 2


def without_offsets(values: np.ndarray, metadata: Metadata, rows: np.ndarray) -> np.ndarray:
    """`values`, one per row, less their session's median, as a decoder that adapts to a session sees them.

    If some session holds a single class, its offset may be just what gives the class away, and stays.
    """
    sessions = split_by(np.arange(len(rows)), metadata.stream[rows])
    if any(np.ptp(metadata.label[rows[session]]) == 0 for session in sessions):
        sessions = [np.arange(len(rows))]
    centred = values.copy()
    for session in sessions:
        centred[session] -= np.median(values[session], axis=0)
    return centred


def mapped_rows(metadata: Metadata) -> np.ndarray:
    """The windows from which class differences are mapped: as many of each class, as far as there are."""
    random = np.random.default_rng(0)
    most = max(1, _MAPPED_WINDOWS // len(metadata.classes))
    by_class = split_by(np.arange(len(metadata)), metadata.label)
    return np.sort(np.concatenate([random.permutation(rows)[:most] for rows in by_class]))


def class_differences(values: np.ndarray, label: np.ndarray) -> np.ndarray:
    """(classes, ...) each class's mean of `values`, less the mean of those means."""
    means = np.array([values[label == code].mean(axis=0) for code in np.unique(label)])
    return means - means.mean(axis=0)


def nearly_largest(values: np.ndarray) -> float:
    return float(np.quantile(np.abs(values), _NEARLY_LARGEST))
