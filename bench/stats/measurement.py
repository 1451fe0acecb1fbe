"""A model's score in any metric, with all that its interval and its tests need.

Balanced accuracy is averaged over cells. Every other metric is taken over all of a subject's test windows,
and averaged over subjects.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal, get_args

import numpy as np

from bench.core.errors import InputError, unknown_name
from bench.stats.cells import (
    Cell,
    binomial_error,
    by_subject,
    cell_mean,
    chance_level,
    effective_windows,
    subject_scores,
    sum_over_seeds,
    without_each_subject,
)
from bench.stats.intervals import Estimate, jackknife
from bench.stats.metrics import cohens_kappa, mean_f1, mean_recall

Metric = Literal["balanced-accuracy", "accuracy", "auc", "kappa", "f1"]
METRICS: tuple[Metric, ...] = get_args(Metric)
USUAL_METRIC: Metric = "balanced-accuracy"
METRIC_NAMES: dict[Metric, str] = {
    "balanced-accuracy": "balanced accuracy",
    "accuracy": "accuracy",
    "auc": "AUC",
    "kappa": "kappa",
    "f1": "F1",
}
_SPELLINGS = {"roc-auc": "auc", "f1-macro": "f1"}  # scikit-learn's


def parse_metric(typed: str | None) -> Metric | None:
    """The metric that a user typed, if they typed one."""
    if typed is None:
        return None
    name = str(typed).strip().lower().replace("_", "-").replace(" ", "-")
    name = _SPELLINGS.get(name, name)
    for metric in METRICS:
        if metric == name:
            return metric
    raise unknown_name("metric", str(typed), METRICS)


def lowest_score(metric: Metric) -> float:
    return -1.0 if metric == "kappa" else 0.0


def largest_difference(metric: Metric) -> float:
    return 1 - lowest_score(metric)


@dataclass(frozen=True, eq=False)
class Measurement:
    metric: Metric
    value: float
    subjects: dict[str, float]  # of those in whom the metric is defined
    left_out: np.ndarray  # (S,) the value without each of them
    chance: float  # the most that a decoder can expect without any signal
    counting_error: float  # the standard error if subjects were all alike, and windows independent
    cells_by_seed: Sequence[Sequence[Cell]]
    weights: np.ndarray  # (S,) how much each subject counts toward the value
    seed_values: np.ndarray = field(default_factory=lambda: np.zeros(1))  # only their spread matters
    blocks: "Measurement | None" = None  # for a single subject: the same, over that person's runs or blocks

    def estimate(self, refitted: bool) -> Estimate:
        units = self
        if self.blocks is not None:
            units = self.blocks
            refitted = True  # one person's blocks are mostly scored by models that trained on the others
        of_each = list(units.subjects.values())
        estimate = jackknife(self.value, units.left_out, refitted, self.counting_error, of_each)
        estimate = widened_for_low_auc(estimate, refitted, self)
        return replace(estimate, seed_error=mean_error(self.seed_values), seeds=len(self.seed_values))

    def interval(self, refitted: bool) -> tuple[float, float]:
        return self.estimate(refitted).interval(lowest_score(self.metric))

    def p_chance(self, refitted: bool) -> float:
        # In these two, guessers score anything up to chance, so a lower score is no sign of anything.
        if self.metric in ("accuracy", "f1") and self.value < self.chance:
            return 1.0
        return self.estimate(refitted).p_value(self.chance)


def widened_for_low_auc(estimate: Estimate, refitted: bool, *measured: Measurement) -> Estimate:
    """With twice the variance, if it rests on an AUC below chance from refitted folds.

    Without any effect, the others' mean leans away from whoever is left out, so all subjects can fall below
    chance together. In the other metrics, thresholds blur that.
    """
    if refitted and any(each.metric == "auc" and each.value < each.chance for each in measured):
        return replace(estimate, standard_error=estimate.standard_error * 2**0.5)
    return estimate


def obstacle(cells: Sequence[Cell], metric: Metric) -> str | None:
    """Why these cells cannot give this metric, as the end of a sentence about their model; else None."""
    if metric in ("balanced-accuracy", "accuracy"):
        return None
    name = METRIC_NAMES[metric]
    if any(cell.answered is None for cell in cells):
        return f"was saved without the counts that {name} needs; score its predictions.csv again"
    if metric == "auc" and any(cell.placement_sums is None for cell in cells):
        return "gives labels without probabilities, so it has no AUC; choose another --metric"
    if not _subject_totals(cells, metric):
        return f"has no {name} by subject, as no test subject has two classes; choose another --metric"
    return None


def measure(cells: Sequence[Cell], metric: Metric = USUAL_METRIC) -> Measurement:
    return measure_seeds([cells], metric)


def measure_seeds(
    cells_by_seed: Sequence[Sequence[Cell]], metric: Metric, blocks: Sequence[Cell] = ()
) -> Measurement:
    """A subject's score is its mean over seeds. Testing a window again adds no evidence.

    `blocks` are those of `person_blocks`.
    """
    for cells in cells_by_seed:
        cause = obstacle(cells, metric)
        if cause is not None:
            raise InputError(f"The model {cause}.")
    if metric == "balanced-accuracy":
        measured = _averaged_over_cells(cells_by_seed)
    else:
        measured = _averaged_over_subjects(cells_by_seed, metric)
    if len(cells_by_seed) > 1:
        seed_values = np.array([measure(cells, metric).value for cells in cells_by_seed])
        measured = replace(measured, seed_values=seed_values)
    if blocks:
        measured = replace(measured, blocks=measure(blocks, metric))
    return measured


def mean_error(values: np.ndarray) -> float:
    """The standard error of their mean; 0 for a single one."""
    if len(values) < 2:
        return 0.0
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _averaged_over_cells(cells_by_seed: Sequence[Sequence[Cell]]) -> Measurement:
    summed = sum_over_seeds(cells_by_seed)
    tested_once = {cell.place: cell for cells in cells_by_seed for cell in cells}
    value = cell_mean(summed)
    return Measurement(
        "balanced-accuracy",
        value,
        subjects=subject_scores(summed),
        left_out=without_each_subject(summed),
        chance=chance_level(summed),
        counting_error=binomial_error(value, effective_windows(list(tested_once.values()))),
        cells_by_seed=cells_by_seed,
        weights=np.array([len(cells) for cells in by_subject(summed).values()]),
    )


def _averaged_over_subjects(cells_by_seed: Sequence[Sequence[Cell]], metric: Metric) -> Measurement:
    seed_scores = defaultdict(list)  # by subject, as is the next
    windows_by_class = {}
    for cells in cells_by_seed:
        for subject, counts in _subject_totals(cells, metric).items():
            seed_scores[subject].append(_SUBJECT_METRICS[metric](counts))
            windows_by_class[subject] = counts.windows
    subjects = {subject: fmean(scores) for subject, scores in seed_scores.items()}
    scores = np.array(list(subjects.values()))
    windows = np.array(list(windows_by_class.values()))
    value = float(scores.mean())
    return Measurement(
        metric,
        value,
        subjects,
        left_out=(scores.sum() - scores) / max(len(scores) - 1, 1),
        chance=_chance(metric, windows),
        counting_error=_counting_error(metric, value, windows),
        cells_by_seed=cells_by_seed,
        weights=np.ones(len(scores)),
    )


@dataclass(frozen=True, eq=False)
class _Totals:
    """(classes,) sums over one subject's cells. What the cells lack is empty."""

    windows: np.ndarray
    correct: np.ndarray
    answered: np.ndarray
    placement_sums: np.ndarray


