"""The classical decoders against scikit-learn, SciPy, MNE and pyRiemann."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.classification import MDM
from pyriemann.estimation import Covariances
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann
from pyriemann.tangentspace import TangentSpace
from scipy import signal
from sklearn.covariance import oas
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bench
from bench.models.base import Rows
from bench.models.features.signal import oas_covariance
from bench.models.solvers.alignment import RunningAlignment
from bench.models.solvers.lda import fit_lda
from bench.models.solvers.linear import logistic_path, softmax
from bench.models.solvers.polynomial_log import polynomial_log
from bench.models.solvers.riemannian_mean import riemannian_centre
from bench.models.solvers.spatial_filters import joint_diagonaliser


def spectral_features(x):
    x = x.clip(-500, 500)
    power = np.abs(np.fft.rfft((x - x.mean(-1, keepdims=True)) * signal.windows.hann(480))) ** 2
    hertz = np.fft.rfftfreq(480, 1 / 120)
    edges = [4, 8, 12, 16, 22, 30, 40]
    bands = np.log1p([power[..., (hertz >= edges[i]) & (hertz < edges[i + 1])].mean(-1) for i in range(6)])
    return np.hstack([*bands, *(bands - bands.mean(axis=2, keepdims=True))])


def reference(name, classes):
    from mne.decoding import CSP

    logistic = {"class_weight": "balanced", "tol": 1e-9, "max_iter": 5000}
    lda = LinearDiscriminantAnalysis("lsqr", priors=np.full(classes, 1 / classes))
    return {
        "spectral": make_pipeline(StandardScaler(), LogisticRegression(C=0.005, **logistic)),
        "csp": make_pipeline(CSP(8, reg="oas", log=True, cov_est="epoch"), lda),
        "mdm": make_pipeline(Covariances("oas"), MDM()),
        "riemann": make_pipeline(Covariances("oas"), TangentSpace(), LogisticRegression(**logistic)),
    }[name]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "gap"), [("spectral", 5e-4), ("csp", 0.05), ("mdm", 5e-3), ("riemann", 5e-3)]
)
def test_probabilities_are_those_of_the_plain_pipeline(name, gap, classes, tmp_path):
    import mne

    windows = bench.load(f"simulated:subjects=4,trials=31,channels=10,optodes=0,classes={classes}")
    x, label = windows.signal("eeg").astype(float), windows.metadata.label
    test = windows.metadata.subject == "S01"
    sections = signal.butter(4, [8, 30], "bandpass", fs=120, output="sos")
    x = spectral_features(x) if name == "spectral" else signal.sosfiltfilt(sections, x)
    with mne.use_log_level("error"):
        expected = reference(name, classes).fit(x[~test], label[~test]).predict_proba(x[test])

    bench.run(name, lambda metadata, seed: [(~test, test)], windows, out=tmp_path)
    found = np.loadtxt(tmp_path / "predictions.csv", delimiter=",", skiprows=1, usecols=range(8, 8 + classes))
    assert np.abs(found - expected).mean() < gap
    assert (found.argmax(axis=1) == expected.argmax(axis=1)).mean() > 0.9


def test_real_eeg_scores_are_the_references(real_data, tmp_path):
    references = {"spectral": 0.656, "csp": 0.660, "mdm": 0.679, "riemann": 0.642}
    result = bench.run(list(references), "loso", f"eegmat:{real_data / 'eegmat'}", out=tmp_path)
    assert {name: model.score for name, model in result.models.items()} == pytest.approx(references, abs=0.03)


@given(st.integers(1, 12), st.integers(2, 40), st.integers(0, 99))
def test_covariance_is_scikit_learns_oas_and_never_singular(channels, samples, seed):
    x = np.random.default_rng(seed).standard_normal((channels, samples))
    x -= x.mean(axis=0) * (channels > 2)  # an average reference
    found = oas_covariance(x[None])[0]
    np.testing.assert_allclose(found, oas(x.T)[0], atol=1e-12)
    assert np.linalg.eigvalsh(found).min() > 0


def scattered_covariances(seed, spread, count=150, channels=6):
    random = np.random.default_rng(seed)
    mixing = random.standard_normal((channels, channels)) + 3 * np.eye(channels)
    x = mixing @ (
        random.lognormal(0, spread, (count, channels, 1)) * random.standard_normal((count, channels, 30))
    )
    return oas_covariance(x * random.lognormal(0, spread, (count, 1, 1)))


@given(st.integers(0, 99), st.floats(0, 3), st.sampled_from([1, 2, 150]))
def test_riemannian_mean_is_pyriemanns(seed, spread, count):
    covariances = scattered_covariances(seed, spread, count)
    centre = riemannian_centre(Rows({"c": covariances}, np.arange(count)), "c", tolerance=1e-4)
    expected = mean_riemann(covariances, maxiter=500, tol=1e-7)
    assert distance_riemann(np.linalg.inv(centre.refined.T @ centre.refined), expected) < 1e-3


@given(st.integers(0, 99), st.floats(0, 4), st.sampled_from([1, 5, 41]))
def test_polynomial_log_is_the_logarithm_within_its_reach_and_beyond(seed, spread, size):
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.standard_normal((8, size, size)))[0]
    logs = random.normal(3, spread, (8, 1, size)).clip(-7, 13)
    np.testing.assert_allclose(
        polynomial_log((axes * np.exp(logs)) @ axes.mT), (axes * logs) @ axes.mT, atol=2e-3
    )


@given(st.integers(0, 99), st.integers(2, 4), st.sampled_from([3, 80]))
def test_logistic_path_and_lda_are_scikit_learns(seed, classes, width):
    random = np.random.default_rng(seed)
    label = np.r_[np.arange(classes), random.choice(classes, 50, p=random.dirichlet([5] * classes))]
    x = random.standard_normal((len(label), width)) + 0.5 * label[:, None] + 3
    for strength, (weights, bias) in zip([0.01, 1], logistic_path(x, label, classes, [0.01, 1]), strict=True):
        plain = LogisticRegression(C=strength, class_weight="balanced", solver="newton-cg", tol=1e-10).fit(
            x, label
        )
        np.testing.assert_allclose(softmax(x @ weights + bias), plain.predict_proba(x), atol=1e-3)
    weights, bias = fit_lda(x[:, :3], label, classes)
    plain = LinearDiscriminantAnalysis("lsqr", priors=np.full(classes, 1 / classes)).fit(x[:, :3], label)
    np.testing.assert_allclose(softmax(x[:, :3] @ weights + bias), plain.predict_proba(x[:, :3]), atol=1e-8)


@given(st.integers(0, 99))
def test_joint_diagonaliser_unmixes_exact_mixtures(seed):
    random = np.random.default_rng(seed)
    mixing = random.standard_normal((6, 6)) + 3 * np.eye(6)
    matrices = (mixing * random.lognormal(0, 1, (4, 1, 6))) @ mixing.T
    recovered = np.abs(joint_diagonaliser(matrices) @ mixing)
    np.testing.assert_allclose(recovered.max(axis=1), recovered.sum(axis=1), rtol=1e-3)


def test_alignment_whitens_by_the_mean_so_far_and_shrugs_off_an_artefact():
    covariances = scattered_covariances(0, 0.1, 40)
    whitener = RunningAlignment().whiteners(covariances)[20]
    np.testing.assert_allclose(whitener @ covariances[:21].mean(axis=0) @ whitener, np.eye(6), atol=1e-9)
    covariances[0] *= 1e12
    whitener = RunningAlignment().whiteners(covariances)[-1]
    assert distance_riemann(whitener @ covariances[1:].mean(axis=0) @ whitener, np.eye(6)) < 1


def test_fbcsp_finds_the_one_band_that_differs(tmp_path):
    random = np.random.default_rng(0)
    label = np.arange(180) % 3
    x = random.standard_normal((180, 6, 240))
    x[np.arange(180), label] += 0.7 * np.sin(2 * np.pi * 34 * np.arange(240) / 120)  # beyond csp's 8-30 Hz
    windows = bench.from_arrays(X=x, sfreq=120, y=label, subject=np.arange(180) // 60)
    assert bench.run("fbcsp", "loso", windows, out=tmp_path).models["fbcsp"].score > 0.95
