"""The decoder that the checks use where there is no EEG spectrum to decode."""

import numpy as np

from bench.models.base import Decoder, Feature, Layout, Predictor, Training
from bench.models.solvers.linear import LinearPredictor, logistic_path


def mean_spread_slope(x: np.ndarray) -> np.ndarray:
    """(B, 3 C): each channel's mean, standard deviation and least-squares slope."""
    x = np.nan_to_num(x.astype(float), nan=0, posinf=0, neginf=0)
    time = np.linspace(-1, 1, x.shape[-1])
    slope = x @ time / (time @ time)
    return np.hstack([x.mean(axis=-1), x.std(axis=-1), slope])


class Moments(Decoder, frozen=True):
    """Each channel's mean, standard deviation and slope, into logistic regression."""

    modalities = ("eeg", "fnirs")

    def features(self, layout: Layout) -> dict[str, Feature]:
        return {modality: Feature(mean_spread_slope, modality) for modality in layout}

    def fit(self, training: Training) -> Predictor:
        train = training.train
        x = np.hstack([train.get(name) for name in train.names])
        weights, bias = next(logistic_path(x, train.label, training.classes, [1.0], standardise=True))
        return LinearPredictor(weights, bias)
