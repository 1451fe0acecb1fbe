"""`adaptive` on responses that are locked to a stimulus."""

import copy

import numpy as np
import pytest
import reference_windows
from scipy import stats

import bench
from bench.core.threads import one_thread_each
from bench.engine.delivery import ORDERS, delivery_order
from bench.models.adaptive.decoder import Adaptive
from bench.models.adaptive.flicker.frequencies import found_frequencies
from bench.models.adaptive.flicker.templates import TemplateDetector
from bench.models.adaptive.session_offset import fit_offset_model
from bench.models.base import Layout, Rows, Training

FLICKER = "simulated:subjects=4,sessions=1,channels=6,classes=4,seconds=1"


@pytest.fixture(autouse=True)
def one_thread():
    with one_thread_each():
        yield


class Fitted:
    """`adaptive` fitted to all but the last subject, who has one session."""

    def __init__(self, windows, told=True, **settings):
        layout = Layout.of(windows) if told else Layout(windows.geometry)
        decoder, metadata = Adaptive(**settings), windows.metadata
        signal = windows.signal("eeg")
        features = {name: feature(signal) for name, feature in decoder.features(layout).items()}
        is_test = metadata.subject == metadata.subjects[-1]
        self.train = Rows(features, np.flatnonzero(~is_test), metadata.select(np.flatnonzero(~is_test)))
        self.test, self.label = Rows(features, np.flatnonzero(is_test)), metadata.label[is_test]
        training = Training(
            self.train, self.train.subset(np.arange(0)), len(metadata.classes), layout, seed=0
        )
        self.predictor = decoder.fit(training)

    def answers(self, order):
        predictor = copy.deepcopy(self.predictor)
        predictor.reset()
        return predictor.predict_proba(self.test.take(order))

    def score(self, order="recorded"):
        rows = delivery_order(order, self.label, seed=0)
        right = self.answers(rows).argmax(axis=1) == self.label[rows]
        return np.mean([right[self.label[rows] == code].mean() for code in np.unique(self.label)])

    @property
    def detectors(self):
        return self.predictor.scorers["flicker"].detectors


def worst_order(windows, out, protocol="loso"):
    model = bench.run("adaptive", protocol, windows, out=out, jobs=1).models["adaptive"]
    return min(entry.score for entry in model.orders.values()), model


# Real recordings


def test_real_cvep(real_data, tmp_path):
    assert worst_order(reference_windows.cvep(real_data), tmp_path)[0] >= 0.85


@pytest.mark.parametrize("frequencies", [{}, {"frequencies": reference_windows.SSVEP_FREQUENCIES}])
def test_real_ssvep_with_or_without_its_frequencies(real_data, frequencies, tmp_path):
    assert worst_order(reference_windows.ssvep_exo(real_data, **frequencies), tmp_path)[0] >= 0.7


def test_a_real_p300(real_data, tmp_path):
    worst, model = worst_order(reference_windows.muse_p300(real_data), tmp_path, "cross-session")
    assert worst >= 0.645
    assert np.ptp(list(model.recall.values())) <= 0.2


# Rare classes


@pytest.mark.parametrize("ratio", [5, 20])
def test_rare_targets_are_found_as_well_as_by_the_baselines(ratio, tmp_path):
    data = f"simulated:paradigm=erp,subjects=4,sessions=1,trials=420,channels=8,ratio={ratio}"
    models = "adaptive,xdawn,erp-lda"
    result = bench.run(models, "loso", data, out=tmp_path, jobs=1, metric="balanced-accuracy").models
    worst = min(entry.score for entry in result["adaptive"].orders.values())
    assert worst >= max(result["xdawn"].score, result["erp-lda"].score) - 0.01


@pytest.mark.parametrize(("trained", "tested"), [(10, 10), (10, 2)])
def test_a_rare_class_keeps_its_recall_under_an_offset(trained, tested):
    """One window in `trained` is a target in training, and one in `tested` in the session."""
    random = np.random.default_rng(0)

    def session(one_in, offset, count):
        label = 1 * (random.permutation(count) % one_in == 0)
        margin = 1.5 * (label - 0.5) + offset + random.standard_normal(count)
        return np.column_stack([-margin, margin]), label

    scores, label = zip(*(session(trained, offset, 500) for offset in random.normal(0, 0.3, 10)), strict=True)
    model, noise = fit_offset_model(np.vstack(scores), np.hstack(label), np.split(np.arange(5000), 10))
    scores, label = session(tested, 0.2, 600)
    recent = (scores[max(end - 256, 0) : end] / noise for end in range(1, 601))
    predicted = np.array([model.probabilities(window).argmax() for window in recent])
    assert min(np.mean(predicted[label == code] == code) for code in (0, 1)) > 0.55


