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
from bench.stats.shots import CurvePredictions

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
    rows = [row for model, table in models.items() for row in _rows(model, table, classes)]
    write_text(path, csv_text([_header(classes), *rows]))


def write_predictions_by_seed(
    path: Path, classes: Sequence[str], models: Mapping[str, Mapping[int, Predictions]]
) -> None:
    """With several seeds, a last column tells them apart."""
    if all(len(by_seed) == 1 for by_seed in models.values()):
        only = {model: table for model, by_seed in models.items() for table in by_seed.values()}
        write_predictions(path, classes, only)
        return
    rows: list[Sequence[Any]] = [[*_header(classes), "seed"]]
    for model, by_seed in models.items():
        for seed, table in by_seed.items():
            rows += [(*row, seed) for row in _rows(model, table, classes)]
    write_text(path, csv_text(rows))


def write_curve_predictions(
    path: Path, classes: Sequence[str], models: Mapping[str, CurvePredictions]
) -> None:
    """Every budget's answers. `alone` is 1 where the model was trained on the calibration trials only."""
    several_seeds = any(len(by_seed) > 1 for curve in models.values() for by_seed in curve.values())
    columns = ["shots", "alone", "seed"] if several_seeds else ["shots", "alone"]
    rows: list[Sequence[Any]] = [[*_header(classes), *columns]]
    for model, curve in models.items():
        for budget, by_seed in curve.items():
            for seed, table in by_seed.items():
                values = (budget.shots, int(budget.alone), seed)[: len(columns)]
                rows += [(*row, *values) for row in _rows(model, table, classes)]
    write_text(path, csv_text(rows))


def _header(classes: Sequence[str]) -> list[str]:
    return ["model", "row", *ID_COLUMNS, "label", "predicted", *(f"p_{name}" for name in classes)]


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
