"""A ZIP is never scored, in silence, on input unlike its training input."""

import numpy as np
import pandas as pd
import pytest

import bench
from bench.submission.predicting.matching import windows_for, with_classes_of
from bench.submission.predicting.options import PreparedOtherwise
from tests.submission.cohort import EEG, MODELS, OPTIONS

pytestmark = pytest.mark.usefixtures("one_launcher")


def manifest_of(path):
    return bench.load_model(path).manifest


@pytest.mark.parametrize("name", ["xdawn", "hybrid", "regressed"])
def test_recordings_are_cut_as_the_training_windows_were(name, cohort, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(f'source = "{cohort.manifest.as_posix()}"\nparadigm = "erp"\nnotch = 50\nrate = 64\n')
    manifest = manifest_of(cohort.zip(name))
    trained_on = bench.load(cohort.manifest, **OPTIONS | MODELS[name][1])
    for source in (cohort.manifest, study):
        windows, findings = windows_for(manifest, source, {})
        windows = with_classes_of(manifest, windows)
        assert findings == [] and windows.metadata.classes == ("right", "left")
        np.testing.assert_array_equal(windows.metadata.label, trained_on.metadata.label)
        for modality in manifest.task.layout:
            np.testing.assert_allclose(windows.signal(modality), trained_on.signal(modality), atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "difference"),
    [
        ({"band": None}, "their band is none, not 4,35"),
        ({"notch": 50}, "their notch is 50, not none"),
        ({"reference": "Cz"}, "their reference is Cz, not average"),
        ({"bad_channels": "Fp1"}, "lack Fp1; their average reference is over Fp2"),
        ({"start": 0.5}, "start is 0.5 s, not 0.25"),
        ({"rate": 50, "window": 4}, "rate is 50 Hz, not 100"),
        ({"window": 1}, "window is 1 s, not 2"),
        ({"baseline": "-0.2,0"}, "their baseline is -0.2,0, not none"),
        ({"regress": "eyes"}, "eye signals were regressed"),
    ],
)
def test_windows_that_were_prepared_otherwise_are_refused(changes, difference, cohort, tmp_path):
    bench.describe(cohort.manifest, out=tmp_path / "windows.npz", **OPTIONS | changes)
    with pytest.raises(PreparedOtherwise, match=difference):
        bench.predict(cohort.zip("adaptive"), tmp_path / "windows.npz", trusted=True)


def test_bare_arrays_are_refused_by_a_model_that_needs_steps_and_warned_of_otherwise(cohort, tmp_path):
    plain = {name: OPTIONS[name] for name in ("events", "rate", "start", "window")}
    windows = bench.load(cohort.manifest, **plain)
    X, y, subject = windows.signal("eeg"), windows.metadata.label, windows.metadata.subject
    np.savez(tmp_path / "bare.npz", X=X[:, ::-1], y=y, subject=subject, sfreq=100, ch_names=EEG[::-1])
    with pytest.raises(PreparedOtherwise, match="nothing says that they had its reference = average, band"):
        bench.predict(cohort.zip("adaptive"), tmp_path / "bare.npz", trusted=True)

    made = bench.package("csp", windows, out=tmp_path / "plain.zip", jobs=1)
    result = bench.predict(made.path, tmp_path / "bare.npz", trusted=True)
    assert result.finding_codes == ["unknown-preparation"]
    np.testing.assert_allclose(result.probability, bench.load_model(made.path).predict_proba(X), atol=1e-9)
    numbered = with_classes_of(made.manifest, bench.load(tmp_path / "bare.npz"))
    assert (numbered.metadata.classes, numbered.metadata.label.tolist()) == (("right", "left"), y.tolist())


def test_other_classes_are_refused(cohort):
    manifest = manifest_of(cohort.zip("adaptive"))
    windows, _ = windows_for(manifest, cohort.manifest, {"events": "T1=left,T2=feet"})
    with pytest.raises(PreparedOtherwise, match="classes left, feet, but this model answers right, left"):
        with_classes_of(manifest, windows)


def test_the_audit_scores_recordings_as_the_run_did_and_refuses_raw_windows(cohort, tmp_path):
    fold = cohort.fold("pipeline")
    result = bench.audit(
        cohort.zip("pipeline"), cohort.manifest, subjects="3", long_run=0, out=tmp_path / "a"
    )
    assert "score" in result.check("score").evidence
    assert pd.read_csv(tmp_path / "a/predictions.csv").predicted.tolist() == fold.predicted.tolist()
    assert fold.predicted.nunique() == 2

    unfiltered = bench.load(cohort.manifest, **OPTIONS | {"band": None, "reference": None})
    with pytest.raises(bench.InputError, match="not prepared as this model's were"):
        bench.audit(cohort.zip("pipeline"), unfiltered, out=tmp_path / "b")
