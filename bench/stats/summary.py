"""All the statistics of one model's predictions."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

import numpy as np
from pydantic import BaseModel

from bench.stats.blocks import Unit, person_blocks
from bench.stats.calibration import Calibration, calibration
from bench.stats.cells import Cell, count_cells, sum_over_seeds
from bench.stats.intervals import interval_over_cells
from bench.stats.measurement import METRICS, USUAL_METRIC, Measurement, Metric, measure_seeds, obstacle
from bench.stats.metrics import confusion_matrix, one_vs_rest_auc, pooled_metrics
from bench.stats.predictions import Predictions, distinct_over_seeds


class Scores(BaseModel):
    score: float  # in the run's metric, as are `ci95`, `chance`, `p_chance` and `subjects`
    ci95: tuple[float, float]  # over subjects
    ci95_cells: tuple[float, float]  # of balanced accuracy over cells, only to compare with published ones
    chance: float
    p_chance: float  # two-sided
    windows: int
    balanced_accuracy: float  # this and the next five are pooled over windows
    accuracy: float
    precision: float
    f1: float
    kappa: float
    auc: float | None
    recall: dict[str, float]
    confusion: list[list[int]]  # rows are true classes, in class order
    subjects: dict[str, float]
    by_metric: dict[Metric, float] = {}  # what `score` would be in each metric that the model has
    cells: list[Cell]
    calibration: Calibration | None = None  # None for a model that gives labels only
    # With several seeds, `confusion`, `cells` and `calibration` are the first's, and all else their mean.
    seeds: dict[int, float] = {}  # the score under each, if there are several
    seeds_sd: float | None = None
    later_cells: list[list[Cell]] = []  # under each seed after the first, if seeds changed the answers
    # With one test subject, `ci95` and every test are over that person's runs, or blocks of their windows.
    ci95_over: Unit = "subjects"
    blocks: list[Cell] = []

    @property
    def cells_by_seed(self) -> list[list[Cell]]:
        return [self.cells, *self.later_cells]

    def measured(self, metric: Metric) -> Measurement:
        return measure_seeds(self.cells_by_seed, metric, self.blocks)


def summarise(
    predictions: Predictions, refitted: bool, seed: int = 0, metric: Metric = USUAL_METRIC
) -> Scores:
    """Over subjects, even if there is one. `refitted`: each one's model was trained on the others."""
    return _summarise({seed: predictions}, refitted, metric, "subjects", [])


def summarise_seeds(by_seed: Mapping[int, Predictions], refitted: bool, metric: Metric) -> Scores:
    """A run's model. A single test subject gets an interval for that person."""
    unit, blocks = person_blocks(next(iter(by_seed.values())))
    return _summarise(by_seed, refitted, metric, unit, blocks)


def _summarise(
    by_seed: Mapping[int, Predictions], refitted: bool, metric: Metric, unit: Unit, blocks: list[Cell]
) -> Scores:
    seed, first = next(iter(by_seed.items()))
    tables = distinct_over_seeds(by_seed)
    cells_by_seed = [count_cells(table) for table in tables]
    measured = measure_seeds(cells_by_seed, metric, blocks)
    available = [each for each in METRICS if not any(obstacle(cells, each) for cells in cells_by_seed)]
    confusions = [confusion_matrix(table.label, table.predicted, len(table.classes)) for table in tables]
    seeds = scores_by_seed(list(by_seed), measured)
    summed = np.sum(confusions, axis=0)
    return Scores(
        score=measured.value,
        ci95=measured.interval(refitted),
        ci95_cells=interval_over_cells(sum_over_seeds(cells_by_seed), seed),
        chance=measured.chance,
        p_chance=measured.p_chance(refitted),
        windows=len(first.label),
        auc=_pooled_auc(tables),
        recall=_recalls(summed, first.classes),
        confusion=confusions[0].tolist(),
        subjects=measured.subjects,
        by_metric={each: measure_seeds(cells_by_seed, each).value for each in available},
        cells=cells_by_seed[0],
        calibration=None if first.probability is None else calibration(first.label, first.probability),
        seeds=seeds,
        seeds_sd=stdev(seeds.values()) if seeds else None,
        later_cells=cells_by_seed[1:],
        ci95_over=unit,
        blocks=blocks,
        **pooled_metrics(summed),
    )


def scores_by_seed(seeds: Sequence[int], measured: Measurement) -> dict[int, float]:
    """Empty unless there are several."""
    if len(seeds) < 2:
        return {}
    if len(measured.cells_by_seed) == 1:  # the seeds changed nothing
        return dict.fromkeys(seeds, measured.value)
    return dict(zip(seeds, measured.seed_values.tolist(), strict=True))


def _pooled_auc(tables: Sequence[Predictions]) -> float | None:
    areas = []
    for table in tables:
        area = None if table.probability is None else one_vs_rest_auc(table.label, table.probability)
        if area is None:
            return None
        areas.append(area)
    return fmean(areas)


def _recalls(confusion: np.ndarray, classes: Sequence[str]) -> dict[str, float]:
    """Of each class that occurs."""
    actual = confusion.sum(axis=1)
    return {name: confusion[code, code] / actual[code] for code, name in enumerate(classes) if actual[code]}
