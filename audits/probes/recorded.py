"""The windows of `--data`, streamed to a model. Their labels stay out here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.data.metadata import Metadata
from bench.data.windows import Windows
from bench.submission.model import INVALID, ConfinedModel
from bench.submission.task import Task

Change = Callable[[np.ndarray], np.ndarray]  # alters one modality of a session, (n, C, T)


@dataclass(frozen=True, eq=False)
class RecordedWindows:
    data: Windows
    task: Task

    @property
    def metadata(self) -> Metadata:
        return self.data.metadata

    @cached_property
    def sessions(self) -> list[np.ndarray]:
        """The rows of each session, in recorded order."""
        return self.metadata.streams(np.arange(len(self.data)))

    def take(self, rows: np.ndarray, change: Change | None = None) -> np.ndarray:
        parts = {modality: self.data.signal(modality)[rows] for modality in self.task.shapes}
        if change is not None:
            parts = {modality: change(part) for modality, part in parts.items()}
        return self.task.joined(parts)

    def finite(self, rows: np.ndarray) -> np.ndarray:
        """The windows, with zeros in place of NaN and infinity."""
        return np.nan_to_num(self.take(rows), posinf=0, neginf=0)

    def stretch(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Up to `count` rows in recorded order, from a random place. It may run on into later sessions."""
        rows = np.concatenate(self.sessions)
        start = random.integers(max(len(rows) - count, 0) + 1)
        return rows[start : start + count]

    def some_sessions(self, windows: int, random: np.random.Generator) -> list[np.ndarray]:
        """Whole sessions with about so many windows: all of a small source, and a few of a large one."""
        order = random.permutation(len(self.sessions))
        totals = np.cumsum([len(self.sessions[index]) for index in order])
        enough = np.searchsorted(totals, windows) + 1
        return [self.sessions[index] for index in sorted(order[:enough])]

    def scored_answers(self, model: ConfinedModel, sessions: Iterable[np.ndarray]) -> np.ndarray:
        """(N,) answers by row. No window enters the model's process before the last has been answered."""
        predicted = np.full(len(self.data), INVALID)
        for rows in sessions:
            predicted[rows] = model.stream(self.take(rows))
        model.review()
        return predicted

    def changed_answers(
        self, model: ConfinedModel, sessions: Iterable[np.ndarray], change: Change
    ) -> np.ndarray:
        """(N,) answers by row to changed windows, and INVALID outside `sessions`."""
        predicted = np.full(len(self.data), INVALID)
        for rows in sessions:
            model.reset()
            predicted[rows] = model.predict_each(self.take(rows, change))
        return predicted
