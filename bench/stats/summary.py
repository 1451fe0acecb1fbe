"""All the statistics of one model's predictions."""

from pydantic import BaseModel
from scipy.special import ndtr

from bench.stats.calibration import Calibration, calibration
from bench.stats.cells import (
    Cell,
    by_subject,
    cell_mean,
    chance_level,
    count_cells,
    counting_error,
    subject_scores,
)
from bench.stats.intervals import cell_bootstrap, estimate_score
from bench.stats.metrics import confusion_matrix, one_vs_rest_auc, pooled_metrics
from bench.stats.predictions import Predictions


class Scores(BaseModel):
    score: float  # mean over cells of balanced accuracy
    ci95: tuple[float, float]  # over subjects
    ci95_cells: tuple[float, float]  # over cells, only to compare with published intervals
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
    cells: list[Cell]
    calibration: Calibration | None = None  # None for a model that gives labels only


def summarise(predictions: Predictions, refitted: bool, seed: int = 0) -> Scores:
    """`refitted`: each subject was scored by a model that was trained on the other test subjects."""
    cells = count_cells(predictions)
    estimate = estimate_score(cells, refitted)
    confusion = confusion_matrix(predictions.label, predictions.predicted, len(predictions.classes))
    probability = predictions.probability
    return Scores(
        score=estimate.value,
        ci95=estimate.interval(),
        ci95_cells=cell_bootstrap([cell_mean([cell]) for cell in cells], seed),
        chance=chance_level(cells),
        p_chance=estimate.p_value(chance_level(cells)),
        windows=len(predictions.label),
        auc=None if probability is None else one_vs_rest_auc(predictions.label, probability),
        recall={
            name: confusion[code, code] / confusion[code].sum()
            for code, name in enumerate(predictions.classes)
            if confusion[code].any()
        },
        confusion=confusion.tolist(),
        subjects=subject_scores(cells),
        cells=cells,
        calibration=None if probability is None else calibration(predictions.label, probability),
        **pooled_metrics(confusion),
    )


def subjects_below_chance(scores: Scores) -> list[str]:
    """Subjects who score too low for luck, at 5% over all subjects."""
    return [
        name
        for name, own in by_subject(scores.cells).items()
        if ndtr((scores.subjects[name] - scores.chance) / counting_error(own)) < 0.05 / len(scores.subjects)
        and chance_level(own) == scores.chance
    ]
