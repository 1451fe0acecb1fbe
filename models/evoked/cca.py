"""Filter-bank canonical correlation with sinusoids at the stimulus frequencies (Chen et al. 2015)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.models.base import Decoder, Feature, Layout, Predictor, Training
from bench.models.evoked.filter_bank import sub_band_weights, sub_bands
from bench.models.features.cosines import cosine_transform, sinusoid_coefficients
from bench.models.features.signal import centred, shrunk, without_mains
from bench.models.features.spd import inverse_root
from bench.models.solvers.linear import LinearPredictor, logistic_path

_CCA_SHRINKAGE = 1e-8  # only so that flat or average-referenced channels can be whitened
_REST_STRENGTH = 1.0  # C of the logistic regression that classes without a frequency need


def _orthonormal_rows(x: np.ndarray) -> np.ndarray:
    """(..., R, n) rows that span the same space. A row of zeros stays zero."""
    return inverse_root(shrunk(x @ x.mT, _CCA_SHRINKAGE)) @ x


@lru_cache(maxsize=16)
def _references(
    frequencies: tuple[float, ...], harmonics: int, samples: int, sfreq: float, first: int, end: int
) -> np.ndarray:
    """(F, 2 × harmonics, end - first): a basis for each frequency's harmonics that lie within the band."""
    hertz = np.outer(frequencies, np.arange(1, harmonics + 1))
    cosine_number = 2 * hertz * samples / sfreq
    outside = (cosine_number < first - 1) | (cosine_number >= end)
    waves = sinusoid_coefficients(hertz, samples, sfreq)[..., first:end]
    waves[outside] = 0
    return _orthonormal_rows(waves.reshape(len(frequencies), 2 * harmonics, -1))


def canonical_correlations(
    x: np.ndarray, sfreq: float, frequencies: list[float], harmonics: int, firsts: list[int], end: int
) -> np.ndarray:
    """(B, bands, F) largest canonical correlation of each sub-band with each frequency's sinusoids."""
    coefficients = cosine_transform(without_mains(centred(x), sfreq, frequencies))
    by_band = []
    for first in firsts:
        window = _orthonormal_rows(coefficients[..., first:end])
        references = _references(tuple(frequencies), harmonics, x.shape[-1], sfreq, first, end)
        # Between two orthonormal bases, the canonical correlations are the singular values of the products.
        products = references.reshape(-1, end - first) @ window.mT
        products = products.reshape(len(x), len(frequencies), 2 * harmonics, -1)
        largest = np.linalg.eigvalsh(products @ products.mT)[..., -1]
        by_band.append(np.sqrt(np.maximum(largest, 0)))
    return np.stack(by_band, axis=1)


def frequency_scores(correlations: np.ndarray) -> np.ndarray:
    """(B, F) weighted sums of the sub-bands' squared correlations."""
    return sub_band_weights(correlations.shape[1]) @ correlations**2


@dataclass(eq=False)
class StrongestFrequencyPredictor(Predictor):
    """Every class flickers. Its probability is its share of the scores: a convention, not a calibration."""

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        scores = frequency_scores(features["correlations"]) + 1e-12
        return scores / scores.sum(axis=1, keepdims=True)


@dataclass(eq=False)
class FrequencyOrRestPredictor(LinearPredictor):
    def vectors(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.sqrt(frequency_scores(features["correlations"]))


class CCA(Decoder, frozen=True):
    """Filter-bank canonical correlation with each class's stimulus frequency and its harmonics."""

    harmonics: int = Field(5, ge=1, le=20)
    bands: int = Field(5, ge=1, le=20)
    bands_high: float = Field(90.0, gt=0)  # Hz; the upper edge of every sub-band

    threaded = True

    def features(self, layout: Layout) -> dict[str, Feature]:
        eeg, task = layout["eeg"], layout.task
        frequencies = [task.frequencies[name] for name in task.classes if name in task.frequencies]
        if not frequencies:
            raise InputError(
                "It needs the stimulus frequencies. Give them as in --frequencies left=13,right=17, or add "
                "--paradigm ssvep if the classes are named by them."
            )
        firsts, end = sub_bands(eeg, frequencies, self.bands, self.bands_high)
        stimuli = {"sfreq": eeg.sfreq, "frequencies": frequencies, "harmonics": self.harmonics}
        return {
            "correlations": Feature(canonical_correlations, "eeg", stimuli | {"firsts": firsts, "end": end})
        }

    def fit(self, training: Training) -> Predictor:
        if len(training.layout.task.frequencies) == training.classes:
            return StrongestFrequencyPredictor()
        train = training.train
        x = np.sqrt(frequency_scores(train.get("correlations")))
        path = logistic_path(x, train.label, training.classes, [_REST_STRENGTH], standardise=True)
        weights, bias = next(path)
        return FrequencyOrRestPredictor(weights, bias)
