"""Intervals and tests in which the subject is the unit of evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from bench.stats.cells import Cell, cell_mean, counting_error, subject_scores, without_each_subject

ALPHA = 0.05  # the level of every test; intervals hold 1 - ALPHA
ROUNDING = 1e-12  # scores that differ by less are equal


@dataclass(frozen=True)
class Estimate:
    """A value with two errors, of which the one that claims less decides.

    `standard_error` is over subjects, and infinite if there is just one. `counting_error` is what the number
    of windows alone would give. It is a floor, since subjects can agree by luck, or at the ceiling.
    """

    value: float
    standard_error: float
    subjects: int
    counting_error: float = 0.0

    @property
    def _degrees(self) -> int:
        return max(self.subjects - 1, 1)

    def _quantile(self, probability: float) -> float:
        """The error over subjects is estimated, so it takes Student's t. That of counting is known."""
        over_subjects = stdtrit(self._degrees, probability) * self.standard_error
        of_counting = ndtri(probability) * self.counting_error
        return float(max(over_subjects, of_counting))

    def reach(self) -> float:
        """Half the width of the 95% interval."""
        return self._quantile(1 - ALPHA / 2)

    def detectable(self, power: float = 0.8) -> float:
        """The least distance from the null that the test finds this often."""
        return self.reach() + self._quantile(power)

    def interval(self, lowest: float = 0.0, highest: float = 1.0) -> tuple[float, float]:
        """The 95% interval, clipped to the values that are possible."""
        return max(self.value - self.reach(), lowest), min(self.value + self.reach(), highest)

    def p_value(self, null: float) -> float:
        """Two-sided, so that it is below 0.05 exactly when the interval excludes `null`."""
        distance = abs(self.value - null)
        if distance <= ROUNDING:
            return 1.0
        over_subjects = stdtr(self._degrees, -distance / max(self.standard_error, ROUNDING))
        of_counting = ndtr(-distance / max(self.counting_error, ROUNDING))
        return float(2 * max(over_subjects, of_counting))


def jackknife(
    value: float, left_out: np.ndarray, refitted: bool, fallback: float, alone: ArrayLike = ()
) -> Estimate:
    """`value` with its error, from its (S,) values without each subject and, if refitted, for each `alone`.

    `fallback` is its error of counting.
    """
    subjects = len(left_out)
    if subjects < 2:
        return Estimate(value, np.inf, 1, fallback)
    variance = (subjects - 1) * np.var(left_out)
    if refitted:
        # Nadeau and Bengio (2003) add var / (S - 1) for folds that share training data. With var / S the
        # interval is sqrt(2) times as wide for any S, which covers as well (docs/statistics.md).
        variance += np.var(np.asarray(alone), ddof=1) / subjects
    return Estimate(value, float(np.sqrt(variance)), subjects, fallback)


def estimate_score(cells: Sequence[Cell], refitted: bool) -> Estimate:
    """Of the usual score. `refitted`: each subject's model was trained on the other test subjects."""
    alone = list(subject_scores(cells).values())
    return jackknife(cell_mean(cells), without_each_subject(cells), refitted, counting_error(cells), alone)


def cell_bootstrap(scores: Sequence[float], seed: int = 0, resamples: int = 2000) -> tuple[float, float]:
    """Percentile interval over cell scores. Too narrow, as cells are not independent, but often published."""
    drawn = np.random.default_rng(seed).choice(scores, (resamples, len(scores)))
    low, high = np.quantile(drawn.mean(axis=1), [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)
