"""Which windows belong to one trial, as far as their onsets and labels show.

Windows that slide within a trial overlap and share its label, and must count once. But in a rapid series,
such as a P300 speller's, the windows of separate trials overlap too. Merging those that happen to share a
label would leave the labels strictly alternating, whatever their real order.
"""

import numpy as np

from bench.data.metadata import Metadata

# Where fewer of the label changes fall between overlapping windows, merging cannot raise a false alarm.
_LEAST_OVERLAPPING_CHANGES = 0.1
# Chains this far from the shortest are taken for single trials: the very shortest may have lost windows.
_SINGLE_TRIAL_QUANTILE = 0.2
_LONGEST_TRIAL = 30.0  # seconds from its first window to its last; a longer stretch of one class is a block
_ROUNDING = 1e-3  # seconds, of onsets


def first_rows_of_trials(metadata: Metadata) -> np.ndarray:
    """One row per trial, in time order."""
    rows = metadata.in_time_order(np.arange(len(metadata)))
    return rows[_trial_starts(metadata, rows, metadata.reach)]


def trial_numbers(metadata: Metadata, rows: np.ndarray) -> np.ndarray:
    """0, 1, ... for one subject's rows, which are in time order. These are the trials that a budget counts.

    Windows that lie end to end between two pauses are one trial too. A block of one class has no trials of
    its own, so each window's length of it counts as one.
    """
    reach = metadata.duration + _ROUNDING
    if _classes_adjoin(metadata, rows, reach):
        reach = metadata.reach
    starts = _trial_starts(metadata, rows, reach)
    trial = np.cumsum(starts) - 1

    since_start = metadata.onset[rows] - metadata.onset[rows[starts]][trial]
    is_last = np.append(starts[1:], True)
    label = metadata.label[rows[starts]]
    is_block = (since_start[is_last] > _LONGEST_TRIAL) | (np.bincount(label)[label] == 1)
    window_lengths = (since_start + _ROUNDING) // metadata.duration
    starts |= is_block[trial] & (np.diff(window_lengths, prepend=0) > 0)
    return np.cumsum(starts) - 1


def _neighbours(metadata: Metadata, rows: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """For each row but the first: is it within `reach` seconds of the one before, and of another class?"""
    same_recording = np.diff(metadata.recording[rows]) == 0
    near = same_recording & (np.diff(metadata.onset[rows]) < reach)
    changing = same_recording & (np.diff(metadata.label[rows]) != 0)
    return near, changing


def _classes_adjoin(metadata: Metadata, rows: np.ndarray, reach: float) -> bool:
    """Whether windows of different classes come so near each other that nearness cannot mark a trial."""
    near, changing = _neighbours(metadata, rows, reach)
    return bool((changing & near).sum() > _LEAST_OVERLAPPING_CHANGES * changing.sum())


def _trial_starts(metadata: Metadata, rows: np.ndarray, reach: float) -> np.ndarray:
    """Mask of the rows that begin a trial."""
    near, changing = _neighbours(metadata, rows, reach)
    # A chain is a series of near windows with one label.
    starts_chain = np.concatenate([[True], changing | ~near])
    if not _classes_adjoin(metadata, rows, reach):
        return starts_chain
    return _starts_trial(np.cumsum(starts_chain) - 1)


def _starts_trial(chain: np.ndarray) -> np.ndarray:
    """Mask of the windows that begin a trial, where a chain may hold several trials of the same class."""
    lengths = np.bincount(chain)
    windows_per_trial = np.quantile(lengths, _SINGLE_TRIAL_QUANTILE, method="lower")
    trials = np.maximum(np.round(lengths / windows_per_trial), 1).astype(np.int64)
    place = np.arange(len(chain)) - np.searchsorted(chain, chain)
    trial_in_chain = place * trials[chain] // lengths[chain]
    return (place == 0) | (np.diff(trial_in_chain, prepend=0) > 0)
