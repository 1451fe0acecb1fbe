"""CSV files in which users' text stays text, and predictions.csv."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bench.core.files import write_text
from bench.data.metadata import ID_COLUMNS
from bench.stats.predictions import Predictions
from bench.stats.shots import CurvePredictions

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


class _Part(NamedTuple):
    """Consecutive rows of predictions.csv."""

    model: str
    table: Predictions
    last_columns: dict[str, int]  # by its head, the value that all these rows have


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
    _write(path, classes, [_Part(model, table, {}) for model, table in models.items()])


def write_predictions_by_seed(
    path: Path, classes: Sequence[str], models: Mapping[str, Mapping[int, Predictions]]
) -> None:
    parts = []
    for model, by_seed in models.items():
        parts += [_Part(model, table, {"seed": seed}) for seed, table in by_seed.items()]
    _write(path, classes, parts)


def write_curve_predictions(
    path: Path, classes: Sequence[str], models: Mapping[str, CurvePredictions]
) -> None:
    """Every budget's answers. `alone` is 1 where the model was trained on the calibration trials only."""
    parts = []
    for model, curve in models.items():
        for budget, by_seed in curve.items():
            for seed, table in by_seed.items():
                last_columns = {"shots": budget.shots, "alone": int(budget.alone), "seed": seed}
                parts.append(_Part(model, table, last_columns))
    _write(path, classes, parts)


def _write(path: Path, classes: Sequence[str], parts: Sequence[_Part]) -> None:
    """The column `seed` is left out unless there are several."""
    last_heads = list(dict.fromkeys(head for part in parts for head in part.last_columns))
    if "seed" in last_heads and len({part.last_columns["seed"] for part in parts}) == 1:
        last_heads.remove("seed")
    probabilities = [f"p_{name}" for name in classes]
    rows: list[Sequence[Any]] = [
        ["model", "row", *ID_COLUMNS, "label", "predicted", *probabilities, *last_heads]
    ]
    for part in parts:
        last_cells = [part.last_columns[head] for head in last_heads]
        rows += [(*row, *last_cells) for row in _rows(part.model, part.table, classes)]
    write_text(path, csv_text(rows))


def _rows(model: str, table: Predictions, classes: Sequence[str]) -> Iterable[tuple[Any, ...]]:
    count = len(table.row)
    columns = [[model] * count, table.row.tolist()]
    columns += [getattr(table, column).tolist() for column in ID_COLUMNS]
    columns.append([classes[code] for code in table.label])
    columns.append([classes[code] for code in table.predicted])
    if table.probability is None:
        columns += [[""] * count for _ in classes]
    else:
        columns += table.probability.T.tolist()
    return zip(*columns, strict=True)
