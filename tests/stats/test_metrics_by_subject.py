"""Each metric by subject against scikit-learn, and the plain tests against SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prediction_tables import first_right, predictions
from scipy import stats
from sklearn import metrics

from bench.core.errors import InputError
from bench.stats.blocks import person_blocks
from bench.stats.cells import count_cells
from bench.stats.measurement import METRICS, measure, parse_metric
from bench.stats.paired import paired_difference
from bench.stats.plain_tests import paired_t_p, wilcoxon_p
from bench.stats.predictions import Predictions
from bench.stats.summary import summarise, summarise_seeds
from bench.stats.transfer_rate import bits_per_selection


def unbalanced(seed, classes):
    """Four subjects with two sessions each, and tied probabilities."""
    random = np.random.default_rng(seed)
    label = np.tile([0] * 8 + list(range(classes)) * 2, 8)
    odds = np.exp((random.standard_normal((len(label), classes)) + np.eye(classes)[label]).round(1))
    probability = (odds / odds.sum(axis=1, keepdims=True) * 64).round() / 64
    probability[:, -1] = 1 - probability[:, :-1].sum(axis=1)
    cell = np.repeat(np.arange(8), len(label) // 8)
    blank = np.full(len(label), "")
    ids = (cell // 2).astype(str), (cell % 2).astype(str), blank, blank
    names = tuple("abc"[:classes])
    return Predictions(names, np.arange(len(label)), *ids, label, probability.argmax(axis=1), probability)


def scikit_learns(metric, label, predicted, probability):
    if metric == "auc":
        scores = probability[:, 1] if probability.shape[1] == 2 else probability
        return metrics.roc_auc_score(label, scores, multi_class="ovr")
    if metric == "f1":
        return metrics.f1_score(label, predicted, average="macro")
    return {"accuracy": metrics.accuracy_score, "kappa": metrics.cohen_kappa_score}[metric](label, predicted)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("metric", ["accuracy", "auc", "kappa", "f1"])
def test_a_score_is_the_mean_of_scikit_learns_over_subjects(metric, classes):
    table = unbalanced(0, classes)
    expected = {}
    for subject in "0123":
        rows = table.subject == subject
        expected[subject] = scikit_learns(
            metric, table.label[rows], table.predicted[rows], table.probability[rows]
        )
    scores = summarise(table, refitted=False, metric=metric)
    assert scores.subjects == pytest.approx(expected)
    assert scores.score == scores.by_metric[metric] == pytest.approx(np.mean(list(expected.values())))
    assert scores.by_metric["balanced-accuracy"] == summarise(table, refitted=False).score


@pytest.mark.parametrize("metric", METRICS)
def test_naming_the_commonest_class_is_never_above_chance_nor_called_below_it(metric):
    table = unbalanced(0, 2)
    constant = replace(table, predicted=0 * table.label, probability=np.tile([0.8, 0.2], (len(table.row), 1)))
    scores = summarise(constant, refitted=False, metric=metric)
    assert scores.score <= scores.chance + 1e-12
    assert scores.p_chance == 1


def test_auc_needs_probabilities_and_a_metric_may_be_typed_freely():
    with pytest.raises(InputError, match="no AUC"):
        measure(count_cells(predictions(first_right([5, 6], 10))), "auc")
    assert [parse_metric(typed) for typed in ("AUC", "roc_auc", "Balanced accuracy")] == [
        "auc",
        "auc",
        "balanced-accuracy",
    ]
    with pytest.raises(InputError, match="Did you mean 'kappa'"):
        parse_metric("kapa")


@given(st.integers(0, 999), st.sampled_from([3, 9, 13, 14, 30, 60]), st.sampled_from([1, 8]))
def test_the_plain_tests_are_scipys_with_and_without_ties(seed, subjects, decimals):
    gaps = np.random.default_rng(seed).normal(0.1, 0.3, subjects).round(decimals)
    if subjects == 13 and decimals == 1:
        gaps = gaps[:8]  # SciPy tries every pattern of signs
    assert paired_t_p(gaps) == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue)
    assert wilcoxon_p(gaps) == pytest.approx(stats.wilcoxon(gaps).pvalue)


def test_a_difference_and_its_effect_size_weigh_a_subject_with_many_sessions_alike():
    """One person's five sessions gain 0.2 each, and two people's single ones lose 0.2."""

    def cells(counts):
        table = predictions(first_right(counts, 20))
        return count_cells(replace(table, session=table.subject, subject=np.repeat(list("aaaaabc"), 20)))

    pair = paired_difference(("x", "y"), cells([16] * 5 + [8] * 2), cells([12] * 7), refitted=False)
    assert pair.difference == pytest.approx(0.6 / 7)
    assert pair.effect_size > 0


def one_person(runs, label):
    table = predictions(first_right([len(label) * 3 // 4], len(label)))
    return replace(table, run=np.asarray(runs, str), label=np.asarray(label), predicted=np.asarray(label))


@pytest.mark.parametrize(
    ("runs", "label", "expected"),
    [
        (np.arange(40) // 10, np.arange(40) % 2, ("runs", 4)),
        (np.arange(70) // 10, np.arange(70) // 10 % 2, ("runs", 3)),  # a class a run: they go in pairs
        (np.arange(40) // 20, np.arange(40) % 2, ("blocks", 5)),
        (np.zeros(40), np.arange(40) < 2, ("subjects", 0)),
    ],
)
def test_one_person_is_divided_into_runs_or_else_blocks_that_hold_every_class(runs, label, expected):
    unit, blocks = person_blocks(one_person(runs, label.astype(int)))
    assert (unit, len(blocks)) == expected
    assert all(all(block.windows) for block in blocks)


def test_one_persons_interval_is_the_widened_t_interval_over_runs():
    counts = np.array([30, 52, 41, 58, 36])
    table = predictions(first_right(counts, 60))
    scores = summarise_seeds({0: replace(table, run=table.subject, subject=table.run)}, False, "accuracy")
    reach = np.sqrt(2) * stats.t.ppf(0.975, 4) * stats.sem(counts / 60)
    assert scores.ci95_over == "runs"
    assert scores.ci95 == pytest.approx((scores.score - reach, min(scores.score + reach, 1)))


@pytest.mark.parametrize(("accuracy", "classes"), [(0.9, 40), (0.6, 4), (1.0, 2), (0.25, 4)])
def test_bits_per_selection_are_the_mutual_information_of_even_errors(accuracy, classes):
    errors = [(1 - accuracy) / (classes - 1)] * (classes - 1)
    information = np.log2(classes) - stats.entropy([accuracy, *errors], base=2)
    assert bits_per_selection(accuracy, classes) == pytest.approx(information)


def test_an_auc_below_chance_needs_more_evidence_if_folds_were_refitted():
    table = unbalanced(0, 2)
    reversed_table = replace(table, probability=table.probability[:, ::-1])
    above, below = (measure(count_cells(each), "auc") for each in (table, reversed_table))
    for refitted, widening in ((False, 1), (True, np.sqrt(2))):
        expected = widening * above.estimate(refitted).standard_error
        assert below.estimate(refitted).standard_error == pytest.approx(expected)
