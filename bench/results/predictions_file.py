"""Reading predictions.csv, whether bench or any other tool wrote it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.identifiers import check_spellings
from bench.data.labels import RENAME_ONE, class_keys, merge_warnings
from bench.data.metadata import ID_COLUMNS, natural_sorted
from bench.data.numerals import MISSING_NAME
from bench.data.table import Table, read_table
from bench.data.windows import DataWarning
from bench.results.spreadsheet import unguard
from bench.stats.predictions import Predictions
from bench.stats.shots import Budget

_OTHER_HEADERS = {
    "label": ("y", "y_true", "true", "true_label", "target", "truth", "actual"),
    "predicted": ("y_pred", "pred", "prediction", "predicted_label", "y_hat"),
    "subject": ("subject_id", "participant", "participant_id"),
    "session": ("session_id",),
    "model": ("decoder", "pipeline"),
}
_ALIASES = {header: column for column, headers in _OTHER_HEADERS.items() for header in headers}
_PROBABILITY = "p_"  # before a class's name
_MOST_CLASSES = 200
_ROUNDING = 0.006  # per class: probabilities saved with two decimals
_LARGEST_ROW = 2**53  # beyond it, a float no longer holds every whole number


@dataclass(frozen=True, eq=False)
class PredictionsFile:
    classes: tuple[str, ...]
    by_seed: dict[str, dict[int | None, Predictions]]  # by model; under None if the file repeats no seed
    numbered: bool  # it has a `row` column; without one, windows are numbered as they come
    warnings: list[DataWarning]
    # Of each model whose windows recur under several calibration budgets. `by_seed` holds the largest.
    curves: dict[str, dict[Budget, dict[int | None, Predictions]]] = field(default_factory=dict)

    @property
    def models(self) -> dict[str, Predictions]:
        """Each model's predictions under its first seed."""
        return {name: next(iter(by_seed.values())) for name, by_seed in self.by_seed.items()}


@dataclass(frozen=True, eq=False)
class _Answers:
    """An entry for each line of the file, whichever model it belongs to."""

    classes: tuple[str, ...]
    label: np.ndarray  # index into `classes`, as is the next
    predicted: np.ndarray
    probability: np.ndarray | None  # (N, classes); NaN where a model gives none
    warnings: list[DataWarning]


def read_predictions(path: Path) -> PredictionsFile:
    """Each model's predictions, sorted by row. Without a `model` column, the model is named as the file."""
    table = read_table(path, ("subject", "label"), _ALIASES, name_prefix=_PROBABILITY)
    if not len(table):
        raise InputError(f"{path} has a header but no predictions. Give one row per test window.")
    answers = _read_answers(table)
    table.filled("subject")
    ids = {column: _text(table.columns.get(column, [""] * len(table))) for column in ID_COLUMNS}
    check_spellings(zip(ids["subject"].tolist(), ids["session"].tolist(), strict=True), str(path))
    names = _text(table.filled("model") if "model" in table.columns else [path.stem] * len(table))
    rows = _read_rows(table)

    def predictions_in(lines: np.ndarray) -> Predictions:
        if rows is not None:
            lines = _sorted_by_row(table, lines, rows)
        return Predictions(
            answers.classes,
            np.arange(len(lines)) if rows is None else rows[lines],
            label=answers.label[lines],
            predicted=answers.predicted[lines],
            probability=_probability_of(table, lines, answers),
            **{column: values[lines] for column, values in ids.items()},
        )

    def by_seed_in(lines: np.ndarray) -> dict[int | None, Predictions]:
        by_seed = _lines_by_seed(table, lines, ids["subject"], rows)
        return {seed: predictions_in(of_seed) for seed, of_seed in by_seed.items()}

    models = {}
    curves = {}
    for name in dict.fromkeys(names.tolist()):
        lines = np.flatnonzero(names == name)
        by_budget = _lines_by_budget(table, lines, ids["subject"], rows)
        if by_budget:
            curves[name] = {budget: by_seed_in(of_budget) for budget, of_budget in by_budget.items()}
            largest = max(by_budget, key=lambda budget: (not budget.alone, budget.shots))
            models[name] = curves[name][largest]
        else:
            models[name] = by_seed_in(lines)
    return PredictionsFile(answers.classes, models, rows is not None, answers.warnings, curves)


