"""XDF, as LabRecorder saves Lab Streaming Layer: one stream of EEG, and every stream of markers."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.ingest.channels import kind_of
from bench.data.ingest.readers.contents import Contents, Hints, true_rate
from bench.data.ingest.readers.timeline import timeline_of_stamps
from bench.data.ingest.triggers import decode
from bench.data.ingest.units import MICROVOLT, in_volts
from bench.data.recordings import Marker

_MARKER_TYPE = re.compile(r"(?i)mark|event|stim|trig")

# pyxdf's remarks would reach the terminal, since Python prints what no handler takes.
logging.getLogger("pyxdf").addHandler(logging.NullHandler())


@dataclass(frozen=True, eq=False)
class _Stream:
    name: str
    kind: str
    rate: float  # as declared; 0 for a stream that sends at no fixed rate
    stamps: np.ndarray  # (T,) seconds on the recorder's clock
    values: Any  # (T, C) array, or lists of texts
    channels: list[dict[str, Any]]  # as described, if they are
    is_complete: bool

    @property
    def holds_markers(self) -> bool:
        return isinstance(self.values, list) or bool(_MARKER_TYPE.search(self.kind))


def read(path: Path, hints: Hints) -> Contents:
    import mne

    streams = _streams(path)
    eeg = _eeg_stream([stream for stream in streams if not stream.holds_markers], hints.stream)
    timeline = timeline_of_stamps(eeg.stamps)
    if timeline is None:
        raise InputError(f"its stream {eeg.name} has too few time stamps to be placed. Leave the file out.")
    rate, notes = true_rate(eeg.rate, timeline, path.name)
    if hints.sfreq:
        rate, notes = hints.sfreq, []
    names, kinds, scales = zip(*(_channel(eeg, index) for index in range(eeg.values.shape[1])), strict=True)
    samples = eeg.values.T * np.array(scales)[:, np.newaxis]
    raw = mne.io.RawArray(samples, mne.create_info(list(names), rate, list(kinds)))

    markers = []
    for stream in streams:
        if stream.holds_markers:
            markers += [Marker(stamp - timeline.start, text) for stamp, text in _texts(stream)]
    others = [stream.name for stream in streams if stream is not eeg and not stream.holds_markers]
    if others:
        notes.append(f"XDF streams left out: {abridged(others)}.")
    if not eeg.is_complete:
        notes.append(f"{path.name} looks cut short: its stream {eeg.name} was never closed.")
    return Contents(raw, markers, timeline, notes=notes)


def _streams(path: Path) -> list[_Stream]:
    """The streams that hold anything, on one clock."""
    import pyxdf

    # pyxdf would remove jitter with one straight line, across losses of up to 500 samples.
    loaded, _ = pyxdf.load_xdf(path, synchronize_clocks=True, dejitter_timestamps=False)
    streams = []
    for stream in loaded:
        info = stream["info"]
        described = _children(_first(_first(info, "desc"), "channels"), "channel")
        if len(stream["time_stamps"]):
            streams.append(
                _Stream(
                    name=_first(info, "name"),
                    kind=_first(info, "type"),
                    rate=float(_first(info, "nominal_srate") or 0),
                    stamps=stream["time_stamps"],
                    values=stream["time_series"],
                    channels=described,
                    is_complete="footer" in stream,
                )
            )
    return streams


def _children(element: Any, tag: str) -> list[Any]:
    """pyxdf gives an XML element as a dict of lists, or as its text, or as None."""
    return element.get(tag, []) if isinstance(element, dict) else []


def _first(element: Any, tag: str) -> Any:
    children = _children(element, tag)
    if not children or children[0] is None:
        return ""
    return children[0]


def _eeg_stream(signals: list[_Stream], asked: str) -> _Stream:
    if asked:
        candidates = [stream for stream in signals if stream.name.casefold() == asked.casefold()]
    else:
        candidates = [stream for stream in signals if stream.kind.casefold() in ("eeg", "exg")]
    if len(candidates) == 1:
        return candidates[0]
    if not signals:
        raise InputError("it holds no stream of samples. Tick the amplifier's stream in LabRecorder.")
    listing = abridged([f"{stream.name} ({stream.kind or 'no type'})" for stream in signals])
    count = "several streams" if candidates else "no stream"
    sought = f"called {asked}" if asked else "of type EEG"
    raise InputError(
        f"it has {count} {sought}. Name one in the manifest's column `stream`. Its signals are: {listing}."
    )


def _channel(eeg: _Stream, index: int) -> tuple[str, str, float]:
    """A channel's name, its kind, and the factor that takes it to volts."""
    described = eeg.channels[index] if index < len(eeg.channels) else {}
    name = _first(described, "label") or _first(described, "name") or f"ch{index + 1}"
    declared = _first(described, "type") or "EEG"
    kind = kind_of(name, "eeg")
    if kind == "eeg" and declared.casefold() not in ("eeg", "exg", "ref"):
        # A type is a word such as EOG or Trigger, and so tells as much as a name.
        named = kind_of(declared, "eeg")
        kind = "misc" if named == "eeg" else named
    if kind == "stim":
        return name, kind, 1.0
    return name, kind, in_volts(_first(described, "unit")) or MICROVOLT


def _texts(stream: _Stream) -> list[tuple[float, str]]:
    """Each marker's time and name. The channels of a marker are joined by /."""
    if isinstance(stream.values, list):
        rows = stream.values
    elif stream.rate:  # a trigger line
        levels = [
            level for line in stream.values.T for level in decode(line.round().astype(int), stream.rate)
        ]
        return [(float(stream.stamps[level.first]), str(level.code)) for level in levels]
    else:
        rows = [[f"{value:.10g}" for value in row] for row in stream.values.tolist()]
    names = ["/".join(filter(None, row)) for row in rows]
    return [(stamp, name) for stamp, name in zip(stream.stamps.tolist(), names, strict=True) if name]
