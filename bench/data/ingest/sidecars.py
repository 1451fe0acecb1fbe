"""A signal file together with the files that list its events and its channels."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.data.ingest.channels import as_spelled_in, channel_key
from bench.data.ingest.events import Events, annotate, annotation_markers
from bench.data.ingest.mne_objects import is_epoched, kinds_of
from bench.data.ingest.readers import companions, read_signal
from bench.data.ingest.readers.contents import Contents, Hints
from bench.data.ingest.readers.event_files import event_file_beside, is_event_file, read_event_file
from bench.data.ingest.readers.event_tables import read_events
from bench.data.ingest.spans import marks_unusable_signal
from bench.data.ingest.tracks import tracks
from bench.data.numerals import MISSING
from bench.data.recordings import Marker, Track
from bench.data.table import read_table

_KIND_BY_BIDS_TYPE = {
    "EOG": "eog",
    "HEOG": "eog",
    "VEOG": "eog",
    "ECG": "ecg",
    "EMG": "emg",
    "TRIG": "stim",
}
_BREAK = "EDGE boundary"  # MNE's name for a joint between two stretches of signal
# MNE tells of a file that was cut short only in a warning.
_LOSS_WARNING = re.compile(r"Omitted \d+ annotation|does not match the file size")


@dataclass(frozen=True)
class SignalFile:
    path: Path
    events: Path | None = None  # a table, or MNE's -eve.fif; replaces the events in the signal file
    channels: Path | None = None
    event_column: str = ""  # the column that names the events, in `events` or else in the signal file
    encoding: str | None = None  # of the text in these files, if not the format's usual one
    sfreq: float | None = None  # for a table of samples or an XDF stream, in place of what its clock says
    stream: str = ""  # the name of an XDF file's EEG stream, if it has several

    def files(self) -> list[Path]:
        """Every file that `open` may read."""
        side_files = [self.events or event_file_beside(self.path), self.channels]
        return [*companions(self.path), *filter(None, side_files)]

    def open(self) -> dict[str, Track]:
        contents = self._read()
        signal, timeline = contents.signal, contents.timeline
        if self.channels:
            _apply_channels(signal, self.channels, self.encoding)
        if self.event_column and not self.events:
            lines = as_spelled_in(signal.ch_names, [self.event_column])
            signal.set_channel_types(dict.fromkeys(lines, "stim"), on_unit_change="ignore")
        if timeline:
            rate = signal.info["sfreq"]
            annotate(signal, [Marker(sample / rate, _BREAK) for sample in timeline.resumed_at])
        in_file = _placed(contents.markers, contents)
        annotate(signal, in_file.markers)
        event_file, notes = self._event_file(signal)
        if event_file:
            events = self._listed_events(event_file, contents)
            by_modality, lost = tracks(signal, events.markers), events.lost
        else:
            by_modality, lost = tracks(signal), [*contents.lost, *in_file.lost]
        return {
            modality: replace(track, notes=[*track.notes, *contents.notes, *notes], lost=[*track.lost, *lost])
            for modality, track in by_modality.items()
        }

    def _read(self) -> Contents:
        import mne

        hints = Hints(self.encoding, self.sfreq, self.stream, "" if self.events else self.event_column)
        with warnings.catch_warnings(record=True) as caught, mne.use_log_level("WARNING"):
            warnings.simplefilter("always")
            contents = read_signal(self.path, hints)
        losses = [
            f"{self.path.name} looks cut short: {warning.message}"
            for warning in caught
            if _LOSS_WARNING.search(str(warning.message))
        ]
        return replace(contents, notes=[*contents.notes, *losses])

    def _event_file(self, signal: Any) -> tuple[Path | None, list[str]]:
        """The file that was named, or else MNE's file beside a recording that annotates no events."""
        beside = event_file_beside(self.path)
        if self.events or beside is None or is_epoched(signal):
            return self.events, []
        if annotation_markers(signal):
            return None, [f"{self.path.name} has annotations. To use {beside.name}, name it under `events`."]
        return beside, ["Events are those of MNE's events file beside each recording that has one."]

    def _listed_events(self, path: Path, contents: Contents) -> Events:
        """The events of a table or of MNE's file. Its bad spans and breaks go to the signal."""
        if is_epoched(contents.signal):
            raise InputError(
                "it is cut into epochs, so the times in an events table do not fit it. Leave the table out."
            )
        if is_event_file(path):
            return Events(read_event_file(path, contents.signal))
        table = read_events(path, self.event_column, self.encoding)
        rows = _placed(table.markers, contents)
        annotate(contents.signal, [marker for marker in rows.markers if marks_unusable_signal(marker.name)])
        events = [marker for marker in rows.markers if not marks_unusable_signal(marker.name)]
        return Events(events, [*table.lost, *rows.lost])


def _placed(markers: Sequence[Marker], contents: Contents) -> Events:
    """Markers on the file's clock, moved to their samples. An event in a pause has none."""
    if contents.timeline is None:
        return Events(list(markers))
    placed = Events([])
    moved, paused = contents.timeline.placed(markers, contents.signal.info["sfreq"])
    for marker, is_paused in zip(moved, paused, strict=True):
        if is_paused and not marks_unusable_signal(marker.name):
            placed.lost.append((marker.name, "falls in a pause of the recording"))
        else:
            placed.markers.append(marker)
    return placed


def open_together(files: Sequence[SignalFile]) -> Mapping[str, Track]:
    """The EEG and the fNIRS file of one run."""
    by_modality: dict[str, Track] = {}
    for file in files:
        for modality, track in file.open().items():
            if modality in by_modality:
                raise InputError(f"both files hold {modality}. List them as separate runs.")
            by_modality[modality] = track
    return by_modality


def _apply_channels(signal: Any, path: Path, encoding: str | None) -> None:
    """Give the signal the types and the bad channels of a channels table."""
    rows = {channel_key(row["name"]): row for row in read_table(path, ["name"], encoding=encoding).rows()}
    new_kinds = {}
    for name, kind in kinds_of(signal).items():
        row = rows.get(channel_key(name), {})
        bids_type = row.get("type", "").upper()
        if kind == "eeg" and bids_type != "EEG" and bids_type not in MISSING:
            new_kinds[name] = _KIND_BY_BIDS_TYPE.get(bids_type, "misc")
        if row.get("status", "").casefold() == "bad" and name not in signal.info["bads"]:
            signal.info["bads"] += [name]
    signal.set_channel_types(new_kinds, on_unit_change="ignore")