def _lines_by_seed(
    table: Table, lines: np.ndarray, subject: np.ndarray, rows: np.ndarray | None
) -> dict[int | None, np.ndarray]:
    """One model's lines. A `seed` column divides them if windows recur, but not if it goes by fold."""
    groups = _repetitions(table, ["seed"], lines, subject, rows)
    if not groups:
        return {None: lines}
    return {_whole_number(table, "seed", group[0]): group for group in groups}


def _lines_by_budget(
    table: Table, lines: np.ndarray, subject: np.ndarray, rows: np.ndarray | None
) -> dict[Budget, np.ndarray]:
    """One model's lines by their `shots` and `alone`; empty unless windows recur under those."""
    if "shots" not in table.columns:
        return {}
    by_budget = {}
    for group in _repetitions(table, ["shots", "alone"], lines, subject, rows):
        alone = "alone" in table.columns and _whole_number(table, "alone", group[0]) > 0
        by_budget[Budget(_whole_number(table, "shots", group[0]), alone)] = group
    return by_budget


def _repetitions(
    table: Table, columns: list[str], lines: np.ndarray, subject: np.ndarray, rows: np.ndarray | None
) -> list[np.ndarray]:
    """The lines grouped by those of `columns` that the table has, if the groups repeat the same windows."""
    present = [table.columns[column] for column in columns if column in table.columns]
    if not present:
        return []
    by_value = defaultdict(list)
    for line in lines.tolist():
        by_value[tuple(cells[line] for cells in present)].append(line)
    groups = [np.array(group) for group in by_value.values()]
    if rows is None:
        sizes = [Counter(subject[group].tolist()) for group in groups]
        windows_recur = all(size == sizes[0] for size in sizes)
    else:
        windows_recur = len(np.unique(rows[lines])) < len(lines)
    return groups if len(groups) > 1 and windows_recur else []


def _whole_number(table: Table, column: str, line: int) -> int:
    cell = table.columns[column][line]
    if not cell.isdecimal():
        raise table.fault(column, line, "Write a whole number.")
    return int(cell)


def _text(cells: list[str]) -> np.ndarray:
    plain = {cell: unguard(cell) for cell in set(cells)}
    return np.array([plain[cell] for cell in cells])


def _spellings(names: Iterable[str], keys: Mapping[str, str]) -> dict[str, str]:
    """Each class's first spelling, by its key."""
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        spellings.setdefault(keys[name], name)
    return spellings


def _merged(names: list[str], keys: Mapping[str, str]) -> list[DataWarning]:
    counts = Counter(names)
    groups = defaultdict(list)
    for name in counts:
        groups[keys[name]].append(name)
    return merge_warnings(groups.values(), counts, RENAME_ONE)


def _class_names(table: Table, column: str) -> list[str]:
    names: list[str] = _text(table.filled(column)).tolist()
    for name in dict.fromkeys(names):
        if name in MISSING_NAME:
            raise table.fault(column, names.index(name), "Give every window a class.")
    return names


def _read_answers(table: Table) -> _Answers:
    labels = _class_names(table, "label")
    predictions = _class_names(table, "predicted") if "predicted" in table.columns else []
    named = {
        typed[len(_PROBABILITY) :]: column
        for column, typed in table.headers.items()
        if column.startswith(_PROBABILITY)
    }
    keys = class_keys(set(labels), set(predictions), keep_apart=named)
    true, answered = _spellings(labels, keys), _spellings(predictions, keys)
    columns = _probability_columns(table, {keys[name]: named[name] for name in named}, true, answered)
    warnings = _merged(labels + predictions, keys)
    _check_classes(table.path, true, answered, has_probabilities=bool(columns))

    # A class is spelled as its labels are, else as its predictions, else as its column.
    spellings = {key: table.headers[column][len(_PROBABILITY) :] for key, column in columns.items()}
    spellings |= answered | true
    classes = tuple(spellings.values() if columns else natural_sorted(spellings.values()))
    codes = {name: classes.index(spellings[keys[name]]) for name in {*labels, *predictions}}
    label = np.array([codes[name] for name in labels])
    predicted = np.array([codes[name] for name in predictions])
    if not columns:
        return _Answers(classes, label, predicted, None, warnings)

    missing = np.nan if predictions else None  # without `predicted`, no probability may be missing
    probability = np.column_stack([table.numbers(column, missing) for column in columns.values()])
    if not predictions:
        predicted = probability.argmax(axis=1)
    return _Answers(classes, label, predicted, probability, warnings)


