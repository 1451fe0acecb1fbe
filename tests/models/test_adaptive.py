import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal, special, stats
from sklearn.linear_model import Ridge

import bench
from bench.audits.probes.corruptions import corruptions
from bench.core.threads import one_thread_each
from bench.data.metadata import Metadata
from bench.data.windows import Geometry
from bench.models.adaptive import ridge, session_offset, stacking
from bench.models.adaptive.decoder import Adaptive
from bench.models.adaptive.session_offset import OffsetModel, class_mixes, fit_offset_model
from bench.models.adaptive.views.bands import band_logarithms
from bench.models.base import Layout, Rows, Training, balanced_weights
from bench.models.features.spd import upper_triangle
from bench.submission.task import Task

CLASSICAL = ["spectral", "csp", "mdm", "riemann"]
BLOCK_ORDERS = ("recorded", "reversed-blocks")


@pytest.fixture(autouse=True)
def one_thread():
    with one_thread_each():
        yield


def order_scores(data, out, seed=0, protocol="loso", **options):
    result = bench.run("adaptive", protocol, data, out=out, seed=seed, jobs=1, **options)
    return {order: entry.score for order, entry in result.models["adaptive"].orders.items()}


def null_scores(out):
    cohorts = [order_scores(f"simulated:effect=0,order=blocks,seed={seed}", out) for seed in range(10)]
    return {order: np.mean([cohort[order] for cohort in cohorts]) for order in BLOCK_ORDERS}


def three_to_one(windows, rare):
    """The windows with only every third one of a class, in training and test alike."""
    metadata = windows.metadata
    kept = np.union1d(np.flatnonzero(metadata.label != rare), np.flatnonzero(metadata.label == rare)[::3])
    columns = {name: getattr(metadata, name)[kept] for name in ("subject", "session", "run", "onset")}
    sfreq = windows.geometry["eeg"].sfreq
    return bench.from_arrays(X=windows.signal("eeg")[kept], sfreq=sfreq, y=metadata.label[kept], **columns)


def metadata_of(label, subject, session=None):
    blank = np.full(len(label), "")
    session = blank if session is None else np.asarray(session).astype(str)
    names = tuple(map(str, range(max(label) + 1)))
    ids = np.asarray(subject).astype(str), session, blank, blank, blank
    return Metadata(names, np.asarray(label), *ids, 4.0 * np.arange(len(label)), 4.0)


def features_of(signals, layout):
    return {name: feature(signals[feature.modality]) for name, feature in Adaptive().features(layout).items()}


def fitted(signals, metadata, layout):
    rows = Rows(features_of(signals, layout), np.arange(len(metadata)), metadata)
    return Adaptive().fit(Training(rows, rows.subset(np.arange(0)), len(metadata.classes), layout, 0))


def answers(predictor, signals, layout):
    predictor.reset()
    return predictor.predict_proba(features_of(signals, layout))


class Cohort:
    """A decoder fitted on simulated subjects, and the session of one more."""

    def __init__(self, settings):
        self.windows = bench.load(f"simulated:subjects=5,sessions=1,{settings}")
        metadata, self.layout = self.windows.metadata, Layout.of(self.windows)
        train, test = (np.flatnonzero((metadata.subject == "S05") == side) for side in (False, True))
        self.train, self.test = (
            {modality: self.windows.signal(modality)[rows] for modality in self.layout}
            for rows in (train, test)
        )
        self.metadata, self.label = metadata.select(train), metadata.label[test]
        self.predictor = fitted(self.train, self.metadata, self.layout)

    def answers(self, signals):
        return answers(self.predictor, signals, self.layout)

    def accuracy(self, signals, predictor=None):
        return np.mean(
            answers(predictor or self.predictor, signals, self.layout).argmax(axis=1) == self.label
        )


@pytest.fixture(scope="module")
def cohort():
    return Cohort("trials=60,classes=3,channels=8,optodes=3,effect=1.5")


