"""Subjects, sessions, classes and channels chosen from windows that are already cut."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bench.core.errors import AlreadyCutError, InputError
from bench.data.eyes import eye_channels
from bench.data.ingest import channels
from bench.data.labels import ClassMap, class_order
from bench.data.metadata import ID_COLUMNS, natural_sorted
from bench.data.options import SELECTING, TASK_FACTS, Options, check_ids, parse_options
from bench.data.paradigms import mapped_frequencies
from bench.data.positions import standard_positions
from bench.data.side_signals import BEFORE_CUE, EYES, RecordedChannels, side_signal
from bench.data.store import CHUNK_BYTES, Chunk, Source
from bench.data.windows import Facts, Signal, Windows


def selection_options(given: Mapping[str, Any], source: str) -> Options:
    """The options that choose among windows. Those that would cut them afresh are refused."""
    options = parse_options({name: value for name, value in given.items() if name not in TASK_FACTS})
    unfit = [name for name in options.given() if name not in SELECTING]
    if unfit:
        raise AlreadyCutError(
            f"The option {unfit[0]} does not apply to {source}, whose windows are already cut. "
            f"It takes {', '.join([*SELECTING, *TASK_FACTS])}, regress; "
            "for the others, start from the recordings."
        )
    if any(isinstance(entry, dict) for entry in options.rename.values()):
        raise InputError(f"{source} has one set of channels for all subjects. Write rename as OLD=NEW.")
    return options


def selected(windows: Windows, options: Options) -> Source:
    """The recipe for a part of `windows`."""
    name = windows.description.source
    new_classes = _new_classes(windows, options)
    labels = np.array(list(new_classes.values()))[windows.metadata.label]
    in_sessions = _in_sessions(windows, options)
    rows = np.flatnonzero(in_sessions & (labels != ""))
    picks = _channel_picks(windows, options)

    def read() -> Iterator[Chunk]:
        yield Chunk(name, facts=_new_facts(windows, options, new_classes, picks))
        for subject in np.unique(windows.metadata.subject[in_sessions]).tolist():
            yield Chunk(name, columns={"subject": subject})  # so that the store can tell who has no window
        if len(rows) == len(windows):  # or the drops might be those of recordings that are left out
            for drop in windows.description.dropped:
                yield Chunk(drop.recording, dropped={drop.reason: drop.windows})
        yield from _copies(windows, rows, labels, picks, _eye_picks(windows, options, picks))

    classes = class_order(options.events) if options.events else windows.metadata.classes
    settings = [windows.folder.name, windows.description.facts().model_dump(), options.given()]
    return Source(name, read, settings=settings, classes=classes, preprocessing=options.preprocessing())


def _in_sessions(windows: Windows, options: Options) -> np.ndarray:
    """(N,) mask of the windows of the subjects and sessions that were asked for."""
    keep = np.ones(len(windows), bool)
    for kind, asked in (("subject", options.subjects), ("session", options.sessions)):
        if asked:
            column = getattr(windows.metadata, kind)
            check_ids(kind, asked, natural_sorted(np.unique(column[keep])), windows.description.source)
            keep &= np.isin(column, asked)
    return keep


def _new_classes(windows: Windows, options: Options) -> dict[str, str]:
    """What each class becomes under the event map; "" if the map leaves it out."""
    names = windows.metadata.classes
    if not options.events:
        return {name: name for name in names}
    class_map = ClassMap.typed(options.events, names, already_classes=True)
    class_map.check_all_occur(windows.description.classes, windows.description.source)
    return {name: class_map.class_of(name) for name in names}


def _new_facts(
    windows: Windows, options: Options, new_classes: Mapping[str, str], picks: Mapping[str, Mapping[str, int]]
) -> Facts:
    """The source's facts, under the new names of its classes and channels."""
    facts = windows.description.facts()
    facts.frequencies = mapped_frequencies(facts.frequencies, new_classes)
    if options.events:
        # Only the map's own classes can be joined here, since the source's are settled.
        facts.warnings += ClassMap.typed(options.events, found=()).merged_spellings(counts={})
    if options.subjects:
        facts.lost_subjects = {}  # those who were asked for all have windows
    old_positions, facts.positions = facts.positions, {}
    for name, index in picks.get("eeg", {}).items():
        old_name = windows.geometry["eeg"].channels[index]
        # A channel that is given a standard name moves to that name's place.
        moved = name != old_name and channels.channel_key(name) in standard_positions()
        if old_name in old_positions and not moved:
            facts.positions[name] = old_positions[old_name]
    return facts


def _copies(
    windows: Windows,
    rows: np.ndarray,
    labels: np.ndarray,
    picks: Mapping[str, Mapping[str, int]],
    eye_picks: Mapping[str, int],
) -> Iterator[Chunk]:
    window_bytes = sum(windows.signal(modality)[0].nbytes for modality in windows.geometry)
    step = max(1, CHUNK_BYTES // window_bytes)
    for first in range(0, len(rows), step):
        part = rows[first : first + step]
        signals = {}
        for modality, indices in picks.items():
            data = windows.signal(modality)[part][:, list(indices.values())]
            signals[modality] = Signal(data, windows.geometry[modality].sfreq, tuple(indices))
        columns = {name: getattr(windows.metadata, name)[part] for name in (*ID_COLUMNS, "split", "onset")}
        columns["label"] = labels[part]
        side_signals = _side_signals(windows, part, picks["eeg"], eye_picks) if "eeg" in picks else {}
        yield Chunk(windows.description.source, signals, columns, side_signals=side_signals)


def _side_signals(
    windows: Windows, rows: np.ndarray, eeg_picks: Mapping[str, int], eye_picks: Mapping[str, int]
) -> dict[str, Signal]:
    sfreq = windows.geometry["eeg"].sfreq
    signals = {}
    if eye_picks:
        data = RecordedChannels(windows).read(rows, np.array(list(eye_picks.values())))
        signals[EYES] = Signal(data, sfreq, tuple(eye_picks))
    before = side_signal(windows, BEFORE_CUE)
    if before:
        signals[BEFORE_CUE] = Signal(before.data[rows][:, list(eeg_picks.values())], sfreq, tuple(eeg_picks))
    return signals


def _eye_picks(windows: Windows, options: Options, picks: Mapping[str, Mapping[str, int]]) -> dict[str, int]:
    """The name, and the index among the recorded channels, of each eye channel that is not kept."""
    if "eeg" not in picks:
        return {}
    names = channels.renamed(RecordedChannels(windows).names, options)
    needed = eye_channels(names, windows.description.eog_channels, windows.description.positions)
    left_out = [name for name in names if name in needed and name not in picks["eeg"]]
    return {name: names.index(name) for name in left_out}


def _channel_picks(windows: Windows, options: Options) -> dict[str, dict[str, int]]:
    """By modality, the name and stored index of each channel to keep."""
    source = windows.description.source
    all_kinds: dict[str, str] = {}
    picks = {}
    for modality, geometry in windows.geometry.items():
        names = channels.renamed(geometry.channels, options)
        if len(set(names)) < len(names):
            raise InputError(f"After rename, two channels of {source} share a name. Change the map.")
        kinds = {name: channels.kind_in_array(name, modality) for name in names}
        all_kinds |= kinds
        kept = channels.chosen(kinds, options) if options.channels else names
        if kept:
            picks[modality] = {name: names.index(name) for name in kept}
    channels.check_asked(all_kinds, options, source)
    return picks
