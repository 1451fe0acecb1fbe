"""EEGLAB's .set files, continuous or in epochs, in any version of MATLAB's format."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.readers.contents import Contents, Hints, sibling

_NO_EVENT = "its epoch has no event at time zero"
_NUMERIC_BOUNDARY = ("-99", "-99.0")  # where the events' types are numbers
_UNNAMED = "unknown"  # MNE's name for the epochs of a file without events


def read(path: Path, hints: Hints) -> Contents:
    import mne
    from pymatreader import read_mat

    try:
        raw = mne.io.read_raw_eeglab(path, uint16_codec=hints.encoding)
    except TypeError:  # MNE's way of saying that the file holds epochs
        variables = read_mat(path, uint16_codec=hints.encoding)
        fields = variables.get("EEG", variables)
        if fields.get("trials", 1) <= 1:
            raise
        return _read_epochs(path, fields, hints)
    data = sibling(path, ".fdt")
    if data and Path(raw.filenames[0]).suffix.lower() == ".fdt":
        raw.filenames = [data]  # after a renaming, the name in the header may be another recording's
    boundaries = set(_NUMERIC_BOUNDARY) & set(raw.annotations.description)
    raw.annotations.rename(dict.fromkeys(boundaries, "boundary"))
    return Contents(raw)


def companions(path: Path) -> list[Path]:
    """The data file is named deep inside the header. Unless it shares the header's name, it may be any."""
    data = sibling(path, ".fdt")
    return [data] if data else [file for file in path.parent.iterdir() if file.suffix.lower() == ".fdt"]


def _read_epochs(path: Path, fields: dict[str, Any], hints: Hints) -> Contents:
    """MNE names an epoch after all its events, and times it by the first. Its class is that at time zero."""
    import mne

    _check_data_file(path, fields["data"])
    count, length = int(fields["trials"]), int(fields["pnts"])
    zero = -float(fields["xmin"]) * float(fields["srate"])  # samples into each epoch
    names = _epoch_names(_events_by_epoch(fields, length), count, zero)
    codes = {name: code for code, name in enumerate(dict.fromkeys(names), 1)}
    samples = length * np.arange(count) + round(zero)
    events = np.column_stack([samples, np.zeros(count, int), [codes[name] for name in names]])
    epochs = mne.read_epochs_eeglab(path, events=events, event_id=codes, uint16_codec=hints.encoding)
    unnamed = [index for index, name in enumerate(names) if not name]
    return Contents(epochs.drop(unnamed), lost=[("", _NO_EVENT)] * len(unnamed))


def _check_data_file(path: Path, named: Any) -> None:
    """For epochs, MNE cannot be told to prefer the data file that shares the header's name."""
    beside = sibling(path, ".fdt")
    if not beside or not isinstance(named, str):
        return
    if (path.parent / named).is_file() and not beside.samefile(path.parent / named):
        raise InputError(
            f"it names {named} as its data file, which seems to be another recording's since it was renamed. "
            f"Move {path.name} and {beside.name} into a folder of their own."
        )


def _events_by_epoch(fields: dict[str, Any], length: int) -> dict[int, list[tuple[float, str]]]:
    """By the index of the epoch, each event's sample within it and its type."""
    table = fields.get("event", [])
    if isinstance(table, dict):
        types, latencies = _as_list(table["type"]), _as_list(table["latency"])
    else:
        types, latencies = [event["type"] for event in table], [event["latency"] for event in table]
    events = defaultdict(list)
    for kind, latency in zip(types, latencies, strict=True):
        if np.size(latency) == 0 or np.isnan(latency):
            continue
        sample = float(latency) - 1  # MATLAB counts from 1, through the epochs laid end to end
        epoch = int((sample + 0.5) // length)
        events[epoch].append((sample - epoch * length, str(kind)))
    return events


def _as_list(column: Any) -> list[Any]:
    """A field of a struct array, which is read as a lone value if the array has one entry."""
    return list(column) if isinstance(column, list | np.ndarray) else [column]


def _epoch_names(events: dict[int, list[tuple[float, str]]], count: int, zero: float) -> list[str]:
    """Each epoch's name, or "" if it has no event at time zero."""
    if not events:
        return [_UNNAMED] * count
    names = [_name_at(events.get(epoch, []), zero) for epoch in range(count)]
    if any(names):
        return names
    # The epochs were cut or shifted away from time zero. If each has one event, there is still no doubt.
    if all(len(events.get(epoch, [])) == 1 for epoch in range(count)):
        return [events[epoch][0][1] for epoch in range(count)]
    raise InputError(
        "no epoch has an event at time zero, so their classes are not known. "
        "List the continuous recording, or cut it at the classes' events in EEGLAB."
    )


def _name_at(events: list[tuple[float, str]], zero: float) -> str:
    """The event nearest to time zero, within the sample that resampling may move it. Ties are joined by /."""
    distances = [abs(sample - zero) for sample, _ in events]
    if not events or min(distances) > 1:
        return ""
    nearest = [
        kind for (_, kind), distance in zip(events, distances, strict=True) if distance == min(distances)
    ]
    return "/".join(sorted(set(nearest)))
