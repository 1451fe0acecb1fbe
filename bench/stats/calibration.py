"""Do a decoder's probabilities mean what they say?"""

import numpy as np
from pydantic import BaseModel

_MOST_BINS = 10
_FEWEST_IN_BIN = 20  # windows


class Calibration(BaseModel):
    confidence: list[float]  # in each bin, the mean probability of the likeliest class
    accuracy: list[float]  # in each bin, how often that class was right
    error: float  # the gap between the two, averaged over windows
    brier: float  # summed over classes: 0 to 2


def calibration(label: np.ndarray, probability: np.ndarray) -> Calibration:
    """`probability` is (N, classes). Bins hold equally many windows, as far as ties allow."""
    confidence = probability.max(axis=1)
    right = probability.argmax(axis=1) == label

    bins = int(np.clip(len(label) // _FEWEST_IN_BIN, 1, _MOST_BINS))
    edges = np.quantile(confidence, np.arange(1, bins) / bins)
    # Ties can leave a bin empty, so the filled ones are numbered afresh.
    _, in_bin, sizes = np.unique(np.searchsorted(edges, confidence), return_inverse=True, return_counts=True)
    mean_confidence = np.bincount(in_bin, weights=confidence) / sizes
    accuracy = np.bincount(in_bin, weights=right) / sizes

    truth = np.eye(probability.shape[1])[label]
    return Calibration(
        confidence=mean_confidence.tolist(),
        accuracy=accuracy.tolist(),
        error=float(np.average(np.abs(mean_confidence - accuracy), weights=sizes)),
        brier=float(np.sum((probability - truth) ** 2) / len(label)),
    )
