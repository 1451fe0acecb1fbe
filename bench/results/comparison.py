"""comparison.json: decoders from one or more runs, paired by subject."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from bench.results.finding import HasFindings
from bench.stats.across import OverallDifference
from bench.stats.blocks import Unit
from bench.stats.measurement import USUAL_METRIC, Metric
from bench.stats.paired import Difference


class Compared(BaseModel):
    run: str  # its result.json
    model: str
    protocol: str
    seed: int
    score: float
    ci95: tuple[float, float]
    subjects: dict[str, float]
    ci95_over: Unit = "subjects"
    seeds: dict[int, float] = {}  # the score under each, if there are several
    # With several datasets, its key is `dataset/decoder`, and differences name it as `decoder`.
    dataset: str | None = None
    decoder: str | None = None


class ComparedDataset(BaseModel):
    source: str
    simulated: bool
    windows: int  # of its first run
    metric: Metric
    chance: float
    # For each option in which its runs' preprocessing differs, the value in each run.
    preprocessing: dict[str, dict[str, str]] = {}


class Comparison(HasFindings):
    format: Literal[1] = 1
    source: str
    simulated: bool  # all of the data
    windows: int
    metric: Metric = USUAL_METRIC  # this and `chance` are the first dataset's, if there are several
    chance: float
    refitted: bool  # some run's folds share training data, so its paired intervals are widened
    against: str | None = None  # if set, only the pairs with this decoder were tested
    datasets: dict[str, ComparedDataset] = {}
    models: dict[str, Compared]  # best first, if there is one dataset
    differences: list[Difference]
    overall: list[OverallDifference] = []  # across datasets
    folder: SkipJsonSchema[Path | None] = Field(None, exclude=True)  # where its files were written
