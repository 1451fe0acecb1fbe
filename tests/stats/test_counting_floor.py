"""Subjects who agree by luck are no more evidence than the count of their windows."""

import numpy as np
import pytest
from prediction_tables import first_right, predictions
from scipy import stats

from bench.stats.cells import count_cells
from bench.stats.measurement import METRICS, measure, measure_seeds
from bench.stats.paired import measured_difference, paired_difference
from bench.stats.summary import summarise


@pytest.mark.parametrize("metric", ["balanced-accuracy", "accuracy", "kappa", "f1"])
@pytest.mark.parametrize("refitted", [False, True])
@pytest.mark.parametrize(
    ("counts", "windows", "classes"),
    [
        ([16, 17, 17, 17, 17], 30, 2),
        ([17] * 19 + [16], 30, 2),
        ([3, 3, 3, 3, 4], 80, 40),
        ([6] * 24 + [5] * 36, 10, 2),
    ],
)
def test_no_p_is_smaller_than_that_of_the_bare_counts(counts, windows, classes, refitted, metric):
    scores = summarise(predictions(first_right(counts, windows), classes), refitted, metric=metric)
    tosses = stats.binomtest(sum(counts), windows * len(counts), 1 / classes)
    assert scores.p_chance >= tosses.pvalue


def test_a_score_near_the_ceiling_has_an_interval_about_as_wide_as_its_count_gives():
    low, _ = summarise(predictions(first_right([98] * 19 + [97], 100)), refitted=False).ci95
    exact_low, _ = stats.binomtest(1959, 2000).proportion_ci()
    assert low == pytest.approx(exact_low, abs=0.002)


def disputed(gained, lost, windows=60):
    """Two models' cells. In each subject so many windows are right for the first alone, and the second."""
    index = np.arange(windows)
    shared = index >= 30
    first = [(index < count) | shared for count in gained]
    second = [((index >= 15) & (index < 15 + count)) | shared for count in lost]
    return count_cells(predictions(first)), count_cells(predictions(second))


@pytest.mark.parametrize(
    ("gained", "lost"),
    [
        ([9, 9, 9, 9, 10], [7] * 5),
        ([1, 1, 1, 1, 0, 1], [0] * 6),
        ([12] * 7 + [11], [10] * 8),
        ([1] * 5 + [0] * 35, [0] * 40),
    ],
)
def test_no_difference_is_surer_than_mcnemars_test_makes_it(gained, lost):
    pair = paired_difference(("a", "b"), *disputed(gained, lost), refitted=False)
    assert pair.p >= stats.binomtest(sum(gained), sum(gained) + sum(lost)).pvalue


def test_a_small_steady_gain_between_models_that_mostly_agree_is_found():
    pair = paired_difference(("a", "b"), *disputed([2] * 10, [0] * 10), refitted=False)
    assert pair.difference == pytest.approx(1 / 30)
    assert pair.p < 0.01


@pytest.mark.parametrize("metric", [metric for metric in METRICS if metric != "auc"])
def test_identical_seeds_narrow_no_interval(metric):
    first, second = disputed([5] * 4, [3] * 4)
    once = measure(first, metric), measure(second, metric)
    repeated = measure_seeds([first] * 9, metric), measure_seeds([second] * 9, metric)
    assert repeated[0].interval(True) == pytest.approx(once[0].interval(True))
    differences = [measured_difference(("a", "b"), *pair, refitted=True) for pair in (once, repeated)]
    assert differences[1].ci95 == pytest.approx(differences[0].ci95)
