"""study.json: a study's tables, and the runs that they come from."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from bench.data.windows import Description
from bench.results.finding import Finding, HasFindings
from bench.stats.across import OverallDifference
from bench.stats.measurement import Metric
from bench.stats.paired import Difference

Measure = Literal["score", "accuracy", "recall", "cost", "checks"]
# How a claim stands against the measured interval. It is empty if either is missing.
ClaimStanding = Literal["", "other data", "not reached", "consistent", "exceeded"]
COST_REPEATS = 5  # how often a table of costs times each model
COST_BATCH = 32  # windows in a timed batch


class Measured(BaseModel):
    """One row of a table on one dataset. Which fields are set depends on the table's measure."""

    label: str
    dataset: str
    model: str = ""  # its name in `runs`, which are the folders that its score comes from, one for each seed
    runs: list[str] = []
    value: float | None = None  # a score, an accuracy, or a cost relative to the reference
    ci95: tuple[float, float] | None = None
    claimed: float | None = None
    comparable: bool = False  # the claim is about this dataset and protocol, not about others
    note: str = ""  # why there is no value, or what a check found
    metric: Metric | None = None  # of a `value` that is a score
    score: float | None = None  # balanced accuracy, whatever the metric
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
    standing: ClaimStanding = ""  # this and the next follow from the fields above
    seeds_sd: float | None = None

    @model_validator(mode="after")
    def _derive(self) -> Self:
        self.standing = self._standing()
        if len(self.seeds) > 1:
            self.seeds_sd = stdev(self.seeds.values())
        return self

    def _standing(self) -> ClaimStanding:
        if self.claimed is None or self.ci95 is None:
            return ""
        if not self.comparable:
            return "other data"
        low, high = self.ci95
        if self.claimed > high:
            return "not reached"
        if self.claimed < low:
            return "exceeded"
        return "consistent"


class StudyTable(BaseModel):
    title: str
    note: str = ""
    measure: Measure
    reference: str | None = None
    rows: list[Measured]
    averages: list[Measured] = []  # over datasets, of the rows that have a score and a claim for each

    @model_validator(mode="after")
    def _average_over_datasets(self) -> Self:
        datasets = {row.dataset for row in self.rows}
        if len(datasets) < 2 or self.measure not in ("score", "accuracy"):
            return self
        self.averages = []
        for label in dict.fromkeys(row.label for row in self.rows):
            rows = [row for row in self.rows if row.label == label]
            values = [row.value for row in rows if row.value is not None]
            claims = [row.claimed for row in rows if row.claimed is not None]
            one_metric = len({row.metric for row in rows}) == 1
            if one_metric and len(values) == len(claims) == len(datasets):
                average = Measured(label=label, dataset="average", value=fmean(values), claimed=fmean(claims))
                self.averages.append(average)
        return self


class StudyRun(HasFindings):
    dataset: str
    protocol: str
    modality: str | None
    variant: str | None = None
    seed: int
    refitted: bool = False
    folder: str  # within the study's
    models: list[str]


def findings_of_runs(runs: Iterable[StudyRun]) -> list[Finding]:
    """Each under its dataset's name. Of a kind that recurs under a later seed, the first stands."""
    findings = []
    first_seed: dict[tuple[str, str], int] = {}
    for run in runs:
        for finding in run.coded_findings:
            if first_seed.setdefault((run.dataset, finding.code), run.seed) == run.seed:
                findings.append(replace(finding, sentence=f"{run.dataset}: {finding.sentence}"))
    return findings


class StudyResult(HasFindings):
    """Its findings are those about the datasets together, and then those of its runs."""

    format: Literal[1] = 1
    name: str
    datasets: dict[str, Description]
    changes: list[str]  # how this differs from what the study file says
    variants: dict[str, dict[str, Any]] = {}  # the source options that each sets; `datasets` are the first's
    methods: dict[str, str] = {}  # by model, as are the next two
    parameters: dict[str, dict[str, Any]] = {}
    searched: dict[str, dict[str, list[Any]]] = {}  # the values that were tried; the runs have those selected
    versions: dict[str, str] = {}
    tables: list[StudyTable]  # the last is of every model
    # Between the rows of the last table: every pair in each dataset, and across datasets.
    against: str | None = None  # if set, only the pairs with this row were tested
    differences: list[Difference] = []
    overall: list[OverallDifference] = []
    runs: list[StudyRun]
    failed: dict[str, str] = {}  # by model and run
    folder: SkipJsonSchema[Path | None] = Field(None, exclude=True)  # where its files were written

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """By dataset and decoder. The rows of the last table have the intervals and each subject's score."""
        scores: dict[str, dict[str, float]] = {}
        for row in self.tables[-1].rows:
            if row.value is not None:
                scores.setdefault(row.dataset, {})[row.label] = row.value
        return scores
