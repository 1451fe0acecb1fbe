"""Band powers and logistic regression, as in the spectral entry to Neural Interfaces 2026."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.models.base import Decoder, Feature, Layout, Predictor, Training
from bench.models.solvers.linear import LinearPredictor, logistic_path

SPECTRAL_BANDS = ((4, 8), (8, 12), (12, 16), (16, 22), (22, 30), (30, 40))  # Hz; upper edges excluded
_CLIP = 500  # microvolts


def band_averages(samples: int, sfreq: float, bands: Sequence[Sequence[float]]) -> np.ndarray:
    """(frequencies, bands) weights that average an rfft over each band; zeros for a band with no bin."""
    frequency = np.fft.rfftfreq(samples, 1 / sfreq)
    inside = np.array([(low <= frequency) & (frequency < high) for low, high in bands]).T
    return inside / np.maximum(inside.sum(axis=0), 1)


def log_band_powers(x: np.ndarray, sfreq: float) -> np.ndarray:
    """(B, 2, C, bands): log power, and the same relative to its mean over channels."""
    x = np.array(x, dtype=np.float64)
    x[~np.isfinite(x)] = 0
    if x.min() < -_CLIP or x.max() > _CLIP:
        # Clipping would erase a channel that lies wholly beyond the limit, as DC-coupled ones do.
        beyond = (x.min(axis=-1) > _CLIP) | (x.max(axis=-1) < -_CLIP)
        x[beyond] -= x[beyond].mean(axis=-1, keepdims=True)
        x.clip(-_CLIP, _CLIP, out=x)
    x -= x.mean(axis=-1, keepdims=True)
    x *= np.hanning(x.shape[-1])
    spectrum = np.fft.rfft(x).view(np.float64)  # real and imaginary parts in turn
    spectrum *= spectrum
    averages = band_averages(x.shape[-1], sfreq, SPECTRAL_BANDS).repeat(2, axis=0)
    power = np.log1p(spectrum @ averages)
    return np.stack([power, power - power.mean(axis=1, keepdims=True)], axis=1)


class Spectral(Decoder, frozen=True):
    """Six log band powers per channel, absolute and relative, into logistic regression."""

    C: float = Field(0.005, gt=0)

    grid = {"C": (0.005, 0.05, 0.5, 5.0)}
    threaded = True

    def features(self, layout: Layout) -> dict[str, Feature]:
        eeg = layout["eeg"]
        if not band_averages(eeg.samples, eeg.sfreq, SPECTRAL_BANDS).any():
            raise InputError(
                f"{eeg.samples} samples at {eeg.sfreq:g} Hz resolve nothing in 4-40 Hz. Check `sfreq`."
            )
        return {"power": Feature(log_band_powers, "eeg", {"sfreq": eeg.sfreq})}

    def fit(self, training: Training) -> Predictor:
        return next(self.fit_each([self], training))

    @classmethod
    def fit_each(cls, decoders: Sequence[Self], training: Training) -> Iterator[Predictor]:
        train = training.train
        x = train.get("power").reshape(len(train), -1)
        strengths = [decoder.C for decoder in decoders]
        path = logistic_path(x, train.label, training.classes, strengths, standardise=True)
        return (LinearPredictor(weights, bias) for weights, bias in path)