# Features


def test_band_logarithms_are_matrix_logarithms_of_cross_spectra():
    x = np.random.default_rng(0).standard_normal((2, 5, 480))
    found = band_logarithms(x, [0, 1, 2, 3, 4], 120.0, [[8, 14]])
    for window, vector in zip(x, found, strict=True):
        window = window - 0.8 * window.mean(axis=0)
        taper = signal.windows.tukey(480, 0.25)
        hertz, cross = signal.csd(window[:, None], window[None], 120, taper, detrend="linear")
        level = stats.gmean(np.trace(cross.real)[(hertz >= 2) & (hertz < 40)] / 5)
        covariance = cross.real[..., (hertz >= 8) & (hertz < 14)].mean(axis=-1) / (2 * level)
        covariance = 0.995 * covariance + 0.005 * np.trace(covariance) / 5 * np.eye(5)
        np.testing.assert_allclose(vector, upper_triangle(linalg.logm(covariance)), atol=0.01)


@given(eeg=st.integers(-9, 3), fnirs=st.integers(-9, 4))
def test_answers_do_not_depend_on_units(cohort, eeg, fnirs):
    signals = {modality: values[:4] for modality, values in cohort.test.items()}
    scaled = {"eeg": signals["eeg"] * 10.0**eeg, "fnirs": signals["fnirs"] * 10.0**fnirs}
    np.testing.assert_allclose(cohort.answers(scaled), cohort.answers(signals), atol=1e-4)


def test_features_grow_linearly_with_large_montages():
    def width(channels):
        layout = Layout({"eeg": Geometry(sfreq=120, channels=tuple(map(str, range(channels))), samples=240)})
        x = np.random.default_rng(0).standard_normal((1, channels, 240))
        return sum(values.size for values in features_of({"eeg": x}, layout).values())

    assert width(192) == 4 * width(48)


@pytest.mark.parametrize(
    ("modality", "sfreq", "samples"), [("eeg", 120, 2), ("eeg", 2, 100), ("eeg", 5000, 16), ("fnirs", 10, 1)]
)
def test_windows_that_hold_nothing_are_refused(modality, sfreq, samples):
    with pytest.raises(bench.InputError, match="longer windows"):
        Adaptive().features(Layout({modality: Geometry(sfreq=sfreq, channels=("a", "b"), samples=samples)}))


# Stacking


@pytest.mark.parametrize("width", [6, 90])
def test_a_view_is_ridge_regression_and_its_scores_are_held_out(width):
    random = np.random.default_rng(0)
    label, subject = random.choice(3, 60, p=[0.5, 0.3, 0.2]), np.arange(60) // 20
    x = (7 + random.uniform(-1, 1, (60, width)) + np.eye(3, width)[label]).astype(np.float32)
    targets = stacking.stacking_targets(metadata_of(label, subject), 3, memory=1, seed=0)
    fit, _ = ridge.fit_ridge(x, np.arange(width).reshape(2, -1), targets)

    z = x - x.mean(axis=0)
    z = np.column_stack([z / np.sqrt(np.median(np.sum(z**2, axis=1))), np.full(60, 2)])
    session_shares = (subject[:, None] == subject) * balanced_weights(label)
    centring = np.eye(60) - 0.3 * session_shares / session_shares.sum(axis=1, keepdims=True)

    def scores(rows):
        design, goal = (centring @ z)[rows], (centring @ targets.values)[rows]
        return Ridge(3, fit_intercept=False).fit(design, goal, balanced_weights(label)[rows]).predict(z)

    np.testing.assert_allclose(x @ fit.weights + fit.bias, scores(subject >= 0), atol=1e-4)
    np.testing.assert_allclose(fit.held_out[subject == 1], scores(subject != 1)[subject == 1], atol=1e-4)


