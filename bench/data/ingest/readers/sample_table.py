"""Tables with a row for each sample, as muse-lsl, OpenBCI, Emotiv and spreadsheets save them."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError, unknown_name
from bench.core.text import abridged
from bench.data.ingest.channels import CLASS_COLUMN, is_digital, is_position, kind_of
from bench.data.ingest.events import annotate
from bench.data.ingest.readers.contents import MICROVOLT, Contents, Hints, in_seconds, in_volts, true_rate
from bench.data.ingest.readers.sample_columns import Column, find_sample_header, read_columns
from bench.data.ingest.timeline import Timeline, timeline_of_stamps
from bench.data.ingest.triggers import levels_of
from bench.data.recordings import Marker
from bench.data.table import column_key

SUFFIXES = (".csv", ".tsv", ".txt")

_CLOCK = re.compile(r"(?i).*time.*|t|ts|sec|seconds|ms")
_NUMBERED_ELECTRODE = re.compile(r"(?i)(eeg|exg|e|ch|chan|channel|electrode|e[ex]g\W*channel)[\W_]*\d+")
_TEXT = "text"  # in place of a kind of channel
_MIND_MONITOR_PREFIX = "RAW_"
# A clock without a unit is in the largest of s, ms, µs and ns that gives EEG a rate within these bounds.
_LEAST_RATE, _MOST_RATE = 10.0, 50_000.0
_ROWS_APART = 500  # for a first idea of the time between rows, which bursts of equal stamps must not spoil
_USUAL_RATES = (100, 125, 128, 160, 200, 220, 250, 256, 300, 500, 512, 1000, 1024, 2000, 2048)
_CLOCK_TOLERANCE = 0.005  # a rate measured this near to a usual one is that one
_LEAST_HELD_SECONDS = 0.25


def read(path: Path, hints: Hints) -> Contents:
    header = find_sample_header(path, hints.encoding)
    columns = read_columns(path, header, hints.encoding)
    timeline = _timeline(columns, required=not (hints.sfreq or header.declared_rate))
    rate, notes = _rate(hints.sfreq, header.declared_rate, timeline, path.name)
    channels, markers, unread = [], [], []
    for column, kind in zip(columns, _kinds(columns, hints.event_column), strict=True):
        if kind == "stim" and not _is_trigger_line(column, rate):
            markers += _labelled_rows(column, rate)
        elif kind != _TEXT:
            channels.append((column, kind))
        elif not _CLOCK.fullmatch(column.name):
            unread.append(column.name)
    if not channels:
        raise InputError(f"none of its columns holds a signal: {abridged(header.names)}. List the recording.")
    if unread:
        notes.append(f"Columns left out, of which --event-column can name one as events: {abridged(unread)}.")
    raw = _as_raw(channels, rate)
    annotate(raw, markers)  # they belong to their rows, whatever the clock says
    return Contents(raw, timeline=timeline, notes=notes)


def _rate(
    given: float | None, declared: float | None, timeline: Timeline | None, file: str
) -> tuple[float, list[str]]:
    """The user's rate, or the one above the table, or the clock's. There is at least one of them."""
    if given:
        return given, []
    if timeline and declared:
        return true_rate(declared, timeline, file)
    if timeline:
        return _rounded(timeline.rate), []
    assert declared
    return declared, []


def _as_raw(channels: list[tuple[Column, str]], rate: float) -> Any:
    import mne

    kinds, samples = {}, []
    for column, kind in channels:
        name = column.name.removeprefix(_MIND_MONITOR_PREFIX) if kind == "eeg" else column.name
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
    return any(map(_is_electrode, names))


def _is_electrode(name: str) -> bool:
    return is_position(name.removeprefix(_MIND_MONITOR_PREFIX)) or bool(_NUMBERED_ELECTRODE.fullmatch(name))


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
    if kind == "stim" or _is_electrode(column.name):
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
    lengths = [level.length for level in levels_of(codes) if level.code != 0]
    is_held = not lengths or np.median(lengths) >= _LEAST_HELD_SECONDS * rate
    return bool(is_held and re.fullmatch(CLASS_COLUMN, column.name.casefold()))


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
    return [Marker(level.first / rate, str(names[level.code]), level.length / rate) for level in levels]


def _timeline(columns: list[Column], required: bool) -> Timeline | None:
    """From the first column of times that is of use."""
    clocks = [column for column in columns if _CLOCK.fullmatch(column.name)]
    faults = []
    for column in clocks:
        try:
            return _timeline_of(column)
        except InputError as fault:
            faults.append(str(fault))
    if required:
        cause = faults[0] if faults else "it has no column `time` or `timestamp`."
        raise InputError(f"{cause} Without times, give the sampling rate in the manifest's column `sfreq`.")
    return None


def _timeline_of(clock: Column) -> Timeline:
    is_empty = clock.cells.isna()
    if is_empty.any():
        raise InputError(f"line {is_empty.idxmax()}: `{clock.name}` is empty. Fill it in or delete the row.")
    if not clock.is_plainly_numeric and ":" in str(clock.cells.iloc[0]):
        seconds = _times_of_day(clock)
    else:
        values = clock.numbers()
        seconds = (values - values[0]) * (
            in_seconds(clock.unit or clock.name) or _unit_of(clock.name, values)
        )
    timeline = timeline_of_stamps(seconds)
    if timeline is None or timeline.rate > _MOST_RATE:
        raise InputError(
            f"`{clock.name}` does not advance from row to row. A spreadsheet may have rounded it."
        )
    return timeline


def _times_of_day(clock: Column) -> np.ndarray:
    """Seconds since the first row, of times such as 2024-03-01 12:00:53.329, with or without the date."""
    import pandas as pd

    texts = pd.Series(clock.texts()).str.replace(",", ".", regex=False)
    with suppress(ValueError):
        times = (
            pd.to_datetime(texts, format="ISO8601", utc=True) if "-" in texts[0] else pd.to_timedelta(texts)
        )
        return (times - times[0]).dt.total_seconds().to_numpy()
    raise InputError(f"`{clock.name}` has times that are not like 2024-03-01 12:00:53.329 or 12:00:53.329.")


def _unit_of(name: str, values: np.ndarray) -> float:
    """Seconds in one unit of a clock that does not name it."""
    rows = min(_ROWS_APART, len(values) // 2)
    step = np.median(values[rows:] - values[: len(values) - rows]) / max(1, rows)
    if values[0] in (0, 1) and (np.diff(values) == 1).all():
        raise InputError(f"`{name}` counts 1 for each row. If those are milliseconds, call it `{name} (ms)`.")
    for seconds in (1.0, 1e-3, 1e-6):
        if step * seconds <= 1.01 / _LEAST_RATE:
            return seconds
    return 1e-9


def _rounded(measured: float) -> float:
    """The device's own rate, which a computer's clock measures a little high or low."""
    for usual in _USUAL_RATES:
        if abs(measured - usual) <= _CLOCK_TOLERANCE * usual:
            return float(usual)
    return float(f"{measured:.4g}")
