"""Intervals and tests in which the subject is the unit of evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from bench.stats.cells import Cell, cell_mean, counting_error, subject_scores, without_each_subject

ALPHA = 0.05  # the level of every test; intervals hold 1 - ALPHA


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


def jackknife(
    value: float, left_out: np.ndarray, refitted: bool, fallback: float, own: ArrayLike = ()
) -> Estimate:
    """`value` with its error, from its (S,) values without each subject and, if refitted, for each alone.

    `fallback` stands in when all subjects agree exactly, as at ceiling: that is not certainty.
    """
    subjects = len(left_out)
    if subjects < 2:
        return Estimate(value, np.inf, 1)
    variance = (subjects - 1) * np.var(left_out)
    if refitted:
        # Nadeau and Bengio (2003) add var / (S - 1) for folds that share training data. With var / S the
        # interval is sqrt(2) times as wide for any S, which covers as well (docs/statistics.md).
        variance += np.var(np.asarray(own), ddof=1) / subjects
    return Estimate(value, float(np.sqrt(variance)) if variance > 1e-24 else fallback, subjects)


def estimate_score(cells: Sequence[Cell], refitted: bool) -> Estimate:
    """`refitted`: each subject was scored by a model that was trained on the other test subjects."""
    own = np.array([*subject_scores(cells).values()])
    return jackknife(cell_mean(cells), without_each_subject(cells), refitted, counting_error(cells), own)


def cell_bootstrap(scores: Sequence[float], seed: int = 0, resamples: int = 2000) -> tuple[float, float]:
    """Percentile interval over cell scores. Too narrow, as cells are not independent, but often published."""
    means = np.random.default_rng(seed).choice(scores, (resamples, len(scores))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)
