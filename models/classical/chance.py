"""The floor that every decoder should clear."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bench.data.windows import MODALITIES
from bench.models.base import Decoder, Feature, Layout, Predictor, Training


def no_features(x: np.ndarray) -> np.ndarray:
    return np.zeros((len(x), 1), dtype=np.float32)


@dataclass(eq=False)
class UniformPredictor(Predictor):
    classes: int

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.full((len(features["nothing"]), self.classes), 1 / self.classes)


class Chance(Decoder, frozen=True):
    """Ignores the signal and finds every class equally likely."""

    modalities = MODALITIES
    threaded = True

    def features(self, layout: Layout) -> dict[str, Feature]:
        return {"nothing": Feature(no_features, next(iter(layout)))}

    def fit(self, training: Training) -> Predictor:
        return UniformPredictor(training.classes)
