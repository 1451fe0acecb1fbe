"""A signal file together with its BIDS-style tables of events and channels."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.data.ingest.channels import channel_key
from bench.data.ingest.event_tables import read_events
from bench.data.ingest.mne_objects import is_epoched, kinds_of
from bench.data.ingest.readers import companions, read_signal
from bench.data.ingest.spans import marks_unusable_signal
from bench.data.ingest.tracks import tracks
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
# MNE tells of a file that was cut short only in a warning.
_LOSS_WARNING = re.compile(r"Omitted \d+ annotation|does not match the file size")


@dataclass(frozen=True)
class SignalFile:
    path: Path
    events: Path | None = None  # replaces the events in the signal file
    channels: Path | None = None
    event_column: str = ""  # the column of `events` that names them, if not trial_type or value
    encoding: str | None = None  # of the text in the signal file, if not the format's usual one

    def files(self) -> list[Path]:
        tables = [table for table in (self.events, self.channels) if table]
        return [*companions(self.path), *tables]

    def open(self) -> dict[str, Track]:
        import mne

        with warnings.catch_warnings(record=True) as caught, mne.use_log_level("WARNING"):
            warnings.simplefilter("always")
            signal = read_signal(self.path)
            if self.channels:
                _apply_channels(signal, self.channels)
            markers, lost = None, []
            if self.events:
                table = read_events(self.events, self.event_column, self.encoding)
                markers, lost = _apply_events(signal, table.markers), table.lost
        losses = [
            f"{self.path.name} looks cut short: {warning.message}"
            for warning in caught
            if _LOSS_WARNING.search(str(warning.message))
        ]
        return {
            modality: replace(track, notes=[*track.notes, *losses], lost=[*track.lost, *lost])
            for modality, track in tracks(signal, markers).items()
        }


def open_together(files: Sequence[SignalFile]) -> Mapping[str, Track]:
    """The EEG and the fNIRS file of one run."""
    by_modality: dict[str, Track] = {}
    for file in files:
        for modality, track in file.open().items():
            if modality in by_modality:
                raise InputError(f"both files hold {modality}. List them as separate runs.")
            by_modality[modality] = track
    return by_modality


def _apply_channels(signal: Any, path: Path) -> None:
    """Give the signal the types and the bad channels of a channels table."""
    rows = {channel_key(row["name"]): row for row in read_table(path, ["name"]).rows()}
    new_kinds = {}
    for name, kind in kinds_of(signal).items():
        row = rows.get(channel_key(name), {})
        bids_type = row.get("type", "").upper()
        if kind == "eeg" and bids_type not in ("", "N/A", "EEG"):
            new_kinds[name] = _KIND_BY_BIDS_TYPE.get(bids_type, "misc")
        if row.get("status", "").casefold() == "bad" and name not in signal.info["bads"]:
            signal.info["bads"] += [name]
    signal.set_channel_types(new_kinds, on_unit_change="ignore")


def _apply_events(signal: Any, rows: Sequence[Marker]) -> list[Marker]:
    """Annotate the signal with the bad spans and breaks of an events table, and return its events."""
    if is_epoched(signal):
        raise InputError(
            "it is cut into epochs, so the times in an events table do not fit it. Leave the table out."
        )
    events = []
    for marker in rows:
        if marks_unusable_signal(marker.name):
            signal.annotations.append(marker.onset + signal.first_time, marker.duration, marker.name)
        else:
            events.append(marker)
    return events
