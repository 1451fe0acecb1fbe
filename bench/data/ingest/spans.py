"""Spans of a recording that no window may touch, as (n, 2) starts and ends in seconds."""

import re
from typing import Any

import numpy as np

from bench.data.ingest.mne_objects import loaded_samples
from bench.data.preprocessing.stream import hold_through_gaps

BRAINVISION_COMMENT = "Comment/"  # the type of marker under which MNE exports annotations
# MNE's BAD_blink and EDGE boundary, EEGLAB's boundary and BrainVision's New Segment.
_UNUSABLE = re.compile(r"(?i)bad($|[\W_])|edge($|[\W_])|boundary$|new segment")
_LEAST_SHARE_OF_SAMPLES = 0.5  # with less, a channel is empty, and its gaps are no reason to drop a window


def marks_unusable_signal(name: str) -> bool:
    """Whether an annotation marks a bad span or a break in the recording, and so is no event."""
    return bool(_UNUSABLE.match(name.removeprefix(BRAINVISION_COMMENT)))


def annotated_spans(raw: Any) -> dict[str, np.ndarray]:
    """The bad spans and the breaks, under the reason that a window is dropped for."""
    bad_spans, breaks = [], []
    annotations = raw.annotations
    starts = annotations.onset - raw.first_time
    durations = np.nan_to_num(annotations.duration)
    for start, duration, name in zip(starts, durations, annotations.description, strict=True):
        if not marks_unusable_signal(name):
            continue
        name = name.removeprefix(BRAINVISION_COMMENT).casefold()
        if name.startswith("bad") and "boundary" not in name:
            bad_spans.append((start, start + duration))
        else:
            # EEGLAB gives a boundary the duration of what was cut out, which is no longer in the file.
            breaks.append((start, start))
    return {
        "overlaps a span marked bad": np.reshape(bad_spans, (-1, 2)),
        "crosses a break in the recording": np.reshape(breaks, (-1, 2)),
    }


def empty_channels(signal: Any) -> list[str]:
    """The channels of a loaded signal that lack most of the samples which the others have."""
    samples = loaded_samples(signal)
    finite_counts = np.array([np.isfinite(samples[:, channel]).sum() for channel in range(samples.shape[1])])
    is_empty = finite_counts < _LEAST_SHARE_OF_SAMPLES * finite_counts.max()
    return [signal.ch_names[channel] for channel in np.flatnonzero(is_empty)]


def bridge_non_finite(signal: Any) -> np.ndarray:
    """Replace NaN and infinite samples, which filters would spread everywhere, and return where they were.

    Epochs are laid end to end for that.
    """
    samples = loaded_samples(signal)
    epoch_count, _, length = samples.shape
    in_gap = np.zeros((epoch_count, length), bool)
    has_gap = ~np.isfinite(samples.sum(axis=2))
    for epoch, channel in np.argwhere(has_gap):
        trace = samples[epoch, channel]
        in_gap[epoch] |= ~np.isfinite(trace)
        hold_through_gaps(trace)
    edges = np.flatnonzero(np.diff(in_gap.ravel(), prepend=False, append=False))
    return edges.reshape(-1, 2) / signal.info["sfreq"]
