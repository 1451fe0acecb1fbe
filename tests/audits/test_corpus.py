"""Every fault is found under its own id, and no sound model is accused.

BENCH_TEST_EVERYTHING=1 runs five seeds, each with other weights and other probes.
"""

import ast
from dataclasses import replace

import pytest

import bench
from bench.audits.profile import COMPETITION
from bench.audits.reproduce import replay
from bench.audits.running.runner import examine
from bench.audits.running.settings import AuditSettings
from bench.audits.submission.registry import CHECKS, NEED_DATA
from bench.sandbox.limits import Limits
from bench.submission.model_file import ModelFile
from tests.audits import corpus, hard_cases
from tests.audits.corpus import TASK
from tests.audits.fixtures import EVERYTHING

SEEDS = range(5 if EVERYTHING else 1)
SOUND = corpus.SOUND | hard_cases.SOUND
FAULTY = corpus.FAULTY | hard_cases.FAULTY
ADAPTIVE = {"running mean", "running covariance", "gradient steps", "rebalancing", "smoothing", "warm-up"}
COMPARING = {"determinism", "streaming", "future-leakage", "session-isolation"}


def audit(case, seed, launcher, folder):
    task = {"geometry": "6x120@120", "channels": list(TASK.ch_names), "windows": case.windows}
    settings = AuditSettings(
        data=hard_cases.recordings() if case.data else None,
        seed=seed,
        profile=COMPETITION.model_copy(update=task),
        limits=Limits(**case.limits),
        long_run_seconds=case.long_run,
    )
    file = ModelFile(case.write(folder / "entry.zip", seed), "zip")
    result = examine(file, settings, launcher, folder).result
    assert [check.id for check in result.checks] == [
        name for name in CHECKS if case.data or name not in NEED_DATA
    ]
    return result


def with_status(result, *statuses):
    return {check.id: check.summary for check in result.checks if check.status in statuses}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", SOUND)
def test_a_sound_submission_passes(name, seed, launcher, tmp_path):
    case = SOUND[name]
    if EVERYTHING and name in ADAPTIVE:  # adaptation must not be mistaken for a fault at the true length
        case = replace(case, windows=COMPETITION.windows)
    result = audit(case, seed, launcher, tmp_path)
    assert with_status(result, "fail", "skip") == {}
    assert set(with_status(result, "warn")) - set(case.may_warn.split()) == set(case.warns.split())
    assert result.passed
    if name in ADAPTIVE | {"stateless", "float32 network"}:
        assert result.check("session-isolation").evidence["adapts_within_session"] == (name in ADAPTIVE)
        assert result.check("session-isolation").evidence["boundary_probes"] >= 10


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_fails_its_own_check(name, seed, launcher, tmp_path):
    case = FAULTY[name]
    result = audit(case, seed, launcher, tmp_path)
    failed = with_status(result, "fail")
    assert set(failed) - set(case.may_fail.split()) == set(case.fails.split()), failed
    assert not result.passed
    assert case.says in f"{result.failed[0].summary} {result.failed[0].advice}"
    for check in result.failed:
        assert check.advice
        assert ast.parse(check.reproducer).body
        reproducer = tmp_path / "reproducers" / f"{check.id}.npz"
        if check.id in COMPARING and reproducer.exists() and "os.urandom" not in case.body:
            first, second = replay(tmp_path / "entry.zip", reproducer, launcher=launcher)
            assert first != second
            assert len(first) == len(second)


@pytest.mark.parametrize("name", hard_cases.UNJUDGED)
def test_what_this_python_lacks_is_no_fault_and_no_pass(name, launcher, tmp_path):
    case = hard_cases.UNJUDGED[name]
    result = audit(case, 0, launcher, tmp_path)
    assert result.failed == [] and not result.passed
    summary = result.check("contract").summary
    assert case.skips in summary and "limit of this audit" in summary and "--python" in summary
    (tmp_path / "audit.json").write_text(result.model_dump_json())
    assert not bench.gate(tmp_path / "audit.json", "rules-only").passed


def test_checks_that_could_not_fail_are_skipped(launcher, tmp_path):
    result = audit(FAULTY["constant"], 0, launcher, tmp_path)
    assert set(with_status(result, "skip")) == COMPARING


def test_the_corpus_covers_every_check():
    assert {name for case in FAULTY.values() for name in case.fails.split()} == set(CHECKS) - {"robustness"}
