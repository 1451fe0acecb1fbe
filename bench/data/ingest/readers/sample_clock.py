"""The rate and the pauses of a table of samples, from its column of times."""

import re

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.channels import CLOCK_COLUMN
from bench.data.ingest.readers.contents import true_rate
from bench.data.ingest.readers.sample_columns import Column
from bench.data.ingest.readers.timeline import Timeline, timeline_of_stamps
from bench.data.ingest.units import in_seconds

# A clock without a unit is in the largest of s, ms, µs and ns that gives EEG a rate within these bounds.
_LEAST_RATE, _MOST_RATE = 9.9, 50_000.0
_ROWS_APART = 500  # for a first idea of the time between rows, which bursts of equal stamps must not spoil
_USUAL_RATES = (100, 125, 128, 160, 200, 220, 250, 256, 300, 500, 512, 1000, 1024, 2000, 2048)
_CLOCK_TOLERANCE = 0.005  # a rate measured this near to a usual one is that one


class _NoClockError(Exception):
    """A column is named like a clock, but does not time the rows."""


def is_clock(column: Column) -> bool:
    return bool(re.fullmatch(CLOCK_COLUMN, column.name.casefold()))


def timing_of(
    columns: list[Column], given: float | None, declared: float | None, file: str
) -> tuple[float, Timeline | None, list[str]]:
    """The rate, the timeline if there is a clock, and notes.

    The rate is the one that the user gave, or else the one declared above the table, or else the clock's.
    """
    causes = []
    for column in filter(is_clock, columns):
        try:
            timeline = _timeline(column)
        except _NoClockError as cause:
            causes.append(str(cause))
            continue
        if given:
            return given, timeline, []
        if declared:
            rate, notes = true_rate(declared, timeline, file)
            return rate, timeline, notes
        return _rounded(timeline.rate), timeline, []
    stated = given or declared
    if stated:
        return stated, None, []
    causes.append("it has no column `time` or `timestamp`.")
    raise InputError(f"{causes[0]} Without times, give the sampling rate in the manifest's column `sfreq`.")


def _timeline(clock: Column) -> Timeline:
    if not clock.is_mostly_filled or not clock.is_mostly_numeric:
        raise _NoClockError(f"`{clock.name}` has no time in most rows.")
    is_time_of_day = ":" in str(clock.cells.dropna().iloc[0])
    values = _times_of_day(clock) if is_time_of_day else clock.numbers()
    is_missing = ~np.isfinite(values)
    if is_missing.any():
        raise clock.fault(int(is_missing.argmax()), "Write its time or delete the row.")
    unit = 1.0 if is_time_of_day else _unit(clock, values)
    timeline = timeline_of_stamps(unit * (values - values[0]))
    if timeline is None or timeline.rate > _MOST_RATE:
        raise _NoClockError(
            f"`{clock.name}` does not advance from row to row. A spreadsheet may have rounded it."
        )
    return timeline


def _times_of_day(clock: Column) -> np.ndarray:
    """Seconds since the earliest of times such as 2024-03-01 12:00:53.329, with or without the date."""
    import pandas as pd

    texts = pd.Series(clock.texts()).str.replace(",", ".", regex=False)
    if "-" in texts[0]:
        times = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    else:
        times = pd.to_timedelta(texts, errors="coerce")
    if times.isna().mean() > 0.5:
        raise _NoClockError(
            f"`{clock.name}` has times that are not like 2024-03-01 12:00:53.329 or 12:00:53.329."
        )
    return (times - times.min()).dt.total_seconds().to_numpy()


def _unit(clock: Column, values: np.ndarray) -> float:
    """Seconds in one unit of a clock."""
    named = in_seconds(clock.unit or clock.name)
    if named:
        return named
    if values[0] in (0, 1) and (np.diff(values) == 1).all():
        name = clock.name
        raise _NoClockError(
            f"`{name}` counts 1 for each row. If those are milliseconds, call it `{name} (ms)`."
        )
    rows = min(_ROWS_APART, len(values) // 2)
    step = np.median(values[rows:] - values[: len(values) - rows]) / max(1, rows)
    for seconds in (1.0, 1e-3, 1e-6):
        if step * seconds <= 1 / _LEAST_RATE:
            return seconds
    return 1e-9


def _rounded(measured: float) -> float:
    """The device's own rate, which a computer's clock measures a little high or low."""
    for usual in _USUAL_RATES:
        if abs(measured - usual) <= _CLOCK_TOLERANCE * usual:
            return float(usual)
    return float(f"{measured:.4g}")