def _probability_columns(
    table: Table, columns: dict[str, str], true: dict[str, str], answered: dict[str, str]
) -> dict[str, str]:
    """`columns`, the p_ columns by their class's key, or none if they hold no probabilities."""
    if columns.keys().isdisjoint(true):
        return {}  # they are something else, such as p_value
    for key, name in (answered | true).items():
        if key not in columns:
            raise InputError(
                f"{table.path} has probabilities for some classes, but no column p_{name}. "
                "Give one for each class, or none."
            )
    return columns


def _check_classes(
    path: Path, true: dict[str, str], answered: dict[str, str], has_probabilities: bool
) -> None:
    if not answered and not has_probabilities:
        raise InputError(f"{path} has no column `predicted`. Add it, or a column p_<class> for each class.")
    count = len(true | answered)
    if count > _MOST_CLASSES:
        raise InputError(
            f"{path} names {count:,} classes, and the limit is {_MOST_CLASSES}. "
            "`label` and `predicted` must hold class names, not scores."
        )
    labels = abridged(natural_sorted(true.values()))
    if len(true) < 2:
        raise InputError(f"{path} has only the label {labels}. A score needs two or more.")
    # A class that is predicted but never tested is possible; one with a probability column is declared.
    only_predicted = answered.keys() - true.keys()
    never_predicted = true.keys() - answered.keys()
    if only_predicted and never_predicted and not has_probabilities:
        raise InputError(
            f"{path}: `label` has {labels}, but `predicted` has "
            f"{abridged(natural_sorted(answered.values()))}. Use the same class names in both."
        )


def _read_rows(table: Table) -> np.ndarray | None:
    if "row" not in table.columns:
        return None
    rows = np.array(table.numbers("row"))
    unusable = (rows % 1 != 0) | (np.abs(rows) > _LARGEST_ROW)
    if unusable.any():
        remedy = "Write the window's index as a whole number, without separators."
        raise table.fault("row", int(unusable.argmax()), remedy)
    return rows.astype(np.int64)


def _sorted_by_row(table: Table, lines: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`lines` index one model's entries in the table."""
    lines = lines[np.argsort(rows[lines], kind="stable")]
    repeated = np.flatnonzero(np.diff(rows[lines]) == 0)
    if len(repeated):
        first, second = lines[repeated[0]], lines[repeated[0] + 1]
        raise InputError(
            f"{table.path}, lines {table.lines[first]} and {table.lines[second]}: one model "
            f"predicts row {rows[first]} twice. Keep one, or tell them apart in a `model` column."
        )
    return lines


def _probability_of(table: Table, lines: np.ndarray, answers: _Answers) -> np.ndarray | None:
    """One model's probabilities; None if it gives none at all."""
    if answers.probability is None:
        return None
    probability = answers.probability[lines]
    if np.isnan(probability).all():
        return None
    sums_to_one = np.abs(probability.sum(axis=1) - 1) <= _ROUNDING * len(answers.classes)
    unusable = ~sums_to_one | (probability < 0).any(axis=1)
    if unusable.any():
        line = table.lines[lines[unusable.argmax()]]
        raise InputError(
            f"{table.path}, line {line}: the p_ columns must lie between 0 and 1 and sum to 1. "
            "Give probabilities, or delete those columns."
        )
    return probability
