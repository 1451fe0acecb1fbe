"""CSV files in which users' text stays text, and predictions.csv."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.core.files import write_text
from bench.data.metadata import ID_COLUMNS
from bench.stats.predictions import Predictions

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    """The inverse of `guard`."""
    return text[1:] if guard(text[1:]) == text else text


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def write_predictions(path: Path, classes: Sequence[str], models: Mapping[str, Predictions]) -> None:
    header = ["model", "row", *ID_COLUMNS, "label", "predicted", *(f"p_{name}" for name in classes)]
    rows: list[Sequence[Any]] = [header]
    for model, table in models.items():
        count = len(table.row)
        columns = [[model] * count, table.row.tolist()]
        columns += [getattr(table, column).tolist() for column in ID_COLUMNS]
        columns.append([classes[code] for code in table.label])
        columns.append([classes[code] for code in table.predicted])
        if table.probability is None:
            columns += [[""] * count for _ in classes]
        else:
            columns += table.probability.T.tolist()
        rows += zip(*columns, strict=True)
    write_text(path, csv_text(rows))
