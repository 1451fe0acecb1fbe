"""Saved runs, read only as far as a paired test needs, and the check that two can be paired."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from bench.core.errors import InputError
from bench.core.text import first_fault
from bench.stats.cells import Cell


class _Model(BaseModel):
    cells: list[Cell] = Field(min_length=1)


class _Data(BaseModel):
    source: str
    sha256: str | None = None  # unknown for a scored predictions file
    simulated: bool = False


class SavedRun(BaseModel):
    """The part of result.json that comparisons use."""

    format: Literal[1]
    protocol: str
    seed: int
    data: _Data
    classes: list[str]
    refitted: bool
    models: dict[str, _Model] = Field(min_length=1)
    path: Path = Path()

    @model_validator(mode="after")
    def _counts_are_possible(self) -> Self:
        for cell in (cell for model in self.models.values() for cell in model.cells):
            pairs = zip(self.classes, cell.correct, cell.windows, strict=True)
            if not any(cell.windows) or not all(0 <= right <= count for _, right, count in pairs):
                raise ValueError(f"subject {cell.subject} has impossible counts")
        return self

    def cells(self, model: str, classes: Sequence[str]) -> list[Cell]:
        """A model's cells, with their counts in the order of `classes`."""

        def ordered(counts: list[int]) -> list[int]:
            named = dict(zip(self.classes, counts, strict=True))
            return [named.get(name, 0) for name in classes]

        return [
            cell.model_copy(update={"windows": ordered(cell.windows), "correct": ordered(cell.correct)})
            for cell in self.models[model].cells
        ]


def read_run(path: Path) -> SavedRun:
    """`path` is a result.json, or its folder."""
    path = path / "result.json" if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give what `bench run` or `bench score` wrote.")
    try:
        return SavedRun.model_validate_json(path.read_bytes()).model_copy(update={"path": path})
    except ValidationError as error:
        raise InputError(
            f"{path} is not a valid result.json ({first_fault(error)}). "
            "Give what `bench run` or `bench score` wrote."
        ) from None


def unpaired(first: Path, second: Path, cause: str) -> InputError:
    return InputError(
        f"{first} and {second} have different test windows: {cause}. A paired comparison needs the same "
        "ones, so run both on the same data, under protocols that test the same subjects."
    )


def require_same_windows(runs: Sequence[SavedRun]) -> None:
    """Refuse runs that differ in their data, or in any cell's windows per class."""
    classes = sorted({name for run in runs for name in run.classes})
    counted = [
        (run, [(c.subject, c.session, c.context, c.windows) for c in run.cells(model, classes)])
        for run in runs
        for model in run.models
    ]
    first, expected = counted[0]
    for run, found in counted:
        if odd := sorted({cell[0] for cell in expected} ^ {cell[0] for cell in found}):
            raise unpaired(first.path, run.path, f"only one tests subject {', '.join(odd[:8])}")
        if found != expected:
            raise unpaired(first.path, run.path, "their sessions, classes or numbers of windows differ")
    hashed = [run for run in runs if run.data.sha256]
    for run in hashed:
        if run.data.sha256 != hashed[0].data.sha256:
            cause = f"the signals or labels of {hashed[0].data.source} and {run.data.source} differ"
            raise unpaired(hashed[0].path, run.path, cause)
