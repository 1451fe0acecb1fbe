"""Do a decoder's probabilities mean what they say?"""

from dataclasses import dataclass

import numpy as np

_BINS = 10
_FEWEST_IN_BIN = 20


@dataclass(frozen=True, eq=False)
class Calibration:
    confidence: np.ndarray  # (bins,) mean probability of the likeliest class
    accuracy: np.ndarray  # (bins,) how often that class was right
    error: float  # the gap between the two, averaged over windows
    brier: float  # summed over classes: 0 to 2


def calibration(label: np.ndarray, probability: np.ndarray) -> Calibration:
    """Bins hold equally many windows, as far as ties allow."""
    confidence, right = probability.max(axis=1), probability.argmax(axis=1) == label
    count = int(np.clip(len(label) // _FEWEST_IN_BIN, 1, _BINS))
    edges = np.quantile(confidence, np.arange(1, count) / count)
    _, own, sizes = np.unique(np.searchsorted(edges, confidence), return_inverse=True, return_counts=True)
    stated, seen = np.bincount(own, confidence) / sizes, np.bincount(own, right) / sizes
    miss = probability - np.eye(probability.shape[1])[label]
    return Calibration(
        stated, seen, float(sizes @ np.abs(stated - seen) / len(label)), float(np.sum(miss**2) / len(label))
    )
