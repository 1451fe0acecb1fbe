"""Which windows belong to one trial, as far as their onsets and labels show.

Windows that slide within a trial overlap and share its label, and must count once. But in a rapid series,
such as a P300 speller's, the windows of separate trials overlap too. Merging those that happen to share a
label would leave the labels strictly alternating, whatever their real order.
"""

import numpy as np

from bench.data.metadata import Metadata
from bench.engine.screen.ranks import ranks_among_equals

# Where fewer of the label changes fall between overlapping windows, merging cannot raise a false alarm.
_LEAST_OVERLAPPING_CHANGES = 0.1
# Chains this far from the shortest are taken for single trials: the very shortest may have lost windows.
_SINGLE_TRIAL_QUANTILE = 0.2


def first_rows_of_trials(metadata: Metadata) -> np.ndarray:
    """One row per trial, in time order."""
    rows = metadata.in_time_order(np.arange(len(metadata)))
    same_recording = np.diff(metadata.recording[rows]) == 0
    overlapping = same_recording & (np.diff(metadata.onset[rows]) < metadata.reach)
    changing = same_recording & (np.diff(metadata.label[rows]) != 0)
    # A chain is a series of overlapping windows with one label.
    starts_chain = np.concatenate([[True], changing | ~overlapping])
    trials_overlap = (changing & overlapping).sum() > _LEAST_OVERLAPPING_CHANGES * changing.sum()
    if not trials_overlap:
        return rows[starts_chain]
    return rows[_starts_trial(np.cumsum(starts_chain) - 1)]


def _starts_trial(chain: np.ndarray) -> np.ndarray:
    """Mask of the windows that begin a trial, where a chain may hold several trials of the same class."""
    lengths = np.bincount(chain)
    windows_per_trial = np.quantile(lengths, _SINGLE_TRIAL_QUANTILE, method="lower")
    trials = np.maximum(np.round(lengths / windows_per_trial), 1).astype(np.int64)
    place = ranks_among_equals(chain)
    trial_in_chain = place * trials[chain] // lengths[chain]
    return (place == 0) | (np.diff(trial_in_chain, prepend=0) > 0)
