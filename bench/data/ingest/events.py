"""A recording's events: its annotations, the codes on its trigger lines, or the events of its epochs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bench.data.ingest.channels import kind_of
from bench.data.ingest.mne_objects import is_epoched, kinds_of
from bench.data.ingest.spans import BRAINVISION_COMMENT, marks_unusable_signal
from bench.data.ingest.triggers import began_before_the_recording, decode
from bench.data.ingest.units import MICRO
from bench.data.recordings import Marker
from bench.data.windows import finite

# What recorders write about themselves. It marks nothing.
_RECORDER_MESSAGE = re.compile(
    r"(?i)syncstatus/|(comment/)?\s*$|recording (starts|ends)$"
    r"|comment/.*(acticap|controlbox|impedance|buffer overflow)"
)
_BRAINVISION_CODE = re.compile(r"Stimulus/S\s*(\d+)")
_NEUROMAG_SUMS = ("STI101", "STI 014")  # channels that sum the single trigger lines
_BIOSEMI_TRIGGER_BITS = 0xFFFF  # the bits above them hold the device's status
_LARGEST_CODE_READ_AS_VOLTS = 0.1  # codes that a header declares as µV arrive a million times too small
_LEAST_SECONDS_BETWEEN_EPOCHS = 0.02


@dataclass(frozen=True)
class Events:
    markers: list[Marker]  # in time order
    lost: list[tuple[str, str]] = field(default_factory=list)  # as in `Track`


def events_of(signal: Any) -> Events:
    """The events of an MNE Raw object, or the event of each epoch."""
    if is_epoched(signal):
        return Events(_epoch_markers(signal))
    triggers = _trigger_events(signal)
    markers = _combined(annotation_markers(signal), triggers.markers, signal.info["sfreq"])
    return Events(markers, triggers.lost)


def annotation_markers(raw: Any) -> list[Marker]:
    """The annotations that are events, in time order."""
    annotations = raw.annotations
    uses = Counter(annotations.description.tolist())
    has_stimuli = any(_BRAINVISION_CODE.match(text) for text in uses)
    onsets = annotations.onset - raw.first_time
    durations = np.nan_to_num(annotations.duration)  # EEGLAB may leave them empty
    markers = []
    for onset, duration, text in zip(onsets, durations, annotations.description.tolist(), strict=True):
        if marks_unusable_signal(text) or _RECORDER_MESSAGE.match(text):
            continue
        if text.startswith(BRAINVISION_COMMENT):
            # MNE exports every annotation as a comment. Among stimuli, a single one is the operator's.
            name = text.removeprefix(BRAINVISION_COMMENT)
            is_remark = has_stimuli and uses[text] == 1
            markers.append(Marker(float(onset), name, float(duration), (text,), is_remark))
        else:
            without_type = text.partition("/")[2]
            aliases = tuple(filter(None, [without_type, *_BRAINVISION_CODE.findall(text)]))
            markers.append(Marker(float(onset), text, float(duration), aliases))
    return markers


def annotate(raw: Any, markers: Sequence[Marker]) -> None:
    """Add annotations. Unlike `set_annotations`, this keeps those outside the recording, to be counted."""
    if markers:
        onsets = [marker.onset + raw.first_time for marker in markers]
        durations = [marker.duration for marker in markers]
        raw.annotations.append(onsets, durations, [marker.name for marker in markers])


def _combined(markers: list[Marker], codes: list[Marker], rate: float) -> list[Marker]:
    """Both lists in time order. A code within a sample of a marker is another name for that marker."""
    code_at = {round(code.onset * rate): code for code in codes}
    matched = set()
    combined = []
    for marker in markers:
        sample = round(marker.onset * rate)
        nearby = [other for other in (sample, sample - 1, sample + 1) if other in code_at]
        if nearby:
            matched.add(nearby[0])
            code = code_at[nearby[0]]
            marker = replace(marker, aliases=(*marker.aliases, code.name, *code.aliases))
        combined.append(marker)
    combined += [code for sample, code in code_at.items() if sample not in matched]
    return sorted(combined, key=lambda marker: marker.onset)


def _trigger_events(raw: Any) -> Events:
    """The codes of all trigger lines. Lines that use the same codes at other times give them their names."""
    lines = _trigger_lines(raw)
    if not lines:
        return Events([])
    rate = raw.info["sfreq"]
    markers: list[Marker] = []
    lost = []
    for line, samples in zip(lines, raw.get_data(lines), strict=True):
        levels = decode(_whole_numbers(samples, line), rate)
        if began_before_the_recording(levels):
            lost.append((str(levels.pop(0).code), "its trigger began before the recording"))
        codes = [
            Marker(level.first / rate, str(level.code), level.length / rate, (f"{line}/{level.code}",))
            for level in levels
        ]
        markers = _combined(markers, codes, rate)
    return Events(_told_apart(markers), lost)


def _told_apart(markers: list[Marker]) -> list[Marker]:
    """Where several lines send one code, each marker's first alias, `LINE/CODE`, becomes its name."""
    lines_by_code = Counter(name for name, _ in {(marker.name, marker.aliases[0]) for marker in markers})
    return [
        replace(marker, name=marker.aliases[0], aliases=(marker.name, *marker.aliases[1:]))
        if lines_by_code[marker.name] > 1
        else marker
        for marker in markers
    ]


def _trigger_lines(raw: Any) -> list[str]:
    lines = [name for name, declared in kinds_of(raw).items() if kind_of(name, declared) == "stim"]
    sums = [name for name in _NEUROMAG_SUMS if name in lines]
    return sums[:1] or lines


def _whole_numbers(samples: np.ndarray, line: str) -> np.ndarray:
    samples = finite(samples)
    if np.abs(samples).max() < _LARGEST_CODE_READ_AS_VOLTS:
        samples = samples * MICRO
    codes = np.round(samples).astype(np.int64)
    return codes & _BIOSEMI_TRIGGER_BITS if line.casefold() == "status" else codes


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