def test_low_rank_cubes_the_eigenvalues_of_a_symmetric_matrix():
    basis, values = stats.ortho_group.rvs(3, random_state=0), np.array([2.0, -1.0, 0.1])
    weights = np.outer(upper_triangle(basis * values @ basis.T), [1, -1])
    cubed = upper_triangle(basis * values**3 @ basis.T) * np.linalg.norm(values) / np.linalg.norm(values**3)
    found = ridge.low_rank(weights, np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]]))
    np.testing.assert_allclose(found, np.outer(cubed, [1, -1]), atol=1e-12)


def test_the_blend_favours_the_view_that_helps():
    random = np.random.default_rng(0)
    targets = stacking.stacking_targets(
        metadata_of(np.arange(400) % 2, np.arange(400) // 40), 2, memory=1, seed=0
    )
    held_out = random.standard_normal((400, 1, 3)) * [[0.4], [-0.4]] + targets.values[..., None] * [
        0.4,
        0,
        -0.4,
    ]
    helpful, idle, harmful = stacking.blend_weights(held_out, targets)
    assert helpful > 5 * idle
    assert 0 < harmful < 0.01


def test_inner_folds_hold_out_the_largest_unit_that_there_is():
    label, halves, same = np.arange(20) % 2, np.arange(20) // 10, np.zeros(20, int)
    for metadata in (metadata_of(label, halves), metadata_of(label, same, halves)):
        assert [fold.tolist() for fold in stacking.inner_folds(metadata)] == [[*range(10)], [*range(10, 20)]]
    # Each subject shows one class, so neither can be held out.
    assert stacking.inner_folds(metadata_of(halves, halves))[0].tolist() == [0, 1, 10, 11]


# The session's offset


def even_mixes(classes):
    return class_mixes(np.full(classes, 1 / classes))


def scores_of(label, classes, separation, offset, seed=0):
    scores = separation * np.eye(classes)[label] + offset
    scores += np.random.default_rng(seed).standard_normal(scores.shape)
    return scores - scores.mean(axis=1, keepdims=True)


def recalls(model, scores, label):
    predicted = np.array([model.probabilities(scores[: end + 1]).argmax() for end in range(len(scores))])
    return np.array([np.mean(predicted[label == code] == code) for code in np.unique(label)])


def test_the_fit_of_a_mix_is_its_gaussian_mixture_likelihood():
    model = OffsetModel(2.5, 1.0, 2.0, even_mixes(3))
    deviations = scores_of(np.arange(9) % 2, 3, 2.5, 0)
    deviations -= deviations.mean(axis=0)
    for (gain, noise, _), found in zip(
        session_offset._SESSION_KINDS, model._log_likelihoods(deviations), strict=True
    ):
        centres = gain * 2.5 * (np.eye(3) - model.mixes[:, None])
        distance = np.sum((deviations[:, None, None] - centres) ** 2, axis=-1)
        mixture = special.logsumexp(-distance / (2 * noise**2), axis=2, b=model.mixes)
        np.testing.assert_allclose(found, mixture.sum(axis=0) - (9 - 1) * (3 - 1) * np.log(noise))


def test_calibration_recovers_known_parameters():
    label, sessions = np.arange(12_000) % 3, np.split(np.arange(12_000), 200)
    offsets = 1.5 * np.random.default_rng(1).standard_normal((200, 3)).repeat(60, axis=0)
    model, noise = fit_offset_model(7 * scores_of(label, 3, 2.0, offsets), label, sessions)
    assert noise == pytest.approx(7, rel=0.03)
    assert model.separation == pytest.approx(2, rel=0.03)
    assert model.offset_scale == pytest.approx(1.5**2 / 2, rel=0.2)


@given(seed=st.integers(0, 1000), classes=st.integers(2, 6), count=st.integers(1, 40))
def test_neither_the_order_of_earlier_windows_nor_the_names_of_classes_count(seed, classes, count):
    random = np.random.default_rng(seed)
    model = OffsetModel(2.0, 0.5, 2.0, even_mixes(classes))
    scores = scores_of(np.sort(random.integers(classes, size=count)), classes, 2.0, 0, seed)
    expected = model.probabilities(scores)
    np.testing.assert_allclose(model.probabilities(scores[[*random.permutation(count - 1), -1]]), expected)
    np.testing.assert_allclose(model.probabilities(np.roll(scores, 1, axis=1)), np.roll(expected, 1))


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_an_offset_far_beyond_those_of_training_is_removed(classes):
    label = np.random.default_rng(0).permutation(np.arange(200) % classes)
    scores = scores_of(label, classes, 4.0, 30 * np.eye(classes)[0])
    assert recalls(OffsetModel(4.0, 0.5, 2.0, even_mixes(classes)), scores, label).min() > 0.85


@pytest.mark.parametrize(
    "label", [np.arange(400) // 200, np.arange(450) // 150, 1 * (np.arange(300) % 10 == 9)]
)
@pytest.mark.parametrize("separation", [4.0, 10.0])
def test_long_blocks_and_rare_classes_are_not_taken_for_an_offset(label, separation):
    classes = label.max() + 1
    scores = scores_of(label, classes, separation, np.eye(classes)[1])
    assert recalls(OffsetModel(separation, 0.5, 2.0, even_mixes(classes)), scores, label).min() > 0.9


@pytest.mark.parametrize("gain", [0.25, 0.5, 2.5])
def test_a_faint_or_strong_session_is_not_taken_for_one_class(gain):
    label = np.random.default_rng(0).permutation(np.arange(150) % 3)
    scores = gain * scores_of(label, 3, 4.0, [2, 0, 0])
    assert recalls(OffsetModel(4.0, 0.5, 2.0, even_mixes(3)), scores, label).min() > 0.85


# The whole decoder


def eeg_task(cohort):
    return Task.of({"eeg": cohort.windows.geometry["eeg"]}, len(cohort.windows.metadata.classes))


@pytest.mark.parametrize("position", [0, 5])
def test_a_corrupt_window_does_not_harm_the_session(cohort, position):
    clean = cohort.answers(cohort.test).argmax(axis=1)
    assert np.mean(clean == cohort.label) > 0.85
    task = eeg_task(cohort)
    for name, window in corruptions(cohort.test["eeg"][position], task).items():
        signals = {modality: values.copy() for modality, values in cohort.test.items()}
        signals["eeg"][position], signals["fnirs"][position] = window, window[:6, :40]
        with np.errstate(all="raise", under="ignore"):
            found = cohort.answers(signals)
        assert np.isfinite(found).all(), name
        assert np.mean(found.argmax(axis=1)[10:] == clean[10:]) >= 0.96, name


def test_a_window_with_no_signal_is_left_out_of_the_session(cohort):
    padded = {modality: np.insert(values, [0, 3], np.nan, axis=0) for modality, values in cohort.test.items()}
    found = cohort.answers(padded)
    np.testing.assert_allclose(found[[0, 4]], 1 / 3)
    np.testing.assert_allclose(np.delete(found, [0, 4], axis=0), cohort.answers(cohort.test), atol=1e-6)


def test_corrupt_training_windows_cost_little(cohort):
    signals = {modality: values.copy() for modality, values in cohort.train.items()}
    for number, window in enumerate(corruptions(signals["eeg"][0], eeg_task(cohort)).values()):
        signals["eeg"][17 * number], signals["fnirs"][17 * number] = window, window[:6, :40]
    predictor = fitted(signals, cohort.metadata, cohort.layout)
    assert cohort.accuracy(cohort.test, predictor) > cohort.accuracy(cohort.test) - 0.06


@pytest.mark.parametrize(("modality", "channels"), [("eeg", 6), ("eeg", slice(None)), ("fnirs", slice(None))])
def test_a_session_survives_dead_sensors(cohort, modality, channels):
    signals = {name: values.copy() for name, values in cohort.test.items()}
    signals[modality][:, channels] = 0
    assert cohort.accuracy(signals) > 0.8


def test_one_channel_is_enough(tmp_path):
    label = np.random.default_rng(0).integers(2, size=90)
    x = np.random.default_rng(1).standard_normal((90, 1, 240))
    x[label == 1] += np.sin(np.arange(240) * np.pi / 6 + np.arange(label.sum())[:, None, None])  # 10 Hz
    windows = bench.from_arrays(X=x, sfreq=120, y=label, subject=np.arange(90) // 30)
    assert order_scores(windows, tmp_path)["recorded"] > 0.95


def test_fusion_beats_either_modality(tmp_path):
    data = "simulated:subjects=6,trials=40,channels=6,optodes=2,effect=0.8"
    eeg, fnirs, both = (
        order_scores(data, tmp_path, modality=m)["recorded"] for m in ("eeg", "fnirs", "both")
    )
    assert min(eeg, fnirs) > 0.6
    assert both > max(eeg, fnirs)


@pytest.mark.parametrize(
    "settings",
    [
        "channels=2,optodes=0",
        "channels=3,sfreq=64,seconds=1,optodes=0",
        "channels=4,sfreq=500,seconds=2,optodes=0,classes=4",
        "channels=50,seconds=2,optodes=0",
        "channels=0,optodes=2",
    ],
)
def test_other_montages_rates_and_class_counts(settings):
    other = Cohort(f"trials=32,effect=4,{settings}")
    assert other.accuracy(other.test) > 0.75


@pytest.mark.parametrize(
    ("label", "subject"),
    [([0, 1], [0, 0]), ([0, 1], [0, 1]), ([0, 0, 0, 2], [0, 0, 1, 1]), ([1, 1, 1], [0, 0, 0])],
)
@pytest.mark.parametrize("gain", [0, 1])
def test_the_smallest_training_sets_give_probabilities(cohort, label, subject, gain):
    signals = {modality: gain * values[: len(label)] for modality, values in cohort.train.items()}
    found = answers(fitted(signals, metadata_of(label, subject), cohort.layout), cohort.test, cohort.layout)
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_null_cohorts_in_blocks_score_at_chance(tmp_path):
    recorded, backward = null_scores(tmp_path).values()
    assert [recorded, backward] == pytest.approx([0.5, 0.5], abs=0.03)
    assert abs(recorded - backward) <= 0.02


def test_white_noise_in_blocks_scores_at_chance(tmp_path):
    x = np.random.default_rng(0).standard_normal((1200, 6, 120))
    windows = bench.from_arrays(X=x, sfreq=120, y=np.arange(1200) // 30 % 2, subject=np.arange(1200) // 60)
    assert list(order_scores(windows, tmp_path).values()) == pytest.approx([0.5] * 3, abs=0.045)


@pytest.fixture(scope="module")
def eegmat(real_data):
    return bench.load(f"eegmat:{real_data / 'eegmat'}")


def test_it_leads_on_eegmat(eegmat, tmp_path):
    best = bench.run("mdm", "loso", eegmat, out=tmp_path, jobs=1).models["mdm"].score  # the best of CLASSICAL
    scores = order_scores(eegmat, tmp_path)
    assert min(scores[order] for order in BLOCK_ORDERS) >= best + 0.08
    assert scores["shuffled"] >= best + 0.12


@pytest.mark.parametrize("rare", [0, 1])
def test_eegmat_with_unequal_classes(eegmat, tmp_path, rare):
    assert min(order_scores(three_to_one(eegmat, rare), tmp_path).values()) >= 0.75


def test_it_matches_the_reference_on_tufts(real_data, tmp_path):
    assert min(order_scores(real_data / "tufts-nback.npz", tmp_path).values()) >= 0.691
