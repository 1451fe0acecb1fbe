"""Every fault is found under its own id, and no sound model is accused.

BENCH_TEST_EVERYTHING=1 runs five seeds, each with other weights and other probes.
"""

import ast

import pytest

from bench.audits.reproduce import replay
from bench.audits.result import REQUIRED
from bench.audits.submission.runner import AuditSettings, examine
from bench.sandbox.limits import Limits
from tests.audits.corpus import FAULTY, SOUND, TASK
from tests.audits.fixtures import EVERYTHING

SEEDS = range(5 if EVERYTHING else 1)
ADAPTIVE = {"running mean", "running covariance", "gradient steps", "rebalancing", "smoothing", "warm-up"}
COMPARING = {"determinism", "streaming", "future-leakage", "session-isolation"}


def audit(case, seed, launcher, folder):
    settings = AuditSettings(seed=seed, task=TASK, limits=Limits(**case.limits))
    result, _ = examine(case.write(folder / "entry.zip", seed), settings, launcher, folder)
    assert [check.id for check in result.checks] == list(REQUIRED["submission"])
    return result


def with_status(result, *statuses):
    return {check.id: check.summary for check in result.checks if check.status in statuses}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", SOUND)
def test_a_sound_submission_passes(name, seed, launcher, tmp_path):
    result = audit(SOUND[name], seed, launcher, tmp_path)
    assert with_status(result, "fail", "skip") == {}
    assert set(with_status(result, "warn")) == set(SOUND[name].warns.split())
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


def test_checks_that_could_not_fail_are_skipped(launcher, tmp_path):
    result = audit(FAULTY["constant"], 0, launcher, tmp_path)
    assert set(with_status(result, "skip")) == COMPARING


def test_the_corpus_covers_every_check():
    assert {name for case in FAULTY.values() for name in case.fails.split()} == set(REQUIRED["submission"])
