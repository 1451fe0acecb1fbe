"""Which windows belong to one trial, as far as their onsets and labels show."""

import numpy as np

from bench.data.metadata import Metadata


def first_rows_of_trials(metadata: Metadata) -> np.ndarray:
    """One row per trial, in time order. A chain of overlapping windows with one label counts once."""
    rows = metadata.in_time_order(np.arange(len(metadata)))
    same_recording = np.diff(metadata.recording[rows]) == 0
    overlapping = same_recording & (np.diff(metadata.onset[rows]) < metadata.reach)
    same_label = np.diff(metadata.label[rows]) == 0
    starts = np.concatenate([[True], ~(overlapping & same_label)])
    return rows[starts]
