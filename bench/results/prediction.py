"""What `bench predict` answered."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from bench.data.windows import Geometry
from bench.results.finding import HasFindings
from bench.stats.metrics import confusion_matrix, one_vs_rest_auc, pooled_metrics

# Why a live run ended: --duration was over, Ctrl-C, the stream went away, or the model raised an exception.
Ending = Literal["duration", "interrupted", "lost", "failed"]


class Latency(BaseModel):
    """Seconds from the arrival of the last sample that a window needs until its answer is published."""

    median: float
    percentile_99: float
    longest: float

    @classmethod
    def of(cls, seconds: np.ndarray) -> Self | None:
        if len(seconds) == 0:
            return None
        median, percentile_99, longest = np.percentile(seconds, [50, 99, 100]).tolist()
        return cls(median=median, percentile_99=percentile_99, longest=longest)


class AnsweredRun(BaseModel):
    ids: tuple[str, ...]  # subject, session and run; none for a stream
    answers: int


class Agreement(BaseModel):
    """How the answers compare with their labels, pooled over the windows that have one."""

    windows: int
    balanced_accuracy: float
    auc: float
    confusion: list[list[int]]  # rows are labels, in class order


class PredictionResult(HasFindings, arbitrary_types_allowed=True):
    model: str  # the ZIP's name
    decoder: str
    trained_on_simulated: bool
    source: str
    simulated: bool = False
    classes: list[str]
    modalities: dict[str, Geometry]
    steps: dict[str, str]  # of preprocessing, each with its setting
    lookahead_seconds: float
    runs: list[AnsweredRun]  # in the order of the answers
    onset: np.ndarray  # (N,) seconds from the start of the recording or stream
    predicted: np.ndarray  # (N,) names of classes
    probability: np.ndarray  # (N, classes)
    label: np.ndarray  # (N,) the class of each window's event or recording; empty where there is none
    ending: Ending | None = None  # of a live run
    latency: Latency | None = None
    file: Path | None = None  # the CSV file

    @property
    def cut_short(self) -> bool:
        """Whether something other than the user ended a live run."""
        return self.ending in ("lost", "failed")

    @property
    def has_failed(self) -> bool:
        """Whether a live run was cut short, or came to its end without any answer."""
        return self.cut_short or (self.ending == "duration" and len(self.onset) == 0)

    @property
    def agreement(self) -> Agreement | None:
        """None unless the labels name two or more of the model's classes."""
        rows = np.flatnonzero(np.isin(self.label, self.classes))
        code_of = {name: code for code, name in enumerate(self.classes)}
        label = np.array([code_of[name] for name in self.label[rows]], int)
        predicted = np.array([code_of[name] for name in self.predicted[rows]], int)
        auc = one_vs_rest_auc(label, self.probability[rows])
        if auc is None:
            return None
        confusion = confusion_matrix(label, predicted, len(self.classes))
        return Agreement(
            windows=len(rows),
            balanced_accuracy=pooled_metrics(confusion)["balanced_accuracy"],
            auc=auc,
            confusion=confusion.tolist(),
        )
