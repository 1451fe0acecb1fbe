"""What `bench predict` answered."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from bench.data.windows import Geometry
from bench.results.finding import HasFindings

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
    ending: Ending | None = None  # of a live run
    latency: Latency | None = None
    file: Path | None = None  # the CSV file

    @property
    def cut_short(self) -> bool:
        """Whether something other than the user ended a live run."""
        return self.ending in ("lost", "failed")
