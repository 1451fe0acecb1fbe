"""result.json: what `bench run` and `bench score` found, and how."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from bench.data.windows import Description
from bench.results.controls import ControlScore
from bench.results.finding import HasFindings
from bench.stats.intervals import ALPHA
from bench.stats.measurement import USUAL_METRIC, Metric
from bench.stats.paired import Difference, holm
from bench.stats.shots import ShotsScore
from bench.stats.summary import Scores
from bench.stats.transfer_rate import TransferRate

UNKNOWN_PROTOCOL = "unknown"  # of predictions that another tool made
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
    p_chance_holm: float = 1.0  # `p_chance`, corrected for the run's other models; RunResult sets it
    method: str = ""  # what the decoder is, in a sentence
    parameters: dict[str, Any] = {}
    searched: dict[str, list[Any]] = {}  # the values that were tried, of each parameter that folds selected
    modalities: list[str] = []
    folds: list[FoldRecord] = []
    seconds: float = 0.0  # fitting and predicting, summed over folds
    orders: dict[str, OrderScore] = {}  # for a stateful decoder, its score in each delivery order
    streamed: bool = False  # its batched answers differed, so it was scored one window at a time
    transfer_rate: TransferRate | None = None  # for the paradigms that select a target
    # Under few-shot, by the trials of each class that it was given. All else is of the largest budget.
    shots: dict[int, ShotsScore] = {}

    @property
    def beats_chance(self) -> bool:
        return self.score > self.chance and self.p_chance_holm < ALPHA


class ScoredFile(BaseModel, extra="forbid"):
    """The data behind `bench score`, of which only the predictions are known."""

    source: str
    windows: int


class RunResult(HasFindings):
    format: Literal[1] = 1
    protocol: str
    seed: int  # the first, if there are several
    order: str = "recorded"
    device: str = "cpu"
    metric: Metric = USUAL_METRIC  # of every score, interval and difference
    data: Description | ScoredFile
    classes: list[str]
    test_windows_sha256: str | None = None  # of their rows and labels, if the rows are known
    refitted: bool  # folds share training data, so intervals and tests are widened
    models: dict[str, ModelResult] = Field(min_length=1)
    failed: dict[str, str] = {}  # models that have no score, with the cause
    differences: list[Difference] = []
    # The artefact controls, by the code of their finding: their scores, or why the data cannot tell.
    controls: dict[str, ControlScore] = {}
    skipped_controls: dict[str, str] = {}
    versions: dict[str, str] = Field(default_factory=versions)
    created: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    folder: Path | None = Field(default=None, exclude=True)  # where the files were written

    @model_validator(mode="after")
    def _counts_fit_the_classes(self) -> Self:
        for name, model in self.models.items():
            if not all(model.cells_by_seed):
                raise ValueError(f"{name} has no cells")
            for cell in chain(*model.cells_by_seed, model.blocks):
                if not cell.is_possible(len(self.classes)):
                    raise ValueError(f"subject {cell.subject} has impossible counts")
        return self

    @model_validator(mode="after")
    def _correct_the_tests_against_chance(self) -> Self:
        """The best of many decoders is likely to look good by luck."""
        corrected = holm([model.p_chance for model in self.models.values()])
        for model, p in zip(self.models.values(), corrected, strict=True):
            model.p_chance_holm = p
        return self

    @property
    def simulated(self) -> bool:
        return isinstance(self.data, Description) and self.data.simulated

    @property
    def data_sha256(self) -> str | None:
        return self.data.sha256 if isinstance(self.data, Description) else None

    @property
    def recordings(self) -> dict[str, set[str]]:
        """The ids of each subject's recordings; empty if they are not known."""
        return self.data.recordings() if isinstance(self.data, Description) else {}

    @property
    def folds(self) -> list[FoldRecord]:
        """The first model's, whose subjects and windows are every model's. A scored file has none."""
        return next(iter(self.models.values())).folds

    @property
    def shots(self) -> list[int]:
        """The calibration budgets in rising order, if there are any."""
        return sorted({shots for model in self.models.values() for shots in model.shots})

    @property
    def trains_on_test_subjects(self) -> bool:
        return any(set(fold.test) & {*fold.train, *fold.validation} for fold in self.folds)
