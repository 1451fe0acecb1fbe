"""Mean amplitudes into shrinkage LDA, the standard for event-related potentials (Blankertz et al. 2011)."""

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.models.base import Decoder, Feature, Layout, Predictor, Training
from bench.models.features.signal import centred
from bench.models.solvers.lda import fit_shrinkage_lda
from bench.models.solvers.linear import LinearPredictor


def bin_amplitudes(x: np.ndarray, bins: int) -> np.ndarray:
    """(B, C, bins) mean of each stretch of the window, relative to the channel's mean."""
    edges = np.arange(bins + 1) * x.shape[-1] // bins
    sums = np.add.reduceat(centred(x), edges[:-1], axis=-1)
    return (sums / np.diff(edges)).astype(np.float32)


class ErpLDA(Decoder, frozen=True):
    """Each channel's mean amplitude in short bins of time, into shrinkage linear discriminant analysis."""

    bin_seconds: float = Field(0.03, gt=0)

    threaded = True

    def features(self, layout: Layout) -> dict[str, Feature]:
        eeg = layout["eeg"]
        bins = min(round(eeg.seconds / self.bin_seconds), eeg.samples)
        if bins < 2:
            raise InputError(
                f"A window of {eeg.seconds:g} s holds fewer than two bins of {self.bin_seconds:g} s. "
                "Use longer windows, or a smaller bin_seconds."
            )
        return {"amplitudes": Feature(bin_amplitudes, "eeg", {"bins": bins})}

    def fit(self, training: Training) -> Predictor:
        train = training.train
        x = train.get("amplitudes").reshape(len(train), -1)
        weights, bias = fit_shrinkage_lda(x, train.label, training.classes)
        return LinearPredictor(weights, bias)
