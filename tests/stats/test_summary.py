import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from bench.results.score_findings import score_findings
from bench.stats.cells import count_cells
from bench.stats.intervals import cell_bootstrap
from bench.stats.measurement import measure
from bench.stats.metrics import pooled_metrics
from bench.stats.paired import all_differences, holm
from bench.stats.predictions import Predictions
from bench.stats.summary import summarise


def table(label, predicted, subject, session=None, context=None, probability=None, classes=3):
    ids = [
        np.full(len(label), "") if v is None else np.asarray(v, str)
        for v in (subject, session, None, context)
    ]
    names = tuple("abcd"[:classes])
    return Predictions(
        names, np.arange(len(label)), *ids, np.asarray(label), np.asarray(predicted), probability
    )


def noisy(seed, subjects=6, skill=1.0, spread=0.0):
    random = np.random.default_rng(seed)
    label = np.tile([0, 0, 1, 2, 2, 2], 5 * subjects)
    skills = skill + spread * np.repeat(np.linspace(-1, 1, subjects), 30)[:, None]
    odds = np.exp((random.standard_normal((len(label), 3)) + skills * np.eye(3)[label]).round(1))
    probability = odds / odds.sum(axis=1, keepdims=True)
    return table(label, probability.argmax(axis=1), np.arange(len(label)) // 30, probability=probability)


def test_the_spectral_entrys_published_figures():
    cells = [0.475224, 0.40625, 0.350941, 0.375, 0.343369, 0.375, 0.333333, 0.34375]
    # Cells of 10,000 windows a class with those scores, for its two test subjects.
    hit = np.concatenate([np.tile(np.arange(10_000) < round(score * 10_000), 3) for score in cells])
    label, cell = np.tile(np.repeat([0, 1, 2], 10_000), 8), np.repeat(np.arange(8), 30_000)
    scores = summarise(table(label, np.where(hit, label, (label + 1) % 3), cell // 6, cell), refitted=False)
    assert scores.score == pytest.approx(0.375358, abs=2e-5)
    assert scores.ci95_cells == pytest.approx((0.349, 0.409), abs=0.004)
    for seed in range(10):
        assert cell_bootstrap(cells, seed) == pytest.approx((0.349, 0.409), abs=0.004)
    confusion = np.array([[183, 14, 52], [166, 36, 50], [177, 15, 62]])
    assert pooled_metrics(confusion)["balanced_accuracy"] == pytest.approx(0.3739638, abs=1e-7)


@given(st.integers(0, 999))
def test_metrics_are_scikit_learns(seed):
    given_ = noisy(seed)
    pair, scores = (given_.label, given_.predicted), summarise(given_, refitted=False)
    expected = {
        "accuracy": metrics.accuracy_score(*pair),
        "balanced_accuracy": metrics.balanced_accuracy_score(*pair),
        "precision": metrics.precision_score(*pair, average="macro"),
        "f1": metrics.f1_score(*pair, average="macro"),
        "kappa": metrics.cohen_kappa_score(*pair),
        "auc": metrics.roc_auc_score(given_.label, given_.probability, multi_class="ovr"),
    }
    assert {name: getattr(scores, name) for name in expected} == pytest.approx(expected)
    assert scores.confusion == metrics.confusion_matrix(*pair).tolist()


@given(st.integers(0, 999))
def test_with_one_cell_each_and_people_who_differ_the_tests_are_students(seed):
    first, second = (
        summarise(noisy(seed, spread=1), refitted=False),
        summarise(noisy(seed + 1, skill=0.5, spread=-1), refitted=False),
    )
    a, b = list(first.subjects.values()), list(second.subjects.values())
    plain = stats.ttest_1samp(a, 1 / 3)
    assert (first.p_chance, *first.ci95) == pytest.approx((plain.pvalue, *plain.confidence_interval()))
    [pair] = all_differences({"a": measure(first.cells), "b": measure(second.cells)}, refitted=False)
    plain = stats.ttest_rel(a, b)
    assert (pair.p, *pair.ci95) == pytest.approx((plain.pvalue, *plain.confidence_interval()))


@given(st.integers(0, 999), st.integers(0, 2))
def test_a_constant_guess_is_at_chance_however_the_cells_fall(seed, guess):
    random = np.random.default_rng(seed)
    label = np.r_[0, 1, 2, random.choice(3, 40, p=[0.7, 0.2, 0.1])]
    subject, session, context = random.integers(0, [[5], [3], [2]], (3, 43))
    scores = summarise(table(label, np.full(43, guess), subject, session, context), refitted=True)
    assert scores.score == pytest.approx(1 / 3)
    assert sum(sum(cell.windows) for cell in scores.cells) == 43


def test_only_cells_that_lack_a_class_are_merged_and_it_is_said():
    given_ = table([0, 1, 0, 1, 0, 1], [0] * 6, list("aaaabb"), list("112212"), classes=2)
    assert [(cell.session, cell.merged) for cell in count_cells(given_)] == [
        ("1", False),
        ("2", False),
        ("1+2", True),
    ]
    assert score_findings({"m": summarise(given_, refitted=False)}, False)[0].code == "merged-cells"


def test_identical_predictions_differ_by_nothing():
    cells = count_cells(noisy(0))
    [pair] = all_differences({"a": measure(cells), "b": measure(cells)}, refitted=True)
    assert (pair.difference, pair.ci95, pair.p, pair.p_holm) == (0, (0, 0), 1, 1)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_perfect_score_or_one_subject_is_not_certainty():
    label = np.arange(30) % 3
    assert summarise(table(label, label, np.arange(30) // 6), refitted=False).ci95[0] < 0.9
    alone = summarise(table(label, label, np.zeros(30)), refitted=False)
    assert (alone.ci95, alone.p_chance) == ((0, 1), 1)


def test_a_subject_with_inverted_labels_is_pointed_out():
    label, subject = np.arange(200) % 2, np.arange(200) // 40
    scores = summarise(
        table(label, np.where(subject == 3, 1 - label, label), subject, classes=2), refitted=True
    )
    [finding] = score_findings({"csp": scores}, refitted=True)
    said = finding.sentence
    assert said.startswith("Significantly below chance: subject 3 with csp.")
