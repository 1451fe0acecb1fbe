"""A signal file together with its BIDS-style tables of events and channels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.data.ingest.channels import channel_key
from bench.data.ingest.readers import BREAK, companions, read_signal, watched
from bench.data.recordings import Marker, Track
from bench.data.table import column_key, read_table

_KINDS = {
    "EEG": "eeg",
    "EOG": "eog",
    "HEOG": "eog",
    "VEOG": "eog",
    "ECG": "ecg",
    "EMG": "emg",
    "TRIG": "stim",
}


@dataclass(frozen=True)
class SignalFile:
    path: Path
    events: Path | None = None  # replaces the file's own events
    channels: Path | None = None
    event_column: str = ""  # the column of `events` that names them, if not trial_type or value

    def files(self) -> list[Path]:
        return [*companions(self.path), *filter(None, [self.events, self.channels])]

    def open(self) -> dict[str, Track]:
        events = read_events(self.events, self.event_column) if self.events else None

        def read() -> Any:
            signal = read_signal(self.path)
            if self.channels:
                _apply_channels(signal, self.channels)
            if events is not None:
                _apply_breaks(signal, [marker for marker in events if BREAK.match(marker.name)])
            return signal

        markers = None if events is None else [marker for marker in events if not BREAK.match(marker.name)]
        return watched(read, self.path.name, markers)


def open_together(files: Sequence[SignalFile]) -> Mapping[str, Track]:
    """The EEG and the fNIRS file of one run."""
    tracks: dict[str, Track] = {}
    for file in files:
        opened = file.open()
        if both := tracks.keys() & opened.keys():
            raise InputError(f"both files hold {both.pop()}. List them as separate runs.")
        tracks |= opened
    return tracks


def read_events(path: Path, column: str = "") -> list[Marker]:
    """An events table. An event is named by its trial_type, or by its value where it has none."""
    table = read_table(path, ["onset"])
    if column and column_key(column) not in table.columns:
        raise unknown_name(f"event_column of {path.name}:", column, table.columns)
    naming = [column_key(column)] if column else ["trial_type", "value"]
    durations = table.numbers("duration", missing=0.0) if "duration" in table.columns else [0.0] * len(table)
    markers = []
    for row, onset, duration in zip(table.rows(), table.numbers("onset", math.nan), durations, strict=True):
        names = [row[key] for key in naming if row.get(key, "").casefold() not in ("", "n/a")]
        if names and not math.isnan(onset):
            # One trial_type may cover several values, which MNE-BIDS calls type/value.
            aliases = ("/".join(names), names[1]) if len(names) > 1 else ()
            markers.append(Marker(onset, names[0], duration, aliases))
    return sorted(markers, key=lambda marker: marker.onset)


def _apply_channels(signal: Any, path: Path) -> None:
    table = read_table(path, ["name"])
    rows = {channel_key(row["name"]): row for row in table.rows()}
    types = {}
    for name, declared in zip(signal.ch_names, signal.get_channel_types(), strict=True):
        row = rows.get(channel_key(name), {})
        if declared == "eeg" and row.get("type", "").upper() not in ("", "N/A", "EEG"):
            types[name] = _KINDS.get(row["type"].upper(), "misc")
        if row.get("status", "").casefold() == "bad" and name not in signal.info["bads"]:
            signal.info["bads"] += [name]
    signal.set_channel_types(types, on_unit_change="ignore")


def _apply_breaks(signal: Any, breaks: Sequence[Marker]) -> None:
    if hasattr(signal, "event_id"):
        raise InputError(
            "it is cut into epochs, so the times in an events table do not fit it. Leave the table out."
        )
    for marker in breaks:
        signal.annotations.append(marker.onset + signal.first_time, marker.duration, marker.name)
