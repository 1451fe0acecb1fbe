"""The calibration curve: a model's score for each budget of a new person's labelled trials."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from pydantic import BaseModel

from bench.stats.blocks import person_blocks
from bench.stats.cells import count_cells
from bench.stats.intervals import ALPHA, Estimate
from bench.stats.measurement import Measurement, Metric, largest_difference, measure_seeds, obstacle
from bench.stats.paired import estimate_difference, holm
from bench.stats.predictions import Predictions, distinct_over_seeds

# Without it, a gain's interval covers as little as 84% where people share no pattern (tests/speed/shots.py).
_COMMON_SHARE = 1 / 3
_HALVINGS = 30  # gives an interval's end to nine digits


class Budget(NamedTuple):
    shots: int  # trials of each class
    alone: bool = False  # the model was trained on those trials, and on no other subject


# Answers for the same test windows, by budget and then by seed.
CurvePredictions = Mapping[Budget, Mapping[int, Predictions]]


class BudgetScore(BaseModel):
    score: float
    ci95: tuple[float, float]
    subjects: dict[str, float]


class Gain(BaseModel):
    """A budget's score less that with no calibration, paired by subject."""

    difference: float
    ci95: tuple[float, float]
    p: float
    p_holm: float  # corrected for the model's other budgets


class ShotsScore(BudgetScore):
    gain: Gain | None = None  # None at 0 shots
    alone: BudgetScore | None = None  # None also if the model cannot be fitted to so few trials


def summarise_shots(curve: CurvePredictions, refitted: bool, metric: Metric) -> dict[int, ShotsScore]:
    """By the number of shots, in rising order."""
    points = {}
    calibrated = {}
    for budget in sorted(curve):
        measured = _measured(curve[budget], metric)
        if measured is None:
            continue
        # Models that were trained on one person each share no training data, so nothing widens theirs.
        interval = measured.interval(refitted and not budget.alone)
        score = BudgetScore(score=measured.value, ci95=interval, subjects=measured.subjects)
        if not budget.alone:
            calibrated[budget.shots] = measured
            points[budget.shots] = ShotsScore(**dict(score))
        elif budget.shots in points:
            points[budget.shots].alone = score
    for shots, gain in _gains(calibrated, refitted).items():
        points[shots].gain = gain
    return points


def _measured(by_seed: Mapping[int, Predictions], metric: Metric) -> Measurement | None:
    """None if these answers do not give the metric."""
    tables = distinct_over_seeds(by_seed)
    cells_by_seed = [count_cells(table) for table in tables]
    if any(obstacle(cells, metric) for cells in cells_by_seed):
        return None
    _, blocks = person_blocks(tables[0])
    return measure_seeds(cells_by_seed, metric, blocks)


def _gains(calibrated: Mapping[int, Measurement], refitted: bool) -> dict[int, Gain]:
    if 0 not in calibrated:
        return {}
    zero = calibrated[0]
    largest = largest_difference(zero.metric)
    common_error = zero.estimate(refitted).standard_error if refitted else 0.0
    estimates = {
        shots: estimate_difference(measured, zero, refitted)
        for shots, measured in calibrated.items()
        if shots
    }
    p_values = [estimate.p_value(0) for estimate in estimates.values()]
    gains = {}
    for (shots, estimate), p, p_holm in zip(estimates.items(), p_values, holm(p_values), strict=True):
        low, high = (_interval_end(estimate, common_error, limit) for limit in (-largest, largest))
        gains[shots] = Gain(difference=estimate.value, ci95=(low, high), p=p, p_holm=p_holm)
    return gains


def _interval_end(gain: Estimate, common_error: float, limit: float) -> float:
    """The farthest true gain, on the side of `limit`, that a test would not reject.

    How far calibration moves a model depends on which other subjects it was fitted to. All folds share
    those, so no spread between subjects shows this error. It is taken as a share of the true gain, up to
    `common_error`, which is the standard error of the score with no calibration. It vanishes at a gain of
    zero, so the interval agrees with the usual paired test.
    """

    def is_rejected(truth: float) -> bool:
        shared = min(_COMMON_SHARE * abs(truth), common_error)
        widened = replace(gain, standard_error=math.hypot(gain.standard_error, shared))
        return abs(truth - gain.value) > widened.distance(ALPHA / 2)

    inside, outside = gain.value, limit
    if gain.value * limit < 0 and is_rejected(0):
        outside = 0.0
    elif not is_rejected(limit):
        return limit
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        if is_rejected(middle):
            outside = middle
        else:
            inside = middle
    return inside
