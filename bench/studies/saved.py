"""A finished study, read back as runs that `bench compare` can pair."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from bench.core.errors import InputError
from bench.core.text import first_fault
from bench.results.pairing import InStudy, RunFile, read_run
from bench.results.study import Measured, StudyResult

_FILE_NAME = "study.json"


def read_runs(path: Path) -> list[RunFile]:
    """The run at `path`, or the runs behind the table of all models of the study there."""
    file = path / _FILE_NAME if path.is_dir() else path
    if file.name != _FILE_NAME or not file.is_file():
        return [read_run(path)]
    study = _read_study(file)
    rows_by_runs = defaultdict(list)
    for row in study.tables[-1].rows:
        if row.runs:
            rows_by_runs[tuple(row.runs)].append(row)
    if not rows_by_runs:
        raise InputError(
            f"{file} does not say which runs gave its scores. Run the study again, or name its runs' folders."
        )
    return [_as_one_run(file.parent, rows, study.against) for rows in rows_by_runs.values()]


def _read_study(file: Path) -> StudyResult:
    try:
        return StudyResult.model_validate_json(file.read_bytes())
    except ValidationError as error:
        raise InputError(f"{file} is not valid ({first_fault(error)}). Run the study again.") from None


def _as_one_run(folder: Path, rows: Sequence[Measured], against: str | None) -> RunFile:
    """These rows share a run for each seed. They become the models of one run of several seeds."""
    files = [read_run(folder / run) for run in rows[0].runs]
    models = {}
    for row in rows:
        if any(row.model not in file.result.models for file in files):
            raise InputError(f"A run in {folder} has lost its scores of {row.model}. Run the study again.")
        first, *later = (file.result.models[row.model] for file in files)
        seeds = {"seeds": row.seeds if later else {}, "later_cells": [model.cells for model in later]}
        models[row.label] = first.model_copy(update=seeds)
    result = files[0].result.model_copy(update={"models": models})
    return RunFile(files[0].path, result, InStudy(folder.resolve(), rows[0].dataset, against))
