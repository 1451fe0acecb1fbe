"""The data of one person are scored, explained and packaged by session."""

import numpy as np
import pandas as pd
import pytest

import bench

ONE = "simulated:subjects=1,sessions=3,trials=40,channels=20,optodes=0,seconds=1"
TWO = "simulated:subjects=2,trials=12,channels=4,optodes=0,seconds=1"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return bench.run("csp,chance", data=ONE, out=tmp_path_factory.mktemp("run"), jobs=1)


def test_a_run_tests_later_sessions_unless_told_otherwise(result):
    assert result.protocol == "cross-session"
    with pytest.raises(bench.InputError, match="use --protocol cross-session"):
        bench.run("csp", "loso", ONE)


def test_the_controls_get_intervals_for_that_person(result):
    assert result.controls
    for control in result.controls.values():
        low, high = control.ci95
        assert 0 < low < control.score < high < 1


def test_the_page_claims_no_pairing_by_subject(result):
    page = (result.folder / "report.html").read_text()
    assert "runs or blocks" in page
    assert "point is a subject" not in page and "Wilcoxon)" not in page


def test_a_decoder_is_explained_on_later_sessions(tmp_path):
    explained = bench.explain("csp", ONE, channels="C3,C4,Cz,Fz", max_windows=40, out=tmp_path, jobs=1)
    assert explained.protocol == "cross-session" and explained.ci95 != (0, 1)
    with pytest.raises(bench.InputError, match="held-out sessions, but within-subject trains"):
        bench.explain("csp", ONE, protocol="within-subject")


@pytest.mark.parametrize("holdout", ["3", "S01/3"])
def test_holding_out_the_last_session_gives_the_model_of_its_fold(holdout, result, tmp_path):
    made = bench.package("csp", ONE, holdout=holdout, out=tmp_path / "csp.zip", jobs=1)
    assert "It was trained without session 3 of subject S01." in made.notes
    fold = pd.read_csv(result.folder / "predictions.csv").query("model == 'csp' and session == 3")
    answers = bench.predict(made.path, ONE, sessions="3", trusted=True)
    np.testing.assert_allclose(answers.probability, fold.filter(like="p_"), atol=1e-6)


@pytest.mark.parametrize(
    ("data", "holdout", "cause"),
    [
        (ONE, "session3", "Unknown session 'session3'.*1, 2, 3"),
        (TWO, "S02/3", "Unknown session '3'"),
        (TWO, "2", "Unknown subject '2'"),
    ],
)
def test_an_unknown_holdout_is_refused_with_the_choices(data, holdout, cause, tmp_path):
    with pytest.raises(bench.InputError, match=cause):
        bench.package("csp", data, holdout=holdout, out=tmp_path / "csp.zip")
