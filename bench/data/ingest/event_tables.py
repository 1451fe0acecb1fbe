"""BIDS-style tables of events."""

import math
from pathlib import Path

from bench.core.errors import unknown_name
from bench.data.recordings import Marker
from bench.data.table import column_key, read_table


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
