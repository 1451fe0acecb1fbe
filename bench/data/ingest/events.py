"""A recording's events: its annotations, its trigger pulses, or the events of its epochs."""

import re
from typing import Any

import numpy as np

from bench.data.ingest.mne_objects import is_epoched, kinds_of
from bench.data.ingest.spans import marks_unusable_signal
from bench.data.recordings import Marker

_REMARK = re.compile(r"(?i)comment/|syncstatus/|\s*$|recording (starts|ends)$")  # marks nothing
_BRAINVISION_CODE = re.compile(r"Stimulus/S\s*(\d+)")
_NEUROMAG_SUMS = ("STI 014", "STI101")  # channels that sum the single trigger lines
_BIOSEMI_TRIGGER_BITS = 0xFFFF  # the bits above them hold the device's status
_LEAST_SECONDS_BETWEEN_EPOCHS = 0.02


def markers_of(signal: Any) -> list[Marker]:
    """The events of an MNE Raw object in time order, or the event of each epoch."""
    return _epoch_markers(signal) if is_epoched(signal) else _raw_markers(signal)


def _raw_markers(raw: Any) -> list[Marker]:
    """Annotations and trigger pulses. A pulse at an annotation's time is that annotation's code."""
    rate = raw.info["sfreq"]
    pulses = _pulses(raw)
    markers = []
    annotated_samples = set()
    annotations = raw.annotations
    onsets = annotations.onset - raw.first_time
    for onset, duration, name in zip(onsets, annotations.duration, annotations.description, strict=True):
        if marks_unusable_signal(name) or _REMARK.match(name):
            continue
        sample = round(onset * rate)
        annotated_samples.add(sample)
        without_type = name.partition("/")[2]
        aliases = [without_type, pulses.get(sample, ""), *_BRAINVISION_CODE.findall(name)]
        markers.append(Marker(float(onset), str(name), float(duration), tuple(filter(None, aliases))))
    for sample, code in pulses.items():
        if sample not in annotated_samples:
            markers.append(Marker(sample / rate, code))
    return sorted(markers, key=lambda marker: marker.onset)


def _pulses(raw: Any) -> dict[int, str]:
    """Trigger codes by sample."""
    import mne

    lines = [name for name, kind in kinds_of(raw).items() if kind == "stim"]
    if not lines:
        return {}
    sums = [name for name in lines if name in _NEUROMAG_SUMS]
    channel = (sums or lines)[0]
    mask = _BIOSEMI_TRIGGER_BITS if channel.casefold() == "status" else None
    events = mne.find_events(raw, channel, shortest_event=1, mask=mask)
    return {int(sample - raw.first_samp): str(code) for sample, _, code in events}


def _epoch_markers(epochs: Any) -> list[Marker]:
    names = {code: name for name, code in epochs.event_id.items()}
    markers = []
    for onset, code in zip(_epoch_onsets(epochs), epochs.events[:, 2], strict=True):
        tags = names[code].split("/")  # MNE selects `visual/left` by either word
        markers.append(Marker(float(onset), names[code], aliases=(str(code), *tags)))
    return markers


def _epoch_onsets(epochs: Any) -> np.ndarray:
    """Seconds from the start of the recording to each epoch's event."""
    # Events count samples at the rate of the recording, which resampling the epochs leaves as it was.
    recording_rate = np.ravel(getattr(epochs, "_raw_sfreq", None) or epochs.info["sfreq"])[0]
    onsets = epochs.events[:, 0] / recording_rate
    if len(onsets) > 1 and np.median(np.abs(np.diff(onsets))) <= _LEAST_SECONDS_BETWEEN_EPOCHS:
        # These are not times but placeholders, as EpochsArray makes them: lay the epochs end to end.
        return np.arange(len(onsets)) * len(epochs.times) / epochs.info["sfreq"] - epochs.tmin
    return onsets
