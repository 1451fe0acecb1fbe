"""The pairing of runs, for `compare`, the gate, `score` and studies alike.

Runs on the same signals must have the same test windows. Runs whose preprocessing differs are paired by
subject alone.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from bench.core.errors import InputError
from bench.core.text import abridged, first_fault
from bench.results.finding import Finding
from bench.results.predictions_file import read_predictions
from bench.results.run import RunResult
from bench.stats.cells import Cell, count_cells, outline
from bench.stats.measurement import Measurement, Metric, measure_seeds
from bench.stats.paired import Difference, corrected, measured_difference
from bench.stats.predictions import Predictions

_MOST_SUBJECTS_NAMED = 8


@dataclass(frozen=True)
class InStudy:
    """Where a run stands in the study that made it."""

    folder: Path
    dataset: str
    against: str | None  # the study's


@dataclass(frozen=True, eq=False)
class RunFile:
    """A result, and the result.json that it was read from."""

    path: Path
    result: RunResult
    study: InStudy | None = None


@dataclass(frozen=True, eq=False)
class Side:
    """One side of a pair: a model in its run, or in a study's run for each seed."""

    model: str
    runs: Sequence[RunResult]

    @property
    def refitted(self) -> bool:
        return any(run.refitted for run in self.runs)

    def measured(self, metric: Metric, classes: Sequence[str] | None = None) -> Measurement:
        """With its counts in the order of `classes`, which by default is its first run's."""
        classes = classes or self.runs[0].classes
        cells_by_seed = [cells for run in self.runs for cells in _cells_by_seed(run, self.model, classes)]
        first = self.runs[0]
        blocks = _in_class_order(first.models[self.model].blocks, first, classes)
        return measure_seeds(cells_by_seed, metric, blocks)


def read_run(path: Path) -> RunFile:
    """`path` is a result.json, or its folder."""
    if path.is_dir():
        path = path / "result.json"
    remedy = "Give what `bench run` or `bench score` wrote."
    if not path.is_file():
        raise InputError(f"{path} does not exist. {remedy}")
    try:
        return RunFile(path, RunResult.model_validate_json(path.read_bytes()))
    except ValidationError as error:
        raise InputError(f"{path} is not a valid result.json ({first_fault(error)}). {remedy}") from None


def measured_pair(first: Side, second: Side, metric: Metric) -> tuple[Measurement, Measurement]:
    classes = _all_classes([*first.runs, *second.runs])
    return first.measured(metric, classes), second.measured(metric, classes)


def paired_differences(
    pairs: Iterable[tuple[str, str]], sides: Mapping[str, Side], metric: Metric
) -> list[Difference]:
    """The differences of these pairs of names, corrected together. Each must pass `can_be_paired`."""
    classes = _all_classes(run for side in sides.values() for run in side.runs)
    measured = {name: side.measured(metric, classes) for name, side in sides.items()}
    differences = []
    for first, second in pairs:
        if measured[first].subjects.keys() != measured[second].subjects.keys():
            continue  # a subject has lost a class on one side, and with it their score in this metric
        refitted = sides[first].refitted or sides[second].refitted
        differences.append(measured_difference((first, second), measured[first], measured[second], refitted))
    return corrected(differences)


def _all_classes(runs: Iterable[RunResult]) -> list[str]:
    return list(dict.fromkeys(name for run in runs for name in run.classes))


def _cells(run: RunResult, model: str, classes: Sequence[str]) -> list[Cell]:
    """Under the run's first seed."""
    return _in_class_order(run.models[model].cells, run, classes)


def _cells_by_seed(run: RunResult, model: str, classes: Sequence[str]) -> list[list[Cell]]:
    return [_in_class_order(cells, run, classes) for cells in run.models[model].cells_by_seed]


def _in_class_order(cells: list[Cell], run: RunResult, classes: Sequence[str]) -> list[Cell]:
    if run.classes == list(classes):
        return cells
    codes = [run.classes.index(name) if name in run.classes else None for name in classes]
    return [cell.in_class_order(codes) for cell in cells]


def windows_digest(predictions: Predictions) -> str:
    """SHA-256 of each test window's row and class name. Results keep it, so its recipe must never change."""
    labels = np.array(predictions.classes)[predictions.label]
    digest = hashlib.sha256(predictions.row.astype("<i8").tobytes())
    digest.update("\n".join(labels.tolist()).encode(errors="replace"))
    return digest.hexdigest()


def windows_mismatch(first: RunResult, second: RunResult) -> str | None:
    """How the test windows of two runs differ, as far as their results tell; None if they do not."""
    classes = _all_classes([first, second])
    expected = _tested(first, next(iter(first.models)), classes)
    for run in (first, second):
        for model in run.models:
            cause = _counts_mismatch(expected, _tested(run, model, classes))
            if cause is not None:
                return cause
    if _known_to_differ(first.data_sha256, second.data_sha256):
        return f"the signals or labels of {first.data.source} and {second.data.source} differ"
    if _known_to_differ(first.test_windows_sha256, second.test_windows_sha256):
        return "their predictions are for other rows or labels"
    return None


