"""Intervals and tests in which the subject is the unit of evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from bench.stats.cells import Cell, cell_mean, counting_error, without_each_subject

# Nadeau and Bengio's factor reaches 1.58 for three subjects, more than coverage needs (tests/stats).
_MOST_WIDENING = 1.45


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error, which is infinite if there is a single subject."""

    value: float
    standard_error: float
    subjects: int

    def quantile(self, probability: float) -> float:
        """Student's t quantile for this many subjects."""
        return float(stdtrit(max(self.subjects - 1, 1), probability))

    def interval(self, lowest: float = 0.0, highest: float = 1.0) -> tuple[float, float]:
        """The 95% interval, clipped to the values that are possible."""
        reach = self.quantile(0.975) * self.standard_error
        return max(self.value - reach, lowest), min(self.value + reach, highest)

    def p_value(self, null: float) -> float:
        """Two-sided, so that it is below 0.05 exactly when the interval excludes `null`."""
        if np.isclose(self.value, null, rtol=0, atol=1e-12):
            return 1.0
        return float(2 * stdtr(max(self.subjects - 1, 1), -abs(self.value - null) / self.standard_error))


def widening(subjects: int) -> float:
    """How much folds that share training data inflate a standard error (Nadeau and Bengio 2003)."""
    return min(float(np.sqrt(1 + subjects / (subjects - 1))), _MOST_WIDENING)


def jackknife(value: float, left_out: np.ndarray, refitted: bool, fallback: float) -> Estimate:
    """`value` with the error implied by its (S,) leave-one-subject-out values.

    `fallback` stands in when all subjects agree exactly, as at ceiling: that is not certainty.
    """
    subjects = len(left_out)
    if subjects < 2:
        return Estimate(value, np.inf, 1)
    error = float(np.sqrt((subjects - 1) * np.var(left_out)))
    if error < 1e-12:
        error = fallback
    return Estimate(value, error * (widening(subjects) if refitted else 1), subjects)


def estimate_score(cells: Sequence[Cell], refitted: bool) -> Estimate:
    """`refitted`: each subject was scored by a model that was trained on the other test subjects."""
    return jackknife(cell_mean(cells), without_each_subject(cells), refitted, counting_error(cells))


def cell_bootstrap(scores: Sequence[float], seed: int = 0, resamples: int = 2000) -> tuple[float, float]:
    """Percentile interval over cell scores. Too narrow, as cells are not independent, but often published."""
    means = np.random.default_rng(seed).choice(scores, (resamples, len(scores))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)
