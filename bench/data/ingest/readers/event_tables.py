"""BIDS-style tables of events. Every row becomes an event, or is counted as left out."""

import math
from dataclasses import dataclass
from pathlib import Path

from bench.core.errors import InputError, unknown_name
from bench.data.identifiers import misspelt
from bench.data.numerals import AMBIGUOUS, MISSING
from bench.data.recordings import Marker
from bench.data.table import Table, column_key, read_table

_ALIASES = {
    f"{column}_{unit}": column
    for column in ("onset", "duration")
    for unit in ("s", "(s)", "[s]", "sec", "(sec)", "seconds", "(seconds)")
}
_BIDS_NAMING = ("trial_type", "value")
_OTHER_NAMING = ("description", "label", "class", "condition", "event", "marker")  # in tables without those


@dataclass(frozen=True)
class EventTable:
    markers: list[Marker]  # in time order
    lost: list[tuple[str, str]]  # the name, or "", of each row that is no event, and why


def read_events(path: Path, column: str = "", encoding: str | None = None) -> EventTable:
    """An event is named by `column`, or else by its trial_type, or by its value where it has none."""
    table = read_table(path, ["onset"], _ALIASES, encoding)
    naming = _naming_columns(table, column)
    onsets = table.numbers("onset", missing=math.nan)
    _check_points(table, onsets)
    durations = table.numbers("duration", missing=0.0) if "duration" in table.columns else [0.0] * len(table)
    markers, lost = [], []
    for row, onset, duration in zip(table.rows(), onsets, durations, strict=True):
        names = [row[key] for key in naming if row[key] not in MISSING]
        if not names:
            lost.append(("", f"its row of the events table has no {' or '.join(naming)}"))
        elif math.isnan(onset):
            lost.append(("", "its row of the events table has no onset"))
        else:
            # One trial_type may cover several values, which MNE-BIDS calls type/value.
            aliases = ("/".join(names), names[1]) if len(names) > 1 else ()
            markers.append(Marker(onset, names[0], duration, aliases))
    return EventTable(sorted(markers, key=lambda marker: marker.onset), lost)


def _naming_columns(table: Table, asked: str) -> list[str]:
    if asked:
        if column_key(asked) not in table.columns:
            raise unknown_name(f"event_column of {table.path.name}:", asked, table.columns)
        return [column_key(asked)]
    for key, typed in table.headers.items():
        if misspelt(key, ["trial_type"], table.columns):
            raise InputError(f"{table.path} has the column `{typed}`. If it means `trial_type`, rename it.")
    naming = [key for key in _BIDS_NAMING if key in table.columns]
    if naming:
        return naming
    others = [key for key in _OTHER_NAMING if key in table.columns]
    if len(others) == 1:
        return others
    if len(table) == 0:
        return []
    raise InputError(
        f"{table.path} has no column `trial_type` or `value`. "
        f"Say which of {', '.join(table.headers.values())} names the events, with --event-column."
    )


def _check_points(table: Table, onsets: list[float]) -> None:
    """Refuse onsets such as 1.012 where the point seems to separate thousands.

    It does if they are in order only when read so, or if the durations have decimal commas.
    """
    known = [row for row, onset in enumerate(onsets) if not math.isnan(onset)]
    cells = table.columns["onset"]
    pointed = [row for row in known if "." in cells[row]]
    if not pointed or not all(cells[row].isdecimal() or AMBIGUOUS.fullmatch(cells[row]) for row in known):
        return
    as_read = [onsets[row] for row in known]
    as_thousands = [onsets[row] * (1000 if "." in cells[row] else 1) for row in known]
    ordered_as_thousands = as_read != sorted(as_read) and as_thousands == sorted(as_thousands)
    if ordered_as_thousands or any("," in cell for cell in table.columns.get("duration", ())):
        remedy = "Its point seems to separate thousands. Write the onsets without such separators."
        raise table.fault("onset", pointed[0], remedy)
