"""result.json: what `bench run` and `bench score` found, and how."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from bench.data.windows import Description
from bench.results.finding import HasFindings
from bench.stats.paired import Difference
from bench.stats.summary import Scores

_LIBRARIES = ("bci-bench", "numpy", "scipy", "scikit-learn", "torch", "mne", "pyriemann", "braindecode")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


class FoldRecord(BaseModel):
    name: str
    train: list[str]  # subjects, as are the next two
    validation: list[str]
    test: list[str]
    windows: dict[str, int]  # in train, validation and test
    selected: dict[str, Any] = {}  # parameters chosen from the search grid
    curve: dict[str, list[float]] = {}  # a network's `train` and `validation` loss by epoch
    seconds: float = 0.0
    cached: bool = False  # served from an earlier run


class OrderScore(BaseModel):
    score: float
    ci95: tuple[float, float]


class ModelResult(Scores):
    parameters: dict[str, Any] = {}
    modalities: list[str] = []
    folds: list[FoldRecord] = []
    seconds: float = 0.0  # fitting and predicting, summed over folds
    orders: dict[str, OrderScore] = {}  # for a stateful decoder, its score in each delivery order
    streamed: bool = False  # its batched answers differed, so it was scored one window at a time


class ScoredFile(BaseModel):
    """The data behind `bench score`, of which only the predictions are known."""

    source: str
    windows: int


class RunResult(HasFindings):
    format: Literal[1] = 1
    protocol: str
    seed: int
    order: str = "recorded"
    device: str = "cpu"
    data: Description | ScoredFile
    classes: list[str]
    refitted: bool  # folds share training data, so intervals and tests are widened
    models: dict[str, ModelResult]
    failed: dict[str, str] = {}  # models that raised, with the fold and the error
    differences: list[Difference] = []
    versions: dict[str, str] = Field(default_factory=versions)
    created: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    folder: Path | None = Field(default=None, exclude=True)  # where the files were written
