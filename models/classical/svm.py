"""A support vector machine on EPECT's frame features. scikit-learn fits it, and arrays predict."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from pydantic import Field

from bench.data.windows import MODALITIES
from bench.models.base import Decoder, Feature, Layout, Predictor, Training
from bench.models.features.frame_inputs import frame_features, frame_statistics, standardised_frames

_LOG_ODDS_PER_MARGIN = 2.0  # a window on the margin gets 0.88; this is a convention, not a calibration
_LARGEST_LOG_ODDS = 500  # their exponential stays finite


def gaussian_kernel(first: np.ndarray, second: np.ndarray, gamma: float) -> np.ndarray:
    """(A, D) and (B, D) to (A, B), in float64."""
    first, second = first.astype(np.float64), second.astype(np.float64)
    kernel = 2 * first @ second.T
    kernel -= np.einsum("ad,ad->a", first, first)[:, None]
    kernel -= np.einsum("bd,bd->b", second, second)
    kernel *= gamma
    return np.exp(kernel, out=kernel)


@dataclass(eq=False)
class KernelPredictor(Predictor):
    mean: np.ndarray  # (D,) of the frame features
    scale: np.ndarray
    gamma: float
    support: np.ndarray  # (vectors, frames x D)
    dual: np.ndarray  # (vectors, classes, classes); [:, i, j] is positive for class i against class j
    offset: np.ndarray  # (classes, classes)

    def margins(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        """(B, classes, classes) decision values of each class against each other."""
        x = standardised_frames(features, self.mean, self.scale)
        kernel = gaussian_kernel(x.reshape(len(x), -1), self.support, self.gamma)
        return np.tensordot(kernel, self.dual, 1) + self.offset

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        # Pairwise coupling (Price et al. 1994): 1 / p_i is the sum over j of the odds p_j / p_i.
        log_odds = -_LOG_ODDS_PER_MARGIN * self.margins(features)
        odds = np.exp(log_odds.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS))
        share = 1 / odds.sum(axis=2)
        return share / share.sum(axis=1, keepdims=True)


class SVM(Decoder, frozen=True):
    """Flattened frame features into a support vector machine with a Gaussian kernel."""

    C: float = Field(1.0, gt=0)

    modalities = MODALITIES
    grid = {"C": (0.1, 1.0, 10.0)}
    most_training_windows = 12_000  # their kernel takes 1.2 GB

    def features(self, layout: Layout) -> dict[str, Feature]:
        return frame_features(layout)

    def fit(self, training: Training) -> Predictor:
        from sklearn.svm import SVC

        train, classes = training.train, training.classes
        mean, scale = frame_statistics(train)
        x = standardised_frames(train.take(slice(None)), mean, scale).reshape(len(train), -1)
        variance = float(x.var(dtype=np.float64))
        if variance == 0:
            variance = 1.0
        gamma = 1 / (x.shape[1] * variance)  # scikit-learn's "scale"
        # One matrix product is far quicker than libsvm's own kernel.
        machine = SVC(C=self.C, kernel="precomputed", class_weight="balanced")
        machine.fit(gaussian_kernel(x, x, gamma), train.label)
        dual, offset = _pairwise_coefficients(machine, train.label[machine.support_], classes)
        return KernelPredictor(mean, scale, gamma, x[machine.support_], dual, offset)


def _pairwise_coefficients(
    machine: Any, support_label: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """`KernelPredictor`'s `dual` and `offset`, from the packed form in which a fitted SVC keeps them."""
    dual = np.zeros((len(support_label), classes, classes))
    offset = np.zeros((classes, classes))
    for pair, (i, j) in enumerate(combinations(range(classes), 2)):
        in_first, in_second = support_label == i, support_label == j
        dual[in_first, i, j] = machine.dual_coef_[j - 1, in_first]
        dual[in_second, i, j] = machine.dual_coef_[i, in_second]
        offset[i, j] = machine.intercept_[pair]
    sign = -1 if classes == 2 else 1  # with two classes, scikit-learn's values favour the second
    return sign * (dual - dual.swapaxes(1, 2)), sign * (offset - offset.T)
