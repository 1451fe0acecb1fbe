"""comparison.json: decoders from one or more runs, paired by subject."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from bench.results.finding import HasFindings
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


class Comparison(HasFindings):
    format: Literal[1] = 1
    source: str
    simulated: bool
    windows: int
    metric: Metric = USUAL_METRIC
    chance: float
    refitted: bool  # some run's folds share training data, so every paired interval is widened
    against: str | None = None  # if set, only the pairs with this decoder were tested
    models: dict[str, Compared]  # best first
    differences: list[Difference]
    folder: SkipJsonSchema[Path | None] = Field(None, exclude=True)  # where its files were written
