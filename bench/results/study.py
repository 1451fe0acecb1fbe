"""study.json: a study's tables, and the runs that they come from."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from bench.data.windows import Description
from bench.results.finding import HasFindings
from bench.stats.paired import Difference
from bench.studies.file import Measure


class Measured(BaseModel):
    """One row of a table on one dataset. Which fields are set depends on the table's measure."""

    label: str
    dataset: str
    value: float | None = None  # a score, an accuracy, or a cost relative to the reference
    ci95: tuple[float, float] | None = None
    claimed: float | None = None
    comparable: bool = False  # the claim is about this dataset and protocol, not about others
    note: str = ""  # why there is no value, or what a check found
    score: float | None = None
    ci95_cells: tuple[float, float] | None = None
    chance: float | None = None
    subjects: dict[str, float] = {}
    seeds: dict[int, float] = {}
    recall: dict[str, float] = {}
    difference: Difference | None = None  # from the reference row
    claimed_difference: float | None = None
    epoch_seconds: float | None = None
    batch_seconds: float | None = None
    status: str = ""  # of a check

    @property
    def standing(self) -> str:
        """How the claim stands against the measured interval."""
        if self.claimed is None or self.ci95 is None:
            return ""
        if not self.comparable:
            return "other data"
        low, high = self.ci95
        return "not reached" if self.claimed > high else "exceeded" if self.claimed < low else "consistent"


class StudyTable(BaseModel):
    title: str
    note: str = ""
    measure: Measure
    reference: str | None = None
    rows: list[Measured]


class StudyRun(HasFindings):
    dataset: str
    protocol: str
    modality: str | None
    seed: int
    folder: str  # within the study's
    models: list[str]


class StudyResult(BaseModel):
    format: Literal[1] = 1
    name: str
    datasets: dict[str, Description]
    changes: list[str]  # how this differs from what the study file says
    tables: list[StudyTable]
    runs: list[StudyRun]
    failed: dict[str, str] = {}  # by model and run
    folder: SkipJsonSchema[Path | None] = Field(None, exclude=True)  # where its files were written
