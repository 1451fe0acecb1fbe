"""A fitted decoder with its held-out windows, which can be changed and played to it again."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.data.metadata import Metadata
from bench.engine.delivery import Answers, replay
from bench.engine.features import compute_feature
from bench.models.base import Feature, Layout, Predictor, Rows

_BLOCK = 32


def computed(feature: Feature, signal: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [compute_feature(feature, signal[first : first + _BLOCK]) for first in range(0, len(signal), _BLOCK)]
    )


@dataclass(frozen=True, eq=False)
class HeldOut:
    predictor: Predictor
    recipe: Mapping[str, Feature]
    layout: Layout
    train: Rows
    metadata: Metadata  # of the held-out windows, in recorded order
    signals: Mapping[str, np.ndarray]  # (N, C, T) by modality
    features: Mapping[str, np.ndarray]  # (N, ...)
    stateful: bool
    batch: int  # 1 for a model whose batches are not known to equal its stream
    threaded: bool = False  # it may be played in several threads at once

    @cached_property
    def answers(self) -> Answers:
        return self._play(self.features)

    @property
    def probability(self) -> np.ndarray:
        """(N, classes)."""
        return self.answers.probability

    def probability_with(self, changed: Mapping[str, np.ndarray]) -> np.ndarray:
        """The probabilities with other values of some features."""
        return self._play({**self.features, **changed}).probability

    def answers_with(self, modality: str, signal: np.ndarray) -> Answers:
        """The answers with other windows in place of one modality's."""
        changed = {name: computed(f, signal) for name, f in self.recipe.items() if f.modality == modality}
        return self._play({**self.features, **changed})

    def _play(self, features: Mapping[str, np.ndarray]) -> Answers:
        sessions = [Rows(features, rows) for rows in self.metadata.streams(np.arange(len(self.metadata)))]
        return replay(self.predictor, sessions, self.batch)