# Flicker


def test_template_likelihoods_are_those_of_a_gaussian_pattern():
    random = np.random.default_rng(0)
    templates, mean, x = (random.standard_normal((*shape, 2)) @ [1, 1j] for shape in [(3, 4), (2,), (2, 4)])
    variance = np.array([0.5, 2.0])
    detector = TemplateDetector(templates, [0, 4], np.eye(2)[None], mean[None], variance[None])
    detector.reset(memory=1)
    expected = np.zeros(3)
    for code, template in enumerate(templates):
        for channel in range(2):
            covariance = np.eye(4) + variance[channel] * np.outer(template, template.conj())
            real = np.block([[covariance.real, -covariance.imag], [covariance.imag, covariance.real]]) / 2
            residual = x[channel] - mean[channel] * template
            expected[code] += stats.multivariate_normal(cov=real).logpdf([*residual.real, *residual.imag])
    found = detector.detect(x[None], np.zeros((1, 3)))[0, :, 0]
    np.testing.assert_allclose(found, expected - expected.mean())


def found_in(windows):
    fitted = Fitted(windows, told=False)
    return found_frequencies(
        fitted.train, "flicker peaks", len(windows.metadata.classes), windows.geometry["eeg"]
    )


def test_frequencies_that_nobody_stated_are_found():
    windows = bench.load(f"{FLICKER},paradigm=ssvep,effect=2,trials=48")
    assert found_in(windows) == pytest.approx(list(windows.description.frequencies.values()), abs=0.15)


@pytest.mark.parametrize("settings", ["paradigm=ssvep,effect=0", "optodes=0,effect=3"])
def test_noise_and_rhythms_have_no_frequencies(settings):
    assert not found_in(bench.load(f"{FLICKER},trials=48,{settings}")).any()


def test_the_training_data_decide_which_views_are_computed():
    rhythms = Fitted(bench.load(f"{FLICKER},optodes=0,effect=3,trials=48")).predictor
    assert not rhythms.reads("flicker")
    codes = Fitted(bench.load(f"{FLICKER},paradigm=cvep,effect=4,trials=48"))
    assert codes.detectors.harmonics is None
    assert codes.detectors.templates is not None
    assert not any(codes.predictor.reads(name) for name in ("narrow bands", "wide bands", "flicker peaks"))


def test_a_new_persons_pattern_is_learnt_without_labels(real_data):
    windows = reference_windows.cvep(real_data)
    assert Fitted(windows).score() > Fitted(windows, memory=1).score()


def test_forty_frequencies_are_told_apart_better_than_by_the_baselines(tmp_path):
    data = "simulated:paradigm=ssvep,subjects=4,sessions=1,channels=6,classes=40,trials=80,seconds=1"
    result = bench.run("adaptive,cca,trca", "organiser", data, out=tmp_path, jobs=1).models
    worst = min(entry.score for entry in result["adaptive"].orders.values())
    assert worst > max(result["cca"].score, result["trca"].score)


@pytest.mark.parametrize("paradigm", ["ssvep", "cvep"])
def test_adapting_detectors_conform_and_are_packaged(paradigm, tmp_path):
    windows = bench.load(f"{FLICKER},paradigm={paradigm},effect=3")
    assert Fitted(windows).detectors.templates is not None
    checks = ["streaming", "causality", "session_isolation", "blind_to_test_signals", "corrupt_windows"]
    bench.check_decoder("adaptive", data=windows, checks=checks, tolerance=1e-5)
    # Packaging fails unless the ZIP answers as the decoder does.
    assert bench.package("adaptive", windows, out=tmp_path / "entry.zip").path.exists()


@pytest.mark.parametrize(
    "settings", ["paradigm=ssvep,classes=4,seconds=1", "paradigm=erp,interval=1,ratio=3"]
)
def test_null_cohorts_in_blocks_score_at_chance(settings):
    scores = []
    for seed in range(6):
        cohort = f"simulated:subjects=3,sessions=1,trials=96,channels=4,effect=0,order=blocks,seed={seed}"
        fitted = Fitted(bench.load(f"{cohort},{settings}"))
        scores.append([fitted.score(order) for order in ORDERS])
    chance = 1 / len(np.unique(fitted.label))
    assert np.mean(scores, axis=0) == pytest.approx([chance] * 3, abs=0.07)  # three standard errors
