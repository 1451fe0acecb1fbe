"""Reading predictions.csv, whether bench or any other tool wrote it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.metadata import ID_COLUMNS, natural_sorted
from bench.data.table import Table, read_table
from bench.results.spreadsheet import unguard
from bench.stats.predictions import Predictions

ROWS_FILE = "rows.json"  # the windows that `bench score` read, by which `bench compare` matches runs

_SPELLINGS = {
    "label": "y y_true true true_label target truth actual",
    "predicted": "y_pred pred prediction predicted_label y_hat",
    "subject": "subject_id participant participant_id",
    "session": "session_id",
    "model": "decoder pipeline",
}
_ALIASES = {alias: column for column, aliases in _SPELLINGS.items() for alias in aliases.split()}
_MISSING = ("nan", "n/a", "#n/a")
_MOST_CLASSES = 200
_ROUNDING = 0.006  # per class: probabilities saved with two decimals


@dataclass(frozen=True, eq=False)
class PredictionsFile:
    classes: tuple[str, ...]
    models: dict[str, Predictions]
    numbered: bool  # it has a `row` column; without one, windows are numbered as they come


def read_predictions(path: Path) -> PredictionsFile:
    """Each model's predictions, sorted by row. Without a `model` column, the model is named as the file."""
    table = read_table(path, ("subject", "label"), _ALIASES)
    if not len(table):
        raise InputError(f"{path} has a header but no predictions. Give one row per test window.")
    classes, label, predicted, probability = _answers(table)
    ids = {name: _text(table.columns.get(name, [""] * len(table))) for name in ID_COLUMNS}
    table.filled("subject")
    names = _text(table.filled("model") if "model" in table.columns else [path.stem] * len(table))
    rows = _rows(table)
    models = {}
    for name in dict.fromkeys(names.tolist()):
        own = np.flatnonzero(names == name)
        own = own if rows is None else _by_row(table, own, rows)
        models[name] = Predictions(
            classes,
            np.arange(len(own)) if rows is None else rows[own],
            label=label[own],
            predicted=predicted[own],
            probability=None if probability is None else _checked(table, own, probability[own]),
            **{column: values[own] for column, values in ids.items()},
        )
    return PredictionsFile(classes, models, rows is not None)


def labelled_rows(table: Predictions) -> list[list[int | str]]:
    return [[row, table.classes[code]] for row, code in zip(table.row.tolist(), table.label, strict=True)]


def _text(cells: list[str]) -> np.ndarray:
    plain = {cell: unguard(cell) for cell in set(cells)}
    return np.array([plain[cell] for cell in cells])


def _class_key(name: str) -> str:
    """Equal for `Left` and `left`, and for `1` and the `1.0` of a column of floats."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", name).casefold()


def _spellings(names: Iterable[str]) -> dict[str, str]:
    """Each class's first spelling, by its key."""
    found: dict[str, str] = {}
    for name in dict.fromkeys(names):
        found.setdefault(_class_key(name), name)
    return found


def _named(table: Table, column: str) -> list[str]:
    names: list[str] = _text(table.filled(column)).tolist()
    for name in set(names):
        if name.casefold() in _MISSING:
            line = table.lines[names.index(name)]
            raise InputError(f"{table.path}, line {line}: `{column}` is {name!r}. Give every window a class.")
    return names


def _answers(table: Table) -> tuple[tuple[str, ...], np.ndarray, np.ndarray, np.ndarray | None]:
    """The classes, the true and the predicted class indices, and any (N, classes) probabilities."""
    labels = _named(table, "label")
    answers = _named(table, "predicted") if "predicted" in table.columns else []
    true, answered = _spellings(labels), _spellings(answers)
    columns = {_class_key(typed[2:]): key for key, typed in table.headers.items() if key.startswith("p_")}
    if not columns.keys() & true.keys():
        columns = {}  # such as p_value
    elif lacking := [name for key, name in (answered | true).items() if key not in columns]:
        raise InputError(
            f"{table.path} has probabilities for some classes, but no column p_{lacking[0]}. "
            "Give one for each class, or none."
        )
    _check_classes(table.path, true, answered, bool(columns))
    spelled = {key: table.headers[column][2:] for key, column in columns.items()} | answered | true
    classes = tuple(spelled.values() if columns else natural_sorted(spelled.values()))
    code = {name: classes.index(spelled[_class_key(name)]) for name in {*labels, *answers}}
    label = np.array([code[name] for name in labels])
    if not columns:
        return classes, label, np.array([code[name] for name in answers]), None
    # Without `predicted`, no probability may be missing.
    probability = np.array([table.numbers(key, np.nan if answers else None) for key in columns.values()]).T
    predicted = np.array([code[name] for name in answers]) if answers else probability.argmax(axis=1)
    return classes, label, predicted, probability


def _check_classes(path: Path, true: dict[str, str], answered: dict[str, str], probabilities: bool) -> None:
    if not (answered or probabilities):
        raise InputError(f"{path} has no column `predicted`. Add it, or a column p_<class> for each class.")
    if (count := len(true | answered)) > _MOST_CLASSES:
        raise InputError(
            f"{path} names {count:,} classes, and the limit is {_MOST_CLASSES}. "
            "`label` and `predicted` must hold class names, not scores."
        )
    if len(true) < 2:
        raise InputError(
            f"{path} has only the label {abridged([*true.values()])}. A score needs two or more."
        )
    # A class that is predicted but never tested is possible; one with a probability column is declared.
    strange, unused = answered.keys() - true.keys(), true.keys() - answered.keys()
    if strange and unused and not probabilities:
        raise InputError(
            f"{path}: `label` has {abridged(natural_sorted(true.values()))}, but `predicted` has "
            f"{abridged(natural_sorted(answered.values()))}. Use the same class names in both."
        )


def _rows(table: Table) -> np.ndarray | None:
    if "row" not in table.columns:
        return None
    rows = np.array(table.numbers("row"))
    for index in np.flatnonzero((rows % 1 != 0) | (np.abs(rows) > 2**53))[:1]:
        raise InputError(
            f"{table.path}, line {table.lines[index]}: `row` is {table.columns['row'][index]!r}. "
            "Write the window's index as a whole number, without separators."
        )
    return rows.astype(np.int64)


def _by_row(table: Table, own: np.ndarray, rows: np.ndarray) -> np.ndarray:
    own = own[np.argsort(rows[own], kind="stable")]
    for index in np.flatnonzero(np.diff(rows[own]) == 0)[:1]:
        raise InputError(
            f"{table.path}, lines {table.lines[own[index]]} and {table.lines[own[index + 1]]}: one model "
            f"predicts row {rows[own[index]]} twice. Keep one, or tell them apart in a `model` column."
        )
    return own


def _checked(table: Table, own: np.ndarray, probability: np.ndarray) -> np.ndarray | None:
    """One model's probabilities; None if it gives none at all."""
    if np.isnan(probability).all():
        return None
    sound = np.abs(probability.sum(axis=1) - 1) <= _ROUNDING * probability.shape[1]
    for index in np.flatnonzero(~sound | (probability < 0).any(axis=1))[:1]:
        raise InputError(
            f"{table.path}, line {table.lines[own[index]]}: the p_ columns must lie between 0 and 1 and sum "
            "to 1. Give probabilities, or delete those columns."
        )
    return probability
