"""The calibration curve: a model's score for each budget of a new person's labelled trials."""

from collections.abc import Mapping
from typing import NamedTuple

from pydantic import BaseModel

from bench.stats.blocks import person_blocks
from bench.stats.cells import count_cells
from bench.stats.measurement import Measurement, Metric, measure_seeds, obstacle
from bench.stats.paired import corrected, measured_difference
from bench.stats.predictions import Predictions, distinct_over_seeds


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
    budgets = [shots for shots in calibrated if shots > 0]
    differences = corrected(
        [
            measured_difference((str(shots), "0"), calibrated[shots], calibrated[0], refitted)
            for shots in budgets
        ]
    )
    return {
        shots: Gain(**difference.model_dump(include=set(Gain.model_fields)))
        for shots, difference in zip(budgets, differences, strict=True)
    }
