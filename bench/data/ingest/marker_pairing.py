"""EEG and fNIRS of one run start at different moments, so their markers say which times belong together."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bench.core.errors import InputError

TOLERANCE = 0.3  # seconds: a few fNIRS samples, and far less than the time between trials
_LEADING = 12  # markers at the start of each list among which one true pair is sought


def pair(
    eeg: np.ndarray, eeg_names: Sequence[str], fnirs: np.ndarray, fnirs_names: Sequence[str]
) -> np.ndarray:
    """For each EEG marker, the index of its fNIRS marker, or -1. Times are sorted, on each device's clock."""
    names, others = np.array(eeg_names, str), np.array(fnirs_names, str)
    if len(eeg) == len(fnirs) and _in_step(eeg, names, fnirs, others):
        return np.arange(len(eeg))
    # A marker is missing, or the devices use their own codes: find the offset that pairs the most.
    comparable = bool(set(names) & set(others))
    offsets = np.unique((fnirs[:_LEADING, None] - eeg[:_LEADING]).round(2))
    pairings = [_at_offset(eeg, fnirs, offset) for offset in offsets]
    scores = np.array([np.sum((p >= 0) & ((others[p] == names) | (not comparable))) for p in pairings])
    if not len(scores) or scores.max() < max(2, min(len(eeg), len(fnirs)) / 2):
        raise InputError(
            f"its {len(eeg)} EEG and {len(fnirs)} fNIRS markers do not line up at any offset. "
            "Check that both files are of one run, and map each device's codes to classes with --events."
        )
    if np.ptp(offsets[scores == scores.max()]) > 2 * TOLERANCE:
        raise InputError(
            f"its {len(eeg)} EEG and {len(fnirs)} fNIRS markers line up equally well at several offsets. "
            "Map each device's codes to classes with --events, or restore the missing markers."
        )
    return pairings[int(scores.argmax())]


def _in_step(eeg: np.ndarray, names: np.ndarray, fnirs: np.ndarray, others: np.ndarray) -> bool:
    """Whether the k-th markers belong together: the offset holds or jumps for good, and the classes agree."""
    offset = fnirs - eeg
    stretches = np.split(offset, np.flatnonzero(np.abs(np.diff(offset)) > TOLERANCE) + 1)
    # An offset that is brief, or that comes back, means that each device lost another marker.
    if len(stretches) > 1 and (
        min(map(len, stretches)) < 3
        or any(abs(earlier[-1] - later[0]) <= TOLERANCE for earlier, later in combinations(stretches, 2))
    ):
        return False
    if set(names) & set(others):
        return bool((names == others).all())
    return len(set(zip(names, others, strict=True))) == len(set(others))


def _at_offset(eeg: np.ndarray, fnirs: np.ndarray, offset: float) -> np.ndarray:
    """Pair each EEG marker with the nearest fNIRS marker. The offset follows the clocks' slow drift."""
    partners = np.full(len(eeg), -1)
    midpoints = (fnirs[1:] + fnirs[:-1]) / 2
    for index, time in enumerate(eeg):
        nearest = int(np.searchsorted(midpoints, time + offset))
        error = fnirs[nearest] - time - offset
        if abs(error) <= TOLERANCE:
            partners[index] = nearest
            offset += error / 4
    return partners
