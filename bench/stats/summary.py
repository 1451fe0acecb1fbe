"""All the statistics of one model's predictions."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from bench.stats.calibration import Calibration, calibration
from bench.stats.cells import Cell, cell_mean, count_cells
from bench.stats.intervals import cell_bootstrap
from bench.stats.measurement import METRICS, USUAL_METRIC, Metric, measure, obstacle
from bench.stats.metrics import confusion_matrix, one_vs_rest_auc, pooled_metrics
from bench.stats.predictions import Predictions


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


def summarise(
    predictions: Predictions, refitted: bool, seed: int = 0, metric: Metric = USUAL_METRIC
) -> Scores:
    """`refitted`: each subject was scored by a model that was trained on the other test subjects."""
    label, probability = predictions.label, predictions.probability
    cells = count_cells(predictions)
    measured = measure(cells, metric)
    confusion = confusion_matrix(label, predictions.predicted, len(predictions.classes))
    return Scores(
        score=measured.value,
        ci95=measured.interval(refitted),
        ci95_cells=cell_bootstrap([cell_mean([cell]) for cell in cells], seed),
        chance=measured.chance,
        p_chance=measured.p_chance(refitted),
        windows=len(label),
        auc=None if probability is None else one_vs_rest_auc(label, probability),
        recall=recalls(confusion, predictions.classes),
        confusion=confusion.tolist(),
        subjects=measured.subjects,
        by_metric={each: measure(cells, each).value for each in METRICS if not obstacle(cells, each)},
        cells=cells,
        calibration=None if probability is None else calibration(label, probability),
        **pooled_metrics(confusion),
    )


def recalls(confusion: np.ndarray, classes: Sequence[str]) -> dict[str, float]:
    """Of each class that occurs."""
    actual = confusion.sum(axis=1)
    return {name: confusion[code, code] / actual[code] for code, name in enumerate(classes) if actual[code]}
