"""Comparisons of decoders by their paired differences over subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from typing import Self, TypeVar

import numpy as np
from pydantic import BaseModel

from bench.stats.cells import Cell, outline
from bench.stats.intervals import ALPHA, ROUNDING, Estimate, jackknife
from bench.stats.measurement import (
    USUAL_METRIC,
    Measurement,
    Metric,
    largest_difference,
    mean_error,
    measure,
    widened_for_low_auc,
)
from bench.stats.plain_tests import paired_t_p, wilcoxon_p

_FAR_BEYOND_LUCK = 4.0  # standard deviations


class Difference(BaseModel):
    """The score of `first` minus that of `second`, on the same test windows."""

    first: str
    second: str
    difference: float
    ci95: tuple[float, float]
    p: float
    p_holm: float  # corrected for the other comparisons made with it
    effect_size: float | None  # Cohen's d_z over subjects; None if their differences do not vary
    detectable: float  # the least true difference that this test finds 80% of the time; at most 1
    subjects: dict[str, float] = {}  # the difference in each
    # The plain paired t and Wilcoxon tests, uncorrected. They are only to compare with published ones.
    p_t: float | None = None
    p_wilcoxon: float | None = None
    dataset: str | None = None  # in a result that has several

    @property
    def significant(self) -> bool:
        return self.p_holm < ALPHA

    def swapped(self) -> Self:
        """The same difference, as the second minus the first."""
        return self.model_copy(
            update={
                "first": self.second,
                "second": self.first,
                "difference": -self.difference,
                "ci95": mirrored(self.ci95),
                "effect_size": None if self.effect_size is None else -self.effect_size,
                "subjects": {subject: -gap for subject, gap in self.subjects.items()},
            }
        )


def mirrored(interval: tuple[float, float]) -> tuple[float, float]:
    low, high = interval
    return -high, -low


AnyDifference = TypeVar("AnyDifference", bound=Difference)


def _subject_gaps(first: Measurement, second: Measurement) -> dict[str, float]:
    return {subject: score - second.subjects[subject] for subject, score in first.subjects.items()}


def estimate_difference(first: Measurement, second: Measurement, refitted: bool) -> Estimate:
    """They must have the same subjects, in the same order, but their windows may differ."""
    floor = difference_counting_error(first, second)
    value = first.value - second.value
    seed_error, seeds = _seed_error(first.seed_values, second.seed_values)
    if first.blocks and second.blocks and first.blocks.subjects.keys() == second.blocks.subjects.keys():
        first, second = first.blocks, second.blocks
        refitted = True  # as for one person's score
    of_each = list(_subject_gaps(first, second).values())
    estimate = jackknife(value, first.left_out - second.left_out, refitted, floor, of_each)
    estimate = widened_for_low_auc(estimate, refitted, first, second)
    return replace(estimate, seed_error=seed_error, seeds=seeds)


def _seed_error(first: np.ndarray, second: np.ndarray) -> tuple[float, int]:
    """Of the difference between two means over seeds, and the number of seeds that it rests on."""
    if len(first) == len(second) or 1 in (len(first), len(second)):
        gaps = first - second  # a seed may choose the folds of both
        return mean_error(gaps), len(gaps)
    return float(np.hypot(mean_error(first), mean_error(second))), min(len(first), len(second))


def measured_difference(
    names: tuple[str, str], first: Measurement, second: Measurement, refitted: bool
) -> Difference:
    estimate = estimate_difference(first, second, refitted)
    subjects = _subject_gaps(first, second)
    gaps = np.array(list(subjects.values()))
    p = estimate.p_value(0)
    largest = largest_difference(first.metric)
    return Difference(
        first=names[0],
        second=names[1],
        difference=estimate.value,
        ci95=estimate.interval(-largest, largest),
        p=p,
        p_holm=p,
        effect_size=_effect_size(estimate.value, gaps, first.weights),
        detectable=min(estimate.detectable(), 1),
        subjects=subjects,
        p_t=paired_t_p(gaps),
        p_wilcoxon=wilcoxon_p(gaps),
    )


def _effect_size(difference: float, gaps: np.ndarray, weights: np.ndarray) -> float | None:
    """The difference over the standard deviation of subjects' differences, weighted as in the difference."""
    if np.ptp(gaps) <= ROUNDING:
        return None
    return float(difference / np.sqrt(np.cov(gaps, aweights=weights)))


