"""Subjects, sessions, classes and channels chosen from windows that are already cut."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest import channels
from bench.data.labels import check_events, class_map, event_key
from bench.data.metadata import ID_COLUMNS, natural_sorted
from bench.data.options import SELECTING, Options, check_ids, parse_options
from bench.data.store import PIECE_BYTES, Piece, Source
from bench.data.windows import Facts, Signal, Windows


def selection_options(given: Mapping[str, Any], source: str) -> Options:
    options = parse_options(given)
    if unfit := [name for name in options.given() if name not in SELECTING]:
        raise InputError(
            f"The option {unfit[0]} does not apply to {source}, whose windows are already cut. "
            f"It takes {', '.join(SELECTING)}; for the others, start from the recordings."
        )
    if any(isinstance(entry, dict) for entry in options.rename.values()):
        raise InputError(f"{source} has one set of channels for all subjects. Write rename as OLD=NEW.")
    return options


def selected(windows: Windows, options: Options) -> Source:
    """The recipe for a part of `windows`."""
    name, metadata = windows.description.source, windows.metadata
    keep = np.ones(len(windows), bool)
    for kind, asked in (("subject", options.subjects), ("session", options.sessions)):
        column = getattr(metadata, kind)
        check_ids(kind, asked, natural_sorted(np.unique(column[keep])), name)
        keep &= np.isin(column, asked) if asked else True
    labels = np.array(metadata.classes)
    if options.events:
        check_events(options.events, windows.description.classes, set(map(event_key, metadata.classes)), name)
        table = class_map(options.events)
        labels = np.array([table.get(event_key(label), "") for label in metadata.classes])
    rows = np.flatnonzero(keep & (labels[metadata.label] != ""))
    picks = _picks(windows, options)

    def read() -> Iterator[Piece]:
        yield Piece(name, {}, {}, facts=Facts.model_validate(windows.description.model_dump()))
        yield from (Piece(drop.recording, {}, {}, {drop.reason: drop.windows}) for drop in dropped)
        most = max(1, PIECE_BYTES // sum(4 * len(g.channels) * g.samples for g in windows.geometry.values()))
        for part in (rows[first : first + most] for first in range(0, len(rows), most)):
            signals = {
                modality: Signal(
                    windows.signal(modality)[part][:, list(own.values())],
                    windows.geometry[modality].sfreq,
                    tuple(own),
                )
                for modality, own in picks.items()
            }
            columns = {column: getattr(metadata, column)[part] for column in (*ID_COLUMNS, "split", "onset")}
            yield Piece(name, signals, columns | {"label": labels[metadata.label[part]]})

    dropped = windows.description.dropped if len(rows) == len(windows) else []
    classes = tuple(class_map(options.events).values()) if options.events else metadata.classes
    return Source(name, read, settings=[windows.folder.name, options.given()], classes=classes)


def _picks(windows: Windows, options: Options) -> dict[str, dict[str, int]]:
    """By modality, the name and stored position of each channel to keep."""
    everything: dict[str, str] = {}
    picks = {}
    for modality, geometry in windows.geometry.items():
        names = channels.renamed(geometry.channels, options)
        if len(set(names)) < len(names):
            raise InputError(
                f"After rename, two channels of {windows.description.source} share a name. Change the map."
            )
        optical = {name: "hbr" if "hbr" in name.casefold() else "hbo" for name in names}
        kinds = {name: channels.kind_of(name, "eeg") for name in names} if modality == "eeg" else optical
        everything |= kinds
        if kept := channels.chosen(kinds, options) if options.channels else names:
            picks[modality] = {name: names.index(name) for name in kept}
    channels.check_asked(everything, options, windows.description.source)
    return picks
