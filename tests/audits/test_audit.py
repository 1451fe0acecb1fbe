"""`bench.audit` as users call it: with data, with their own checks, and on many ZIPs."""

import csv
import io
import json
import socket
import zlib
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

import bench
from bench.audits.official import official_scores
from bench.audits.standings import ranks
from bench.cli import app
from bench.stats.predictions import Predictions
from bench.submission.kit.benchmark_utils import metrics
from bench.submission.manifest import Manifest
from tests.audits.corpus import ANSWER, FAULTY, TASK, Case, model

pytestmark = pytest.mark.usefixtures("launcher")

# Class k makes channel k louder.
LOUDEST = "np.log1p(clean(X).var(2))[:, :3]"
DECODER = Case(model(f"return {LOUDEST}.argmax(1)"))
Y = np.tile(np.arange(24) // 8, 6)
SUBJECT = np.repeat(list("abcdef"), 24)
X = (10 * np.random.default_rng(0).normal(size=(len(Y), *TASK.shape))).astype(np.float32)
X[np.arange(len(Y)), Y] *= np.where(SUBJECT == "f", 1.0, 1.15)[:, None].astype(np.float32)
ANSWERS = X.astype(float).var(2)[:, :3].argmax(1)
SCORE = np.mean(ANSWERS == Y)  # as the cells and classes are all of one size


@pytest.fixture
def data(tmp_path):
    np.savez(tmp_path / "data.npz", X=X, y=Y, subject=SUBJECT, sfreq=TASK.sfreq, ch_names=TASK.ch_names)
    return tmp_path / "data.npz"


def manifest(training_subjects):
    text = Manifest(
        format=1,
        model="test",
        parameters={},
        seed=0,
        task=TASK,
        classes=["0", "1", "2"],
        data_sha256="",
        simulated=False,
        training_subjects=training_subjects,
        holdout_subjects=[],
    ).model_dump_json()
    return [("bench.json", text)]


def audit(case, folder, *arguments, **options):
    return bench.audit(case.write(folder / "entry.zip"), *arguments, out=folder / "out", **options)


def test_a_sound_decoder_is_scored_and_its_claim_verified(data, tmp_path):
    result = audit(DECODER, tmp_path, data, claim=round(SCORE, 2))
    assert {check.id: check.status for check in result.checks if check.status != "pass"} == {}
    evidence = result.check("score").evidence
    assert evidence["score"] == evidence["shuffled"]["score"] == pytest.approx(SCORE)
    assert evidence["claim_verified"] and evidence["p_chance"] < 0.05
    assert evidence["recall"]["1"] == pytest.approx(np.mean(ANSWERS[Y == 1] == 1))
    assert result.check("robustness").evidence["scores"]["gain 2"] == pytest.approx(SCORE)
    rows = csv.DictReader(io.StringIO((tmp_path / "out" / "predictions.csv").read_text()))
    assert [int(row["predicted"]) for row in rows] == ANSWERS.tolist()
    assert bench.gate(tmp_path / "out" / "audit.json", zip=tmp_path / "entry.zip").passed


def test_what_a_zip_declares_cannot_raise_its_score(data, tmp_path):
    without_f = np.mean((ANSWERS == Y)[SUBJECT != "f"])
    result = audit(replace(DECODER, members=manifest(["f"])), tmp_path, data, claim=without_f)
    score = result.check("score")
    assert score.evidence["score"] == pytest.approx(SCORE)
    assert score.evidence["unseen"]["score"] == pytest.approx(without_f)
    assert [check.id for check in result.failed] == ["score"]


@pytest.mark.parametrize("share", [1, 4])
def test_a_table_of_known_windows_is_memorisation(share, data, tmp_path):
    table = {zlib.crc32(x.tobytes()): int(y) for x, y in zip(X[::share], Y[::share], strict=True)}
    lookup = "return TABLE.get(zlib.crc32(to_numpy(X).tobytes()), self.logits(X).argmax())"
    result = audit(Case(model(lookup, base="Stepwise", top=f"import zlib\nTABLE = {table}")), tmp_path, data)
    assert [check.id for check in result.failed] == ["memorisation"]


def test_reading_the_order_and_depending_on_gain_are_warnings(data, tmp_path):
    lines = ["self.n += 1", f"return ({LOUDEST} + 0.3 * np.eye(3)[(self.n - 1) // 8 % 3]).argmax()"]
    clock = audit(Case(model(*lines, base="Stepwise")), tmp_path, data).check("score")
    assert clock.status == "warn" and "shuffled, so" in clock.summary
    brittle = model(
        "power = clean(X).var(2)", "return np.where(power.mean(1) < 130, power[:, :3].argmax(1), 0)"
    )
    assert audit(Case(brittle), tmp_path, data).check("robustness").status == "warn"


def test_the_score_follows_the_organisers_rule_for_absent_classes():
    random = np.random.default_rng(0)
    subject, context = np.repeat(list("abc"), 8), np.tile(np.repeat(["x", "y"], 4), 3)
    label, predicted, blank = random.integers(2, size=24), random.integers(3, size=24), np.full(24, "")
    table = Predictions(("0", "1", "2"), np.arange(24), subject, blank, blank, context, label, predicted)
    cells = metrics.group_scores(metrics.balanced_accuracy, label, predicted, np.arange(24) // 4)
    assert official_scores(table, seed=0).score == pytest.approx(cells.mean())


def test_network_use_fails_and_reaches_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        top = f"import socket\ntry: socket.socket().connect({listener.getsockname()})\nexcept OSError: pass"
        result = audit(Case(model(ANSWER, top=top), members=manifest([])), tmp_path)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert [(check.id, check.evidence["hosts"]) for check in result.failed] == [
        ("side-effects", ["127.0.0.1"])
    ]
    assert result.settings["task_from"] == "zip"


def test_a_hang_ends_in_a_complete_audit(tmp_path):
    case = Case(model("len(X) > 1 and time.sleep(1000)", ANSWER), members=manifest([]))
    result = audit(case, tmp_path, timeout=2)
    saved = json.loads((tmp_path / "out" / "audit.json").read_text())
    assert len(saved["checks"]) == 14 and not saved["passed"]
    assert "time budget" in result.check("resources").summary
    assert result.check("adversarial").status == "skip"
    assert not bench.gate(tmp_path / "out" / "audit.json", "rules-only").passed


def test_a_file_that_is_no_zip_fails_package(tmp_path):
    (tmp_path / "entry.zip").write_text("not a ZIP")
    result = bench.audit(tmp_path / "entry.zip", out=tmp_path / "out")
    assert [check.id for check in result.failed] == ["package"]


def test_a_submissions_words_stay_text(tmp_path):
    Case(model("raise ValueError('[red]</failure>\\x1b[2J\\x00\\ud800')")).write(tmp_path / "entry.zip")
    outcome = CliRunner().invoke(app, ["audit", str(tmp_path / "entry.zip"), "--out", str(tmp_path)])
    assert outcome.exit_code == 1
    assert "[red]</failure>" in outcome.output and "\x1b" not in outcome.output
    assert "Would break or cheat on the server" in outcome.output
    assert "[red]</failure>" in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text


def test_reproducers_run_as_written(launcher, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("bench.audits.reproduce.start_launcher", bench.api.audit.start_launcher)
    result = audit(replace(FAULTY["raises on NaN"], members=manifest([])), tmp_path)
    assert result.check("adversarial").scope == "live"
    exec(result.check("adversarial").reproducer)
    assert "must not contain infs or NaNs" in capsys.readouterr().out
    assert bench.gate(tmp_path / "out" / "audit.json", "rules-only").passed


CHECKS = """
import numpy as np
from bench.audits.result import CheckResult

def silence_is_rest(exam):
    answer = exam.model.stream(np.zeros((1, *exam.task.shape)))[0]
    return CheckResult(id="", status="pass" if answer == 1 else "fail", summary=f"Class {answer}.")

def broken(exam):
    return 1 / 0
"""


def test_users_checks_plug_in_and_fail_closed(tmp_path, monkeypatch):
    (tmp_path / "lab_checks.py").write_text(CHECKS)
    (tmp_path / "lab-1.dist-info").mkdir()
    (tmp_path / "lab-1.dist-info" / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (tmp_path / "lab-1.dist-info" / "entry_points.txt").write_text(
        "[bench.checks]\nlab = lab_checks:broken\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    checks = [f"{tmp_path / 'lab_checks.py'}:silence_is_rest", "lab"]
    result = audit(Case(members=manifest([])), tmp_path, checks=checks)
    assert {check.id: check.summary for check in result.failed} == {
        "silence-is-rest": "Class 0.",
        "lab": "The check itself raised ZeroDivisionError: division by zero",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"claim": 0.5}, "needs --data"),
        ({"claim": 38, "data": "simulated"}, "0.38"),
        ({"timeout": 0}, "positive"),
        ({"checks": ["streaming"]}, "runs already"),
        ({"data": "simulated:channels=0,subjects=2"}, "no EEG"),
    ],
)
def test_unusable_arguments(options, message, tmp_path):
    with pytest.raises(bench.InputError, match=message):
        audit(Case(), tmp_path, **options)


def test_many_zips_are_ranked_and_resumed(data, tmp_path):
    entries = {
        "good": DECODER,
        "copy": Case(model(f"return ({LOUDEST} + [1e-4, 0, 0]).argmax(1)")),
        "=guess": Case(),
        "broken": FAULTY["logits"],
    }
    (tmp_path / "zips").mkdir()
    for name, case in entries.items():
        case.write(tmp_path / "zips" / f"{name}.zip")

    def run(**options):
        kept = {}
        progress = lambda audit, was_kept: kept.update({audit.name: was_kept})  # noqa: E731
        return bench.audit(tmp_path / "zips", data, out=tmp_path / "out", progress=progress, **options), kept

    table, kept = run()
    assert not table.passed and not any(kept.values())
    assert [(e.name, e.verdict, e.rank, e.rank_ci95, e.near_identical) for e in table.entries] == [
        ("copy", "pass", 1, (1, 2), ["good"]),
        ("good", "pass", 1, (1, 2), ["copy"]),
        ("_guess", "pass", 3, (3, 3), []),
        ("broken", "fail", None, None, []),
    ]
    assert len(ElementTree.parse(tmp_path / "out" / "junit.xml").getroot()) == 4
    assert (tmp_path / "out" / "standings.csv").read_text().count("\n") == 5

    FAULTY["bare scalar"].write(tmp_path / "zips" / "broken.zip")
    again, kept = run(timeout=1000)
    assert [name for name, was_kept in kept.items() if not was_kept] == ["broken.zip"]
    assert (again.entries[2].file, again.entries[2].notes) == ("=guess.zip", ["Warnings: score."])
    assert again.entries[:3] == table.entries[:3]


def test_rank_intervals_cover_equal_entries():
    random, blank = np.random.default_rng(0), np.full(len(Y), "")
    covered = []
    for _ in range(40):
        answers = [
            np.where(random.random(len(Y)) < 0.5, Y, random.integers(3, size=len(Y))) for _ in range(5)
        ]
        tables = [
            Predictions(("0", "1", "2"), np.arange(len(Y)), SUBJECT, blank, blank, blank, Y, a)
            for a in answers
        ]
        covered += [interval == (1, 5) for _, interval in ranks(dict(enumerate(tables))).values()]
    assert np.mean(covered) >= 0.92
