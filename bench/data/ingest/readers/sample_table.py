"""Tables with a row for each sample, as muse-lsl, OpenBCI, Emotiv and spreadsheets save them."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError, unknown_name
from bench.core.text import abridged
from bench.data.ingest.channels import CLASS_COLUMN, is_digital, kind_of
from bench.data.ingest.events import annotate
from bench.data.ingest.readers.contents import Contents, Hints
from bench.data.ingest.readers.sample_clock import is_clock, timing_of
from bench.data.ingest.readers.sample_columns import (
    MIND_MONITOR_PREFIX,
    Column,
    find_sample_header,
    is_electrode,
    read_columns,
)
from bench.data.ingest.triggers import Level, levels_of
from bench.data.ingest.units import MICROVOLT, in_volts
from bench.data.labels import event_key
from bench.data.recordings import Marker
from bench.data.table import column_key

SUFFIXES = (".csv", ".tsv", ".txt")

_TEXT = "text"  # in place of a kind of channel
_LEAST_HELD_SECONDS = 0.25  # a code that lasts this long is no pulse


def read(path: Path, hints: Hints) -> Contents:
    header = find_sample_header(path, hints.encoding)
    columns = read_columns(path, header, hints.encoding)
    rate, timeline, notes = timing_of(columns, hints.sfreq, header.declared_rate, path.name)
    channels, markers, unread = [], [], []
    for column, kind in zip(columns, _kinds(columns, hints.event_column), strict=True):
        if kind == "stim" and not _is_trigger_line(column, rate):
            markers += _labelled_rows(column, rate)
        elif kind != _TEXT:
            channels.append((column, kind))
        elif not is_clock(column):
            unread.append(column.name)
    if not channels:
        raise InputError(f"none of its columns holds a signal: {abridged(header.names)}. List the recording.")
    if unread:
        notes.append(f"Columns left out, of which --event-column can name one as events: {abridged(unread)}.")
    raw = _as_raw(channels, rate)
    annotate(raw, markers)  # they belong to their rows, whatever the clock says
    return Contents(raw, timeline=timeline, notes=notes)


def _as_raw(channels: list[tuple[Column, str]], rate: float) -> Any:
    import mne

    kinds, samples = {}, []
    for column, kind in channels:
        name = column.name.removeprefix(MIND_MONITOR_PREFIX) if kind == "eeg" else column.name
        if name in kinds and kind == "misc":
            continue  # OpenBCI has several columns `Other` and `Not Used`
        if name in kinds:
            raise InputError(f"it has two columns called `{name}`. Rename or delete one.")
        kinds[name] = kind
        scale = in_volts(column.unit) or MICROVOLT
        samples.append(column.numbers() if kind == "stim" else scale * column.numbers())
    return mne.io.RawArray(np.array(samples), mne.create_info(list(kinds), rate, list(kinds.values())))


def is_recording(path: Path) -> bool:
    """Whether a text file is a table of samples, and not of events or of a subject's answers."""
    try:
        names = find_sample_header(path, "latin-1").names  # in which any bytes are text
    except InputError:
        return False
    return any(map(is_electrode, names))


def _kinds(columns: list[Column], event_column: str) -> list[str]:
    """Each column's kind of channel, or _TEXT."""
    keys = [column_key(column.name) for column in columns]
    if event_column and column_key(event_column) not in keys:
        raise unknown_name("event_column", event_column, keys)
    kinds = [_kind(column) for column in columns]
    if event_column:
        kinds = [_TEXT if kind == "stim" else kind for kind in kinds]
        kinds[keys.index(column_key(event_column))] = "stim"
    return kinds


def _kind(column: Column) -> str:
    kind = kind_of(column.name, "eeg")
    if kind == "stim" or is_electrode(column.name):
        return kind
    if kind == "misc":
        return kind if column.is_plainly_numeric else _TEXT
    if not column.is_mostly_numeric:
        return _TEXT
    return "misc" if kind == "eeg" and _is_no_signal(column.numbers()) else kind


def _is_no_signal(values: np.ndarray) -> bool:
    """Whether a column of an unknown name is constant, mostly empty, or a flag, a label or a counter."""
    filled = values[np.isfinite(values)]
    return len(filled) < len(values) / 2 or np.ptp(filled) == 0 or is_digital(values)


def _is_trigger_line(column: Column, rate: float) -> bool:
    """Whether a column of events has a whole number in most rows, of which 0 means that nothing happens."""
    if not column.is_mostly_numeric:
        return False
    try:
        values = column.numbers()
    except InputError:
        return False  # names among the numbers
    filled = values[np.isfinite(values)]
    if len(filled) <= len(values) / 2 or (filled != filled.round()).any():
        return False
    return not _holds_classes(column, np.nan_to_num(values), rate)


def _holds_classes(column: Column, codes: np.ndarray, rate: float) -> bool:
    """Whether a column gives every row its class, so that 0 is a class too."""
    levels = [level for level in levels_of(codes) if level.code != 0]
    return _are_held(levels, rate) and bool(re.fullmatch(CLASS_COLUMN, column.name.casefold()))


def _labelled_rows(column: Column, rate: float) -> list[Marker]:
    """An event wherever a name appears in the column, which lasts for as many rows as repeat it."""
    names, codes = np.unique(["", *column.texts()], return_inverse=True)
    codes = codes[1:]  # the empty name sorts first, and so has the code 0
    is_zero = np.array([bool(re.fullmatch(r"0([.,]0*)?", name)) for name in names])[codes]
    without_zero = np.where(is_zero, 0, codes)
    zero_fills_the_gaps = is_zero.sum() > np.count_nonzero(codes == 0)
    if zero_fills_the_gaps and not _holds_classes(column, without_zero, rate):
        codes = without_zero
    levels = [level for level in levels_of(codes) if level.code != 0]
    _check_spelling(column, names.tolist(), levels, rate)
    return [Marker(level.first / rate, str(names[level.code]), level.length / rate) for level in levels]


def _check_spelling(column: Column, names: list[str], levels: list[Level], rate: float) -> None:
    """A class that is respelled or mistyped while it is held would count as further trials."""
    is_held = _are_held(levels, rate)
    for earlier, later in pairwise(levels):
        if earlier.first + earlier.length < later.first:
            continue
        before, after = names[earlier.code], names[later.code]
        is_respelled = event_key(before).casefold() == event_key(after).casefold()
        is_slip = is_held and min(earlier.length, later.length) == 1 and later is not levels[-1]
        if is_respelled or is_slip:
            line = column.cells.index[later.first]
            raise InputError(
                f"line {line}: `{column.name}` changes from {before!r} to {after!r} within what seems one "
                "trial. Spell one class one way, or put an empty cell between two trials."
            )


def _are_held(levels: list[Level], rate: float) -> bool:
    return not levels or bool(np.median([level.length for level in levels]) >= _LEAST_HELD_SECONDS * rate)
