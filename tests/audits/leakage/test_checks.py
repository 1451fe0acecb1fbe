import json
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import bench
from bench.audits.leakage.permutation import permuted
from bench.audits.leakage.registry import CHECKS
from bench.audits.result import REQUIRED
from bench.cli import app


@pytest.fixture
def audit(tmp_path, monkeypatch):
    """Audit without writing the files, which one test does for all."""
    monkeypatch.setattr("bench.api.leakage.write_audit", lambda *_: None)

    def run(data, protocol=None, **arguments):
        data = bench.from_arrays(**data) if isinstance(data, dict) else data
        return bench.leakage(data, protocol, out=tmp_path, jobs=1, **{"permutations": 5} | arguments)

    return run


def alarms(result):
    return {check.id: check.status for check in result.checks if check.status in ("warn", "fail")}


def test_the_command_writes_an_audit_that_the_gate_accepts(tmp_path, arrays):
    assert tuple(CHECKS) == (*REQUIRED["leakage"], "artefacts")
    for status in (0, 1):
        np.savez(tmp_path / "cohort.npz", **arrays)
        flags = [
            "--data",
            tmp_path / "cohort.npz",
            "--subjects",
            "S01,S02,S03",
            "--out",
            tmp_path,
            "--permutations",
            5,
        ]
        shown = CliRunner().invoke(app, ["leakage", *map(str, flags)])
        assert shown.exit_code == status, shown.output
        assert json.loads((tmp_path / "audit.json").read_text())["data"]["windows"] == 72
        assert len(list(ElementTree.parse(tmp_path / "junit.xml").iter("testcase"))) == 8
        assert bench.gate(tmp_path / "audit.json").passed == (status == 0)
        arrays["X"][30] = arrays["X"][0]


@pytest.mark.parametrize("seed", range(20))
def test_clean_cohorts_raise_no_alarm(audit, seed):
    protocol = ("loso", "organiser", "cross-session", "loso")[seed % 4]
    result = audit(
        f"simulated:subjects=6,trials=18,channels=8,classes={2 + seed % 2},seed={seed}", protocol, seed=seed
    )
    assert (alarms(result), result.passed) == ({}, True)


def test_a_subject_on_both_sides_of_the_sources_split_fails(audit, arrays):
    result = audit(arrays | {"split": np.where(np.arange(120) < 36, "test", "train")})
    assert alarms(result) == {"subject-overlap": "fail"}
    assert result.check("subject-overlap").evidence == {"subjects": ["S02"]}


def test_one_person_under_two_ids_fails(audit, arrays):
    arrays["X"][96:], arrays["y"][96:] = 0.5 * arrays["X"][24:48], arrays["y"][24:48]
    result = audit(arrays)
    assert alarms(result) == {"subject-overlap": "fail", "duplicates": "fail"}
    assert result.check("subject-overlap").evidence == {"same_signal": [["S02", "S05"]]}


def test_a_shuffled_split_of_overlapping_windows_fails(audit, arrays):
    def alternate(metadata, seed):
        return [(np.arange(0, len(metadata), 2), np.arange(1, len(metadata), 2))]

    assert audit(arrays, alternate).check("window-overlap").status == "pass"
    result = audit(arrays | {"onset": arrays["onset"] / 19 * 2}, alternate)
    assert (result.check("window-overlap").status, result.check("window-overlap").evidence["windows"]) == (
        "fail",
        60,
    )
    assert (result.check("subject-overlap").status, result.passed) == ("warn", False)


def test_duplicates_fail_across_a_split_and_warn_within_one_side(audit, arrays):
    arrays["X"][15], arrays["y"][15] = arrays["X"][2], 1 - arrays["y"][2]
    assert alarms(audit(arrays)) == {"duplicates": "warn"}
    check = audit(arrays, "cross-session").check("duplicates")
    assert (check.status, check.evidence["with_different_labels"]) == ("fail", 1)
    assert check.evidence["examples"][0]["places"] == ["S01/1/1", "S01/2/1"]


@pytest.mark.parametrize("unit", ["subject", "session"])
def test_classes_that_coincide_with_subjects_or_sessions_warn(audit, arrays, unit):
    arrays["y"] = np.arange(120) // (24 if unit == "subject" else 12) % 2
    result = audit(arrays)
    check = result.check("session-leakage")
    assert (check.status, result.passed) == ("warn", True)
    assert check.summary.startswith(f"Classes coincide with {unit}s")
    assert check.evidence["from_signal"]["subject"]["accuracy"] > 0.9


def test_subjects_who_do_not_differ_cannot_be_told_apart(audit, arrays):
    arrays["X"] = np.random.default_rng(0).standard_normal(arrays["X"].shape)
    told = audit(arrays).check("session-leakage").evidence["from_signal"]
    assert all(abs(own["accuracy"] - own["chance"]) < 0.2 for own in told.values())
    assert len(told) == 2


def test_a_split_through_blocks_fails_permutation_and_a_shuffled_one_is_inflated(audit):
    windows = bench.load("simulated:subjects=8,trials=20,channels=8,optodes=0,effect=0,shift=3")
    metadata = windows.metadata
    # No task at all: each class is a recording of its own, in an order that varies by subject.
    label = (metadata.stream + np.array([0, 1, 1, 0, 1, 0, 0, 1]).repeat(40)) % 2
    blocks = {
        "X": windows.signal("eeg"),
        "sfreq": 120,
        "y": label,
        "subject": metadata.subject,
        "run": metadata.session,
    }
    within = audit(blocks, "within-subject")
    assert (within.check("permutation").status, within.passed) == ("fail", False)
    across = audit(blocks, "loso", model="riemann")
    assert (across.check("permutation").status, across.check("inflation").status) == ("pass", "warn")
    assert across.check("inflation").evidence["shuffled"] > 0.8 > across.check("inflation").evidence["honest"]


@given(
    st.lists(st.integers(0, 2), min_size=12, max_size=12).filter(lambda labels: len(set(labels[:6])) > 1),
    st.integers(0, 99),
)
def test_permutation_keeps_blocks_whole_and_labels_in_their_session(labels, seed):
    metadata = bench.from_arrays(
        X=np.ones((12, 1, 2)), sfreq=1, y=labels, subject=np.repeat([1, 2], 6)
    ).metadata
    label = permuted(metadata, np.random.default_rng(seed)).reshape(2, 6)
    before = metadata.label.reshape(2, 6)
    assert not np.diff(label)[np.diff(before) == 0].any()
    assert [set(own) for own in label] == [set(own) for own in before]


def test_the_honest_score_is_that_of_bench_run(audit, arrays, tmp_path):
    arrays["X"][24:36] = arrays["X"][:12]
    windows = bench.from_arrays(**arrays)
    score = bench.run("spectral", "loso", windows, out=tmp_path).models["spectral"].score
    assert audit(windows).check("inflation").evidence["honest"] == round(score, 4)


def test_a_check_that_cannot_run_fails_the_audit(audit, arrays):
    arrays["y"][:24] = 2  # a class that only one subject has
    result = audit(arrays)
    assert (result.check("inflation").status, result.passed) == ("skip", False)
    assert "missing from the training windows" in result.check("inflation").summary


@pytest.mark.parametrize("source", ["eegmat:{}/eegmat", "{}/tufts-nback.npz"])
def test_the_order_confounds_of_eegmat_and_tufts_are_reported(audit, real_data, source):
    result = audit(source.format(real_data))
    check = result.check("order-confound")
    assert (check.status, check.evidence["label_from"]["position in the session"]["score"]) == ("warn", 1)
    assert (result.check("duplicates").status, result.passed) == ("pass", True)
