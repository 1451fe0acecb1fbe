import mne
import numpy as np
import pytest
import reference_windows
from pyriemann.estimation import XdawnCovariances
from pyriemann.tangentspace import TangentSpace
from scipy import fft
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import bench
from bench.models.base import Layout, Rows, Training
from bench.models.evoked.cca import CCA
from bench.models.evoked.erp_lda import ErpLDA, bin_amplitudes
from bench.models.evoked.trca import TRCA
from bench.models.evoked.xdawn import Xdawn
from bench.models.features.cosines import cosine_band
from bench.models.solvers.lda import fit_shrinkage_lda
from bench.models.solvers.linear import softmax


def inverse_cosine_transform(coefficients, first, samples):
    """(..., samples) signals from the (..., n) coefficients of the cosines from number `first` on."""
    padded = np.zeros((*coefficients.shape[:-1], samples))
    padded[..., first : first + coefficients.shape[-1]] = coefficients
    return fft.idct(padded, norm="ortho")


@pytest.fixture(scope="module")
def muse(real_data):
    return reference_windows.muse_p300(real_data)


@pytest.fixture(scope="module")
def ssvep(real_data):
    return reference_windows.ssvep_exo(real_data, frequencies=reference_windows.SSVEP_FREQUENCIES)


@pytest.fixture(scope="module")
def cvep(real_data):
    return reference_windows.cvep(real_data)


def features_of(decoder, windows):
    features = decoder.features(Layout.of(windows))
    return {name: feature(windows.signal("eeg")) for name, feature in features.items()}


def fitted(decoder, windows, train):
    """The predictor, and the features of all other windows."""
    features, metadata = features_of(decoder, windows), windows.metadata
    rows = Rows(features, np.flatnonzero(train), metadata.select(np.flatnonzero(train)))
    training = Training(rows, rows.subset(np.arange(0)), len(metadata.classes), Layout.of(windows), seed=0)
    predictor = decoder.fit(training)
    predictor.reset()
    return predictor, {name: values[~train] for name, values in features.items()}


def score(model, windows, out, protocol="loso", **options):
    return bench.run(model, protocol, windows, out=out, jobs=1, **options).models[model].score


def shrinkage_lda(classes):
    return LinearDiscriminantAnalysis("lsqr", shrinkage="auto", priors=np.full(classes, 1 / classes))


def as_epochs(x, sfreq):
    return mne.EpochsArray(x, mne.create_info(x.shape[1], sfreq, "eeg"), verbose="error")


# Against the reference libraries


def test_bins_are_means_of_equal_stretches():
    x = np.random.default_rng(0).standard_normal((2, 3, 40))
    expected = x.reshape(2, 3, 10, 4).mean(axis=-1) - x.mean(axis=-1, keepdims=True)
    np.testing.assert_allclose(bin_amplitudes(x + 1000, 10), expected, atol=1e-6)


@pytest.mark.parametrize("width", [8, 150])
def test_shrinkage_lda_is_scikit_learns_with_few_or_many_features(width):
    random = np.random.default_rng(0)
    label = random.choice(3, 90, p=[0.6, 0.25, 0.15])
    x = (random.standard_normal((90, width)) + np.eye(3, width)[label]) @ random.random((width, width))
    weights, bias = fit_shrinkage_lda(x, label, 3)
    expected = shrinkage_lda(3).fit(x, label).predict_proba(x)
    np.testing.assert_allclose(softmax(x @ weights + bias), expected, atol=1e-4)


def test_erp_lda_is_scikit_learns_on_a_real_p300(muse):
    train, label = muse.metadata.session != "3", muse.metadata.label
    predictor, test = fitted(ErpLDA(), muse, train)
    x = features_of(ErpLDA(), muse)["amplitudes"].reshape(len(muse), -1).astype(float)
    expected = shrinkage_lda(2).fit(x[train], label[train]).predict_proba(x[~train])
    np.testing.assert_allclose(predictor.predict_proba(test), expected, atol=1e-4)


def test_xdawn_is_pyriemanns_on_a_real_p300(muse):
    train, label = muse.metadata.session != "3", muse.metadata.label
    predictor, test = fitted(Xdawn(), muse, train)
    x = features_of(Xdawn(), muse)["window"].astype(float)
    logistic = LogisticRegression(C=0.1, class_weight="balanced", tol=1e-8, max_iter=2000)
    pipeline = make_pipeline(XdawnCovariances(4, estimator="oas"), TangentSpace(), logistic)
    expected = pipeline.fit(x[train], label[train]).predict_proba(x[~train])
    difference = np.abs(predictor.predict_proba(test) - expected)
    assert difference.mean() < 0.005
    assert difference.max() < 0.05


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_cca_is_moabbs_on_real_ssvep(ssvep):
    classification = pytest.importorskip("moabb.pipelines.classification")
    names = np.array(ssvep.metadata.classes)[ssvep.metadata.label]
    rows = np.flatnonzero(names != "rest")[::8]
    [feature] = CCA(harmonics=3, bands=1).features(Layout.of(ssvep)).values()
    # MOABB leaves filtering to its paradigm, so it gets the decoder's band. Hum is taken out by neither.
    x = ssvep.signal("eeg")[rows]
    first = feature.options["firsts"][0]
    band = inverse_cosine_transform(cosine_band(x, first, 2 * 3 * 47), first, x.shape[-1])
    epochs = as_epochs(band, 256)
    reference = classification.SSVEP_CCA(3, {"13": 13.0, "17": 17.0, "21": 21.0}).fit(epochs, names[rows])
    correlations = feature(band)[:, 0, np.argsort(feature.options["frequencies"])]
    above_least = correlations - correlations.min(axis=1, keepdims=True)  # MOABB's probabilities
    shares = above_least / above_least.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(shares, reference.predict_proba(epochs), atol=0.03)