def paired_difference(
    names: tuple[str, str],
    first: Sequence[Cell],
    second: Sequence[Cell],
    refitted: bool,
    metric: Metric = USUAL_METRIC,
) -> Difference:
    return measured_difference(names, measure(first, metric), measure(second, metric), refitted)


def difference_counting_error(first: Measurement, second: Measurement) -> float:
    """Standard error of their difference if subjects were all alike, and windows independent.

    As in McNemar's test, it grows with the windows that only one of the two gets right.
    """
    if_independent = np.hypot(first.counting_error, second.counting_error)
    seeds = zip(first.cells_by_seed, second.cells_by_seed, strict=False)
    share = fmean(_share_of_independent_error(one, other, first.metric) for one, other in seeds)
    return float(if_independent * share)


def _share_of_independent_error(first: Sequence[Cell], second: Sequence[Cell], metric: Metric) -> float:
    """Near 0 for two models that are right on the same windows, and 1 if they err independently."""
    if list(first) == list(second):
        return 0.0
    first_masks, second_masks = _masks(first, metric), _masks(second, metric)
    if first_masks is None or second_masks is None or outline(first) != outline(second):
        return 1.0

    disputed = sum((one ^ other).bit_count() for one, other in zip(first_masks, second_masks, strict=True))
    windows = np.array([cell.windows for cell in first])  # (cells, classes)
    first_recall = _recalls(first_masks, windows)
    second_recall = _recalls(second_masks, windows)
    only_one_is_right = first_recall * (1 - second_recall) + second_recall * (1 - first_recall)
    expected = windows.sum(axis=0) @ only_one_is_right
    # The models differ, so they dispute at least one window. A count is whole, so its error gains a half.
    error_of_count = np.sqrt(max(disputed, 1)) + 0.5
    error_if_independent = np.sqrt(max(expected, 1))
    return float(error_of_count / error_if_independent)


def _recalls(masks: Sequence[int], windows: np.ndarray) -> np.ndarray:
    """(classes,) shares of successes, pooled over cells. `windows` is (cells, classes)."""
    successes = np.reshape([mask.bit_count() for mask in masks], windows.shape)
    return successes.sum(axis=0) / np.maximum(windows.sum(axis=0), 1)


def err_in_step(first: Sequence[Cell], second: Sequence[Cell]) -> bool:
    """Whether two sets of answers are right on the same windows far more often than luck would have it.

    Only windows of one class in one cell are compared, so that people or classes that are easy do not count.
    """
    first_masks, second_masks = _masks(first, USUAL_METRIC), _masks(second, USUAL_METRIC)
    if first_masks is None or second_masks is None or outline(first) != outline(second):
        return False
    windows = np.maximum([count for cell in first for count in cell.windows], 1)
    first_share = np.array([mask.bit_count() for mask in first_masks]) / windows
    second_share = np.array([mask.bit_count() for mask in second_masks]) / windows
    both_right = sum((one & other).bit_count() for one, other in zip(first_masks, second_masks, strict=True))
    # The mean and variance of a hypergeometric count in each class of each cell.
    expected = np.sum(windows * first_share * second_share)
    spread = first_share * (1 - first_share) * second_share * (1 - second_share)
    variance = np.sum(windows**2 / np.maximum(windows - 1, 1) * spread)
    return bool(both_right - expected > _FAR_BEYOND_LUCK * np.sqrt(variance) + 1)


def _masks(cells: Sequence[Cell], metric: Metric) -> list[int] | None:
    """For each class of each cell, a bit for each window that counted as a success. None if not recorded."""
    masks = []
    for cell in cells:
        texts = cell.placement_masks if metric == "auc" else cell.correct_masks
        if texts is None:
            return None
        masks += [int(text or "0", 16) for text in texts]
    return masks


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    order = np.argsort(p_values)
    tests_left = np.arange(len(order), 0, -1)
    rising = np.maximum.accumulate(np.asarray(p_values)[order] * tests_left)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(rising, 1)
    return adjusted.tolist()


def corrected(pairs: Sequence[AnyDifference]) -> list[AnyDifference]:
    """The differences with `p_holm` taken over them all."""
    adjusted = holm([pair.p for pair in pairs])
    return [pair.model_copy(update={"p_holm": p}) for pair, p in zip(pairs, adjusted, strict=True)]


def all_differences(measured: Mapping[str, Measurement], refitted: bool) -> list[Difference]:
    """Every pair of one run's models, corrected together."""
    differences = [
        measured_difference((first, second), measured[first], measured[second], refitted)
        for first, second in combinations(measured, 2)
    ]
    return corrected(differences)
