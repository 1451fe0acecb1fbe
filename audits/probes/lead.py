"""The lead over chance that a model has on some recorded sessions, for checks that try to take it away."""

from dataclasses import dataclass

import numpy as np

from bench.audits.official import official_score
from bench.audits.probes.recorded import RecordedWindows

_MOST_WINDOWS = 1000  # for each way of changing them
_LEAST_LEAD = 0.05


@dataclass(frozen=True, eq=False)
class Lead:
    sessions: list[np.ndarray]  # the rows of each
    score: float  # on these sessions, as recorded
    chance: float

    @property
    def can_fall(self) -> bool:
        return self.score >= self.chance + _LEAST_LEAD


def measure_lead(recorded: RecordedWindows, predicted: np.ndarray, random: np.random.Generator) -> Lead:
    sessions = recorded.some_sessions(_MOST_WINDOWS, random)
    score = official_score(recorded.metadata, sessions, predicted)
    return Lead(sessions, score, 1 / len(recorded.metadata.classes))