def test_trca_is_moabbs_on_real_cvep(cvep, monkeypatch):
    classification = pytest.importorskip("moabb.pipelines.classification")
    metadata = cvep.metadata
    train = (metadata.subject == "02") & (metadata.run != "5")
    test = (metadata.subject == "02") & ~train
    # MOABB's filter bank needs frequencies, which codes lack, so both get the decoder's band. MOABB also
    # re-references to the average, which leaves one channel redundant.
    monkeypatch.setattr(classification, "filterbank", lambda x, *_: np.array(x))
    [feature] = TRCA().features(Layout.of(cvep)).values()
    x = inverse_cosine_transform(feature(cvep.signal("eeg")), feature.options["first"], 1008)
    x = np.concatenate([x, -x.sum(axis=1, keepdims=True)], axis=1)
    reference = classification.SSVEP_TRCA(n_fbands=1, estimator="oas")
    reference.fit(as_epochs(x[train], 240), metadata.label[train])
    expected = reference.predict_proba(x[test])

    predictor, _ = fitted(TRCA(), cvep, train)
    correlations = predictor.correlations(feature(cvep.signal("eeg")[test]))[:, 0]
    assert correlations.argmax(axis=1).tolist() == list(reference.predict(x[test]))
    # MOABB divides a window's correlations by their sum.
    agreement = [abs(np.corrcoef(*pair)[0, 1]) for pair in zip(correlations, expected, strict=True)]
    assert min(agreement) > 0.99


# Against the standard pipelines' scores, less 0.02


@pytest.mark.parametrize(("model", "standard"), [("erp-lda", 0.639), ("xdawn", 0.645)])
def test_scores_on_a_real_p300(muse, model, standard, tmp_path):
    assert score(model, muse, tmp_path, "cross-session") > standard - 0.02


def test_the_score_on_real_ssvep(ssvep, tmp_path):
    assert score("cca", ssvep, tmp_path) > 0.688 - 0.02


def test_the_score_on_real_cvep(cvep, tmp_path):
    assert score("trca", cvep, tmp_path) > 0.67 - 0.02


# What users bring


def flicker(frequencies, hum=0.0, sfreq=250):
    """Three subjects' windows of 1 s, each with a sinusoid in a random phase."""
    random = np.random.default_rng(0)
    label = np.arange(60) % len(frequencies)
    time = np.arange(sfreq) / sfreq
    phase = 2 * np.pi * np.array(frequencies)[label, None, None] * time + random.uniform(0, 7, (60, 1, 1))
    x = 10 * random.standard_normal((60, 4, sfreq)) + 5 * np.sin(phase)
    x += hum * random.random((60, 4, 1)) * np.sin(2 * np.pi * 50.02 * time)
    return bench.from_arrays(X=x, sfreq=sfreq, y=label + 1, subject=np.arange(60) // 20)


def test_cca_takes_no_event_code_for_a_frequency(tmp_path):
    with pytest.raises(bench.InputError, match="--frequencies"):
        score("cca", flicker([10, 12, 15]), tmp_path, paradigm="ssvep")


def test_cca_without_a_rest_class_learns_nothing_from_labels(tmp_path):
    windows = flicker([10, 12, 15])
    assert score("cca", windows, tmp_path, frequencies="1=10,2=12,3=15") == 1
    assert score("cca", windows, tmp_path, frequencies="1=12,2=15,3=10") == 0


@pytest.mark.parametrize("frequencies", [[10, 12, 15], [40, 50, 60]])
def test_hum_is_not_taken_for_a_harmonic_nor_a_stimulus_for_hum(frequencies, tmp_path):
    windows = flicker(frequencies, hum=0 if 50 in frequencies else 100)
    assert score("cca", windows, tmp_path, frequencies=dict(zip("123", frequencies, strict=True))) > 0.95


@pytest.mark.parametrize("model", ["erp-lda", "xdawn", "trca"])
def test_an_average_reference_and_a_flat_channel_do_no_harm(model, tmp_path):
    source = bench.load(
        "simulated:paradigm=cvep,subjects=3,sessions=1,classes=3,channels=12,effect=8,shift=0"
    )
    x = source.signal("eeg") - source.signal("eeg").mean(axis=1, keepdims=True)
    x = np.concatenate([x, 0 * x[:, :1]], axis=1)
    windows = bench.from_arrays(X=x, sfreq=240, y=source.metadata.label, subject=source.metadata.subject)
    assert score(model, windows, tmp_path) > 0.9


@pytest.mark.parametrize("model", ["xdawn", "cca", "trca"])
def test_forty_classes(model, tmp_path):
    data = "simulated:paradigm=ssvep,subjects=3,sessions=1,classes=40,trials=40,channels=4,seconds=1,effect=6"
    assert score(model, data, tmp_path, "organiser") > 0.25  # ten times chance