_SUBJECT_METRICS: dict[Metric, Callable[[_Totals], float]] = {
    "accuracy": lambda counts: float(counts.correct.sum() / counts.windows.sum()),
    "auc": lambda counts: mean_recall(counts.placement_sums, counts.windows),
    "kappa": lambda counts: cohens_kappa(counts.correct, counts.windows, counts.answered),
    "f1": lambda counts: mean_f1(counts.correct, counts.windows, counts.answered),
}


def _subject_totals(cells: Sequence[Cell], metric: Metric) -> dict[str, _Totals]:
    """Of the subjects in whom the metric is defined."""
    fewest_classes = 1 if metric == "accuracy" else 2
    totals = {}
    for subject, its_cells in by_subject(cells).items():
        counts = _Totals(
            windows=np.sum([cell.windows for cell in its_cells], axis=0),
            correct=np.sum([cell.correct for cell in its_cells], axis=0),
            answered=np.sum([cell.answered or [] for cell in its_cells], axis=0),
            placement_sums=np.sum([cell.placement_sums or [] for cell in its_cells], axis=0),
        )
        if np.count_nonzero(counts.windows) >= fewest_classes:
            totals[subject] = counts
    return totals


def _chance(metric: Metric, windows: np.ndarray) -> float:
    """`windows` is (S, classes)."""
    classes = np.count_nonzero(windows, axis=1)
    if metric == "auc":
        return 0.5
    if metric == "kappa":
        return 0.0
    if metric == "f1":  # reached by guessing each class as often as it occurs
        return float(np.mean(1 / classes))
    shares = windows / windows.sum(axis=1, keepdims=True)
    if classes.min() == 1:  # a subject's class is then what is decoded, so a guesser names one class for all
        return float(shares.mean(axis=0).max())
    return float(shares.max(axis=1).mean())  # naming each subject's commonest class


def _counting_error(metric: Metric, value: float, windows: np.ndarray) -> float:
    """`windows` is (S, classes). For all but accuracy it is exact at chance with equal classes."""
    subjects = len(windows)
    classes = int(np.count_nonzero(windows.sum(axis=0)))
    stretch = classes / max(classes - 1, 1)  # from the range above 1 / classes to the whole range
    if metric == "auc":
        subject, code = np.nonzero(windows)
        weight_of_class = 1 / (subjects * np.count_nonzero(windows, axis=1)[subject])
        effective_windows = 1 / np.sum(weight_of_class**2 / windows[subject, code])
        # A placement spreads evenly from 0 to 1, so it has a third of the variance of a hit or miss.
        return stretch * binomial_error(value, effective_windows) / 3**0.5

    effective_windows = subjects**2 / np.sum(1 / windows.sum(axis=1))
    if metric == "kappa":
        accuracy = max(1 / classes + value / stretch, 0)
        return stretch * binomial_error(accuracy, effective_windows)
    return binomial_error(value, effective_windows)
