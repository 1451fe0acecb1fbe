"""MNE Epochs that are already in memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.data.ingest.readers import tracks
from bench.data.metadata import ID_COLUMNS
from bench.data.recordings import Recording, Recordings, Track, windowed, with_distinct_runs
from bench.data.store import stored
from bench.data.windows import Windows


def from_epochs(epochs: Any, *, fnirs: Any = None, y: Any = None, **arguments: Any) -> Windows:
    """Windows from one `mne.Epochs`, a list of them, or a dict of them by subject.

    `subject`, `session`, `run`, `context` and `y` each take one value, one per Epochs of a list, or one per
    epoch; ids default to the columns of that name in `epochs.metadata`, and classes to the event names.
    `fnirs` holds the same trials in fNIRS, arranged like `epochs`. Other arguments are source options.
    Epochs keep their length and rate unless those say otherwise.
    """
    columns = {name: arguments.pop(name, None) for name in ID_COLUMNS} | {"y": y}
    if isinstance(epochs, Mapping):
        columns["subject"] = list(epochs) if columns["subject"] is None else columns["subject"]
        fnirs = [fnirs.get(key) for key in epochs] if isinstance(fnirs, Mapping) else fnirs
    devices = [_loaded(each) for each in (epochs, fnirs) if each is not None]
    counts = [len(part) for part in devices[0]]
    if [len(part) for part in devices[-1]] != counts:
        raise InputError(
            "`fnirs` and `epochs` differ in their numbers of epochs. Drop the same trials from both."
        )
    values = {name: _per_epoch(name, given, devices[0]) for name, given in columns.items()}
    if any("" in part for part in values["subject"]):
        raise InputError(
            "from_epochs needs each epoch's subject. Pass subject=..., or a dict of Epochs by subject."
        )
    recordings = []
    for number, parts in enumerate(zip(*devices, strict=True)):
        groups = defaultdict(list)
        for index, ids in enumerate(zip(*(values[name][number] for name in ID_COLUMNS), strict=True)):
            groups[ids].append(index)
        for ids, rows in groups.items():
            opener = partial(_open, parts, rows, values["y"][number])
            recordings.append(Recording(f"Epochs {number + 1} (subject {ids[0]})", opener, (), *ids))
    optical = [bool({"hbo", "hbr"} & set(each[0].get_channel_types())) for each in devices]
    rates = {
        "rate_fnirs" if flag else "rate": each[0].info["sfreq"]
        for flag, each in zip(optical, devices, strict=True)
    }
    rates = {"rate": devices[0][0].info["sfreq"]} if len(devices) == 1 else rates
    settings = [values, [_content(part) for each in devices for part in each]]
    return stored(
        windowed(Recordings("epochs", with_distinct_runs(recordings), rates, settings=settings), arguments)
    )


def _loaded(epochs: Any) -> list[Any]:
    import mne

    parts = (
        list(epochs.values())
        if isinstance(epochs, Mapping)
        else epochs
        if isinstance(epochs, Sequence)
        else [epochs]
    )
    if not parts or not all(isinstance(part, mne.BaseEpochs) for part in parts):
        raise InputError(
            "from_epochs takes mne.Epochs, or a list or dict of them. For arrays, use bench.from_arrays."
        )
    with mne.use_log_level("ERROR"):
        return [part if part.preload else part.copy().load_data() for part in parts]


def _per_epoch(name: str, given: Any, parts: Sequence[Any]) -> list[list[str]]:
    """For each Epochs, one text per epoch."""
    counts = [len(part) for part in parts]
    if given is None:
        tables: list[Any] = [part.metadata if part.metadata is not None else {} for part in parts]
        return [
            [str(v) for v in table[name]] if name in table else [""] * n
            for table, n in zip(tables, counts, strict=True)
        ]
    flat = np.ravel(given).astype(str)
    if len(flat) not in (1, len(parts), sum(counts)):
        raise InputError(
            f"`{name}` has {len(flat)} entries. Give 1, "
            f"one per Epochs ({len(parts)}) or one per epoch ({sum(counts)})."
        )
    flat = flat if len(flat) == sum(counts) else np.broadcast_to(flat, len(parts)).repeat(counts)
    return [part.tolist() for part in np.split(flat, np.cumsum(counts)[:-1])]


def _content(epochs: Any) -> str:
    info = epochs.info
    header = [
        info["sfreq"],
        epochs.ch_names,
        epochs.get_channel_types(),
        list(info["bads"]),
        float(epochs.tmin),
    ]
    places = np.array([channel["loc"] for channel in info["chs"]])
    codes = {name: int(code) for name, code in epochs.event_id.items()}
    return digest(epochs.get_data(copy=False), epochs.events, codes, header, places)


def _open(parts: Sequence[Any], rows: list[int], labels: list[str]) -> dict[str, Track]:
    found = {modality: track for part in parts for modality, track in tracks(part[rows]).items()}
    return {
        modality: replace(
            track,
            markers=[
                replace(m, name=labels[row], aliases=()) if labels[row] else m
                for m, row in zip(track.markers, rows, strict=True)
            ],
            paired=True,
        )
        for modality, track in found.items()
    }
