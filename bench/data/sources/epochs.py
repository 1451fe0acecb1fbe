"""MNE Epochs that are already in memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.data.identifiers import plain_id
from bench.data.ingest.tracks import tracks
from bench.data.ingest.windowing import windowed
from bench.data.metadata import ID_COLUMNS
from bench.data.options import TASK_FACTS
from bench.data.paradigms import task_options, with_task_facts
from bench.data.recordings import Recording, Recordings, Track, with_distinct_runs
from bench.data.store import stored
from bench.data.windows import Windows


def from_epochs(epochs: Any, *, fnirs: Any = None, y: Any = None, **arguments: Any) -> Windows:
    """Make windows of MNE's epochs. They keep their length and rate unless an option says otherwise.

    `y` and each id take one value, one for each Epochs of a list, or one for each epoch.

    Args:
        epochs: One `mne.Epochs`, a list of them, or a dict of them by subject.
        fnirs: The same trials in fNIRS, arranged like `epochs`.
        y: The classes. By default, the names of the events.
        **arguments: The ids `subject`, `session`, `run` and `context`, which default to the columns of
            `epochs.metadata`; and source options.

    Returns:
        The windows, which every function takes as its `data`.

    Examples:
        >>> import mne
        >>> X = np.random.default_rng(0).normal(0, 1e-5, (4, 2, 200))
        >>> epochs = mne.EpochsArray(X, mne.create_info(["C3", "C4"], 100, "eeg"), verbose=False)
        >>> len(bench.from_epochs(epochs, y=["left", "right"] * 2, subject="ann"))
        4
    """
    given = {name: arguments.pop(name, None) for name in ID_COLUMNS} | {"y": y}
    if isinstance(epochs, Mapping):
        if given["subject"] is None:
            given["subject"] = list(epochs)
        if isinstance(fnirs, Mapping):
            fnirs = [fnirs.get(key) for key in epochs]
    devices = [_loaded(each) for each in (epochs, fnirs) if each is not None]
    if [len(part) for part in devices[0]] != [len(part) for part in devices[-1]]:
        raise InputError(
            "`fnirs` and `epochs` differ in their numbers of epochs. Drop the same trials from both."
        )
    columns = {name: _per_epoch(name, values, devices[0]) for name, values in given.items()}
    if any("" in subjects for subjects in columns["subject"]):
        raise InputError(
            "from_epochs needs each epoch's subject. Pass subject=..., or a dict of Epochs by subject."
        )
    contents = [_content(part) for device in devices for part in device]
    source = Recordings(
        "epochs", _recordings(devices, columns), _rates(devices), settings=[columns, contents]
    )
    task = task_options(arguments)
    # Epochs are cut already, so a paradigm only labels them.
    options = {name: value for name, value in arguments.items() if name not in TASK_FACTS}
    return with_task_facts(stored(windowed(source, options)), task)


def _recordings(devices: Sequence[list[Any]], columns: Mapping[str, list[list[str]]]) -> list[Recording]:
    """One recording for each combination of ids in each Epochs. `devices` hold a list of Epochs each."""
    recordings = []
    for number, parts in enumerate(zip(*devices, strict=True)):
        ids_of_epochs = zip(*(columns[name][number] for name in ID_COLUMNS), strict=True)
        rows_by_ids = defaultdict(list)
        for row, ids in enumerate(ids_of_epochs):
            rows_by_ids[ids].append(row)
        for ids, rows in rows_by_ids.items():
            opener = partial(_open, parts, rows, columns["y"][number])
            recordings.append(Recording(f"Epochs {number + 1} (subject {ids[0]})", opener, (), *ids))
    return with_distinct_runs(recordings)


def _rates(devices: Sequence[list[Any]]) -> dict[str, float]:
    """The options that keep each device's sampling rate. A lone device's is `rate`, whatever it records."""
    rates = {}
    for device in devices:
        is_fnirs = not {"hbo", "hbr"}.isdisjoint(device[0].get_channel_types())
        option = "rate_fnirs" if is_fnirs and len(devices) > 1 else "rate"
        rates[option] = device[0].info["sfreq"]
    return rates


def _loaded(epochs: Any) -> list[Any]:
    import mne

    if isinstance(epochs, Mapping):
        parts = list(epochs.values())
    elif isinstance(epochs, Sequence):
        parts = list(epochs)
    else:
        parts = [epochs]
    if not parts or not all(isinstance(part, mne.BaseEpochs) for part in parts):
        raise InputError(
            "from_epochs takes mne.Epochs, or a list or dict of them. For arrays, use bench.from_arrays."
        )
    with mne.use_log_level("ERROR"):
        return [part if part.preload else part.copy().load_data() for part in parts]


def _per_epoch(name: str, given: Any, parts: Sequence[Any]) -> list[list[str]]:
    """For each Epochs, one text per epoch."""
    if given is None:
        return [_metadata_column(part, name) for part in parts]
    counts = [len(part) for part in parts]
    values = np.ravel(given).astype(str)
    if len(values) not in (1, len(parts), sum(counts)):
        raise InputError(
            f"`{name}` has {len(values)} entries. Give 1, "
            f"one per Epochs ({len(parts)}) or one per epoch ({sum(counts)})."
        )
    if len(values) != sum(counts):
        values = np.broadcast_to(values, len(parts)).repeat(counts)
    part_starts = np.cumsum(counts)[:-1]
    return [part.tolist() for part in np.split(values, part_starts)]


def _metadata_column(epochs: Any, name: str) -> list[str]:
    if epochs.metadata is None or name not in epochs.metadata:
        return [""] * len(epochs)
    return [plain_id(str(value)) for value in epochs.metadata[name]]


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
    """The tracks of some rows of each device's Epochs. A label, where one was given, replaces the event."""
    opened = {}
    for part in parts:
        for modality, track in tracks(part[rows]).items():
            markers = [
                replace(marker, name=labels[row], aliases=()) if labels[row] else marker
                for marker, row in zip(track.markers, rows, strict=True)
            ]
            opened[modality] = replace(track, markers=markers, paired=True)
    return opened
