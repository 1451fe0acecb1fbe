"""Intervals and tests in which the subject is the unit of evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from bench.stats.cells import Cell, cell_mean

ALPHA = 0.05  # the level of every test; intervals hold 1 - ALPHA
ROUNDING = 1e-12  # scores that differ by less are equal
_SMALLEST_P = 1e-100
_HALVINGS = 40  # gives p to nine digits


class Uncertain:
    """A value, with the interval and the test that follow from how far it may be from the truth."""

    value: float

    def distance(self, tail: float) -> float:
        """The distance beyond which the truth lies, on a given side, with this probability."""
        raise NotImplementedError

    def interval(self, lowest: float = 0.0, highest: float = 1.0) -> tuple[float, float]:
        """The 95% interval, clipped to the values that are possible."""
        reach = self.distance(ALPHA / 2)
        return max(self.value - reach, lowest), min(self.value + reach, highest)

    def detectable(self, power: float = 0.8) -> float:
        """The least distance from the null that the test finds this often."""
        return self.distance(ALPHA / 2) + self.distance(1 - power)

    def p_value(self, null: float) -> float:
        """Two-sided: the level whose interval just reaches `null`, found by halving its logarithm's range."""
        gap = abs(self.value - null)
        if gap <= ROUNDING or math.isinf(self.distance(ALPHA / 2)):
            return 1.0
        low, high = _SMALLEST_P, 1.0
        for _ in range(_HALVINGS):
            middle = math.sqrt(low * high)
            if self.distance(middle / 2) > gap:
                low = middle
            else:
                high = middle
        return high


@dataclass(frozen=True)
class Estimate(Uncertain):
    """A value with its errors.

    `standard_error` is over the `units`, which are mostly subjects, and is infinite if there is just one.
    `seed_error` adds to it. `counting_error` is what the number of windows alone would give. It is a floor,
    since subjects can agree by luck, or at the ceiling.
    """

    value: float
    standard_error: float
    units: int
    counting_error: float = 0.0
    seed_error: float = 0.0
    seeds: int = 1

    @property
    def total_error(self) -> float:
        return max(math.hypot(self.standard_error, self.seed_error), self.counting_error)

    def distance(self, tail: float) -> float:
        # An error that is itself estimated takes Student's t. That of counting is known.
        over_units = -stdtrit(max(self.units - 1, 1), tail) * self.standard_error
        over_seeds = -stdtrit(max(self.seeds - 1, 1), tail) * self.seed_error
        of_counting = -ndtri(tail) * self.counting_error
        return float(max(math.hypot(over_units, over_seeds), of_counting))


def jackknife(
    value: float, left_out: np.ndarray, refitted: bool, floor: float, of_each: ArrayLike = ()
) -> Estimate:
    """`value` with its error, from its (S,) values with each subject `left_out`.

    `floor` is its error of counting. If `refitted`, the value `of_each` subject is needed too.
    """
    subjects = len(left_out)
    if subjects < 2:
        return Estimate(value, np.inf, 1, floor)
    variance = (subjects - 1) * np.var(left_out)
    if refitted:
        # Nadeau and Bengio (2003) add var / (S - 1) for folds that share training data. With var / S the
        # interval is sqrt(2) times as wide for any S, which covers as well (docs/statistics.md).
        variance += np.var(np.asarray(of_each), ddof=1) / subjects
    return Estimate(value, float(np.sqrt(variance)), subjects, floor)


def cell_bootstrap(scores: Sequence[float], seed: int = 0, resamples: int = 2000) -> tuple[float, float]:
    """Percentile interval over cell scores. Too narrow, as cells are not independent, but often published."""
    drawn = np.random.default_rng(seed).choice(scores, (resamples, len(scores)))
    low, high = np.quantile(drawn.mean(axis=1), [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)


def interval_over_cells(cells: Sequence[Cell], seed: int) -> tuple[float, float]:
    """Of their balanced accuracies."""
    return cell_bootstrap([cell_mean([cell]) for cell in cells], seed)
