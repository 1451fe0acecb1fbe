"""The record from which every metric, interval, test and plot derives."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bench.data.metadata import ID_COLUMNS, Metadata


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's answers, an entry per test window."""

    classes: tuple[str, ...]
    row: np.ndarray  # the window's index in its source
    subject: np.ndarray  # text, as are the next three
    session: np.ndarray
    run: np.ndarray
    context: np.ndarray
    label: np.ndarray  # index into `classes`
    predicted: np.ndarray  # likewise
    probability: np.ndarray | None = None  # (N, classes); None for a model that gives labels only

    @classmethod
    def of(
        cls,
        metadata: Metadata,
        rows: np.ndarray,
        predicted: np.ndarray,
        probability: np.ndarray | None = None,
    ) -> "Predictions":
        """Answers for `rows` of a source, joined with what the source knows of them."""
        ids = {name: getattr(metadata, name)[rows] for name in ID_COLUMNS}
        return cls(
            metadata.classes,
            rows,
            label=metadata.label[rows],
            predicted=predicted,
            probability=probability,
            **ids,
        )

    def equals(self, other: "Predictions") -> bool:
        """Whether both give the very same answers for the same rows."""
        if not (np.array_equal(self.row, other.row) and np.array_equal(self.predicted, other.predicted)):
            return False
        if self.probability is None or other.probability is None:
            return self.probability is other.probability
        return np.array_equal(self.probability, other.probability)


def distinct_over_seeds(by_seed: Mapping[int, Predictions]) -> list[Predictions]:
    """Each seed's answers, or only the first's if the seeds changed nothing."""
    first, *later = by_seed.values()
    if all(table.equals(first) for table in later):
        return [first]
    return [first, *later]