def _tested(run: RunResult, model: str, classes: Sequence[str]) -> list[Cell]:
    """The cells that any of its seeds tested, each once."""
    cells_by_seed = _cells_by_seed(run, model, classes)
    return list({cell.place: cell for cells in cells_by_seed for cell in cells}.values())


def _counts_mismatch(first: Sequence[Cell], second: Sequence[Cell]) -> str | None:
    in_one_only = {cell.subject for cell in first} ^ {cell.subject for cell in second}
    if in_one_only:
        return f"only one tests subject {abridged(sorted(in_one_only), _MOST_SUBJECTS_NAMED)}"
    if outline(first) != outline(second):
        return "their sessions, classes or numbers of windows differ"
    return None


def _known_to_differ(first: str | None, second: str | None) -> bool:
    return first is not None and second is not None and first != second


def are_variants(first: RunResult, second: RunResult) -> bool:
    """Whether two runs decode the same classes in the same recordings, preprocessed differently."""
    same_recordings = bool(first.recordings) and first.recordings == second.recordings
    same_task = set(first.classes) == set(second.classes)
    return same_recordings and same_task and first.data_sha256 != second.data_sha256


def have_same_trials(first: RunResult, second: RunResult) -> bool:
    """Whether real subjects, rows and labels all agree, as in recordings that a user prepared twice."""
    if first.simulated or second.simulated or first.test_windows_sha256 is None:
        return False
    return first.test_windows_sha256 == second.test_windows_sha256 and _subjects(first) == _subjects(second)


def _subjects(run: RunResult) -> list[str]:
    return list(next(iter(run.models.values())).subjects)


def can_be_paired(first: Side, second: Side) -> bool:
    """Runs on the same signals need the same test windows. Others need the same subjects."""
    for one, other in zip(first.runs, second.runs, strict=True):
        other_signals = _known_to_differ(one.data_sha256, other.data_sha256)
        if not other_signals and windows_mismatch(one, other) is not None:
            return False
        if other_signals and _subjects(one) != _subjects(other):
            return False
    return True


def require_same_subjects(files: Sequence[RunFile]) -> None:
    first, *others = files
    for other in others:
        in_one_only = set(_subjects(first.result)) ^ set(_subjects(other.result))
        if in_one_only:
            raise InputError(
                f"{first.path} and {other.path} cannot be paired by subject: only one has a score for "
                f"{abridged(sorted(in_one_only), _MOST_SUBJECTS_NAMED)}. Run both on the same --subjects, "
                "under protocols that test them all."
            )


def require_same_windows(files: Sequence[RunFile], hint: str = "") -> list[Finding]:
    """Refuse runs whose test windows differ. The findings say what could not be checked."""
    runs = [_with_windows_digest(file) for file in files]
    # Each run meets itself too, since its models must agree.
    for first, second in combinations_with_replacement(range(len(runs)), 2):
        cause = windows_mismatch(runs[first], runs[second])
        if cause is None:
            continue
        if runs[first].shots[-1:] != runs[second].shots[-1:]:
            hint = "Few-shot tests what follows its largest budget, so give both the same --shots."
        raise InputError(
            f"{files[first].path} and {files[second].path} have different test windows: {cause}. "
            "A paired comparison needs the same ones, so run both on the same data, under protocols "
            f"that test the same subjects. {hint}".rstrip()
        )
    if len(runs) == 1 or all(run.test_windows_sha256 for run in runs):
        return []
    sentence = "Some runs do not list their rows, so windows were matched by their counts in each cell."
    return [Finding("matched-by-counts", "note", sentence)]


def _with_windows_digest(file: RunFile) -> RunResult:
    """The first release kept no digest, but its predictions.csv may lie beside the result."""
    run = file.result
    if run.test_windows_sha256 is not None:
        return run
    try:
        predictions = read_predictions(file.path.with_name("predictions.csv"))
    except InputError:
        return run
    if not (predictions.numbered and made_predictions(run, predictions.models)):
        return run
    digest = windows_digest(next(iter(predictions.models.values())))
    return run.model_copy(update={"test_windows_sha256": digest})


def made_predictions(run: RunResult, predictions: Mapping[str, Predictions]) -> bool:
    """Whether each model's predictions give the counts that this run has for it."""

    def counts(cells: Sequence[Cell]) -> list[object]:
        return [(cell.place, cell.windows, cell.correct) for cell in cells]

    return all(
        model in run.models and counts(_cells(run, model, table.classes)) == counts(count_cells(table))
        for model, table in predictions.items()
    )


def require_same_rows(path: Path, predictions: Mapping[str, Predictions], numbered: bool) -> None:
    """Refuse a file whose models were not tested on the same windows."""
    (first, expected), *others = predictions.items()
    for model, table in others:
        if _windows(table, numbered) != _windows(expected, numbered):
            raise InputError(
                f"{path}: {first} ({len(expected.row):,} rows) and {model} ({len(table.row):,} rows) differ "
                "in their test windows or labels, so they cannot be paired. Put each in a file of its own."
            )


def _windows(table: Predictions, numbered: bool) -> list[tuple[object, ...]]:
    columns = [table.subject, table.session, table.context, table.label]
    if numbered:
        columns.append(table.row)
    return sorted(zip(*(column.tolist() for column in columns), strict=True))
