import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import bench
from bench.audits.result import REQUIRED, AuditResult, CheckResult
from bench.cli import app
from bench.core.hashing import file_digest

EVIDENCE = {
    "score": {"score": 0.7, "ci95": [0.6, 0.8], "unseen": {"score": 0.55}},
    "resources": {"latency_p99_ms": 12.0},
}


@pytest.fixture
def write(tmp_path):
    """Writes an audit in which checks have the given statuses, or are missing for None."""

    def write(statuses=None, kind="submission", **fields):
        statuses = dict.fromkeys(REQUIRED[kind], "pass") | (statuses or {})
        checks = [
            CheckResult(id=name, status=status, summary="Found.", evidence=EVIDENCE.get(name, {}), **fields)
            for name, status in statuses.items()
            if status
        ]
        (tmp_path / "entry.zip").write_bytes(b"entry")
        audit = AuditResult.of(kind, checks, seed=0, zip_sha256=file_digest(tmp_path / "entry.zip"))
        (tmp_path / "audit.json").write_text(audit.model_dump_json())
        return tmp_path / "audit.json"

    return write


@pytest.mark.parametrize(
    ("statuses", "policy", "passed"),
    [
        ({}, "", True),
        ({"streaming": "warn", "robustness": "skip"}, "", True),
        ({"streaming": "fail"}, "", False),
        ({"streaming": "skip"}, "", False),
        ({"streaming": None}, "", False),
        ({"own": "fail"}, "", False),
        ({"streaming": "warn"}, "warnings_fail = true", False),
        ({"adversarial": "fail", "streaming": "skip"}, "rules_only = true", True),
        ({"future-leakage": "fail"}, "rules_only = true", False),
        ({"future-leakage": "skip"}, "rules_only = true", False),
        ({"adversarial": "fail"}, 'rules_only = true\nrequired = ["adversarial"]', False),
        ({}, 'required = ["score"]', False),
        ({"own": "skip"}, 'required = ["own"]', False),
        ({"adversarial": "fail"}, '[waivers]\nadversarial = "The amplifier sends no NaN."', True),
        ({"adversarial": None}, '[waivers]\nadversarial = "The amplifier sends no NaN."', False),
        ({"adversarial": "fail", "contract": "fail"}, '[waivers]\nadversarial = "No NaN."', False),
        ({"score": "pass"}, "min_score = 0.7\nmin_lower_bound = 0.6\nmin_unseen_score = 0.5", True),
        ({"score": "pass"}, "min_score = 1", False),
        ({"score": "pass"}, "min_lower_bound = 0.65", False),
        ({"score": "pass"}, "min_unseen_score = 0.6", False),
        ({}, "min_score = 0.1", False),
        ({}, "\ufeffmax_latency_ms = 12", True),
        ({}, "max_latency_ms = 11.9", False),
    ],
)
def test_policies(statuses, policy, passed, write, tmp_path):
    (tmp_path / "policy.toml").write_text(policy, encoding="utf-8")
    result = bench.gate(write(statuses), tmp_path / "policy.toml")
    assert result.passed == passed == (not result.reasons)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("min_scor = 0.5", "Did you mean 'min_score'"),
        ("min_score = 50", "min_score"),
        ("min_score = nan", "min_score"),
        ('warnings_fail = "no"', "warnings_fail"),
        ('[waivers]\nstreaming = " "', "reason"),
        ('waivers = ["streaming"]', "reason"),
        ("min_score =", "not valid TOML"),
    ],
)
def test_a_faulty_policy_is_refused(policy, message, write, tmp_path):
    (tmp_path / "policy.toml").write_text(policy)
    with pytest.raises(bench.InputError, match=message):
        bench.gate(write(), tmp_path / "policy.toml")


@pytest.mark.parametrize(
    "damage",
    [
        lambda audit: "",
        lambda audit: "[]",
        lambda audit: json.dumps(audit)[:-5],
        lambda audit: json.dumps(audit | {"format": 2}),
        lambda audit: json.dumps(audit | {"checks": []}),
        lambda audit: json.dumps(audit | {"passed": "true"}),
        lambda audit: json.dumps(audit | {"passed": False}),
        lambda audit: json.dumps(audit | {"kind": "leakage"}),
        lambda audit: json.dumps(audit | {"checks": audit["checks"] * 2}),
        lambda audit: json.dumps(audit).replace('"pass"', '"ok"', 1),
        lambda audit: json.dumps(audit).replace('"pass"', '"fail"', 1),
    ],
)
def test_a_damaged_audit_fails(damage, write):
    path = write()
    path.write_text(damage(json.loads(path.read_text())))
    assert not bench.gate(path).passed


def test_only_a_leakage_check_may_be_inapplicable(write):
    assert bench.gate(write({"session-leakage": "skip"}, "leakage", applicable=False)).passed
    assert not bench.gate(write({"session-leakage": "skip"}, "leakage")).passed
    assert not bench.gate(write({"streaming": "skip"}, applicable=False)).passed


def test_the_command_ties_an_audit_to_its_zip(write, tmp_path):
    command = ["gate", str(write()), "--zip", str(tmp_path / "entry.zip")]
    assert CliRunner().invoke(app, command).exit_code == 0
    (tmp_path / "entry.zip").write_bytes(b"changed since")
    outcome = CliRunner().invoke(app, command)
    assert outcome.exit_code == 1 and "another file" in outcome.output


def test_the_gate_imports_nothing_heavy(write):
    command = [sys.executable, "-X", "importtime", "-m", "bench", "gate", str(write())]
    imported = {
        line.split()[-1]
        for line in subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    }
    assert "pydantic" in imported and not imported & {"numpy", "scipy", "torch"}


def test_a_run_is_gated_against_its_baseline(tmp_path):
    data = "simulated:subjects=6,sessions=1,channels=6,optodes=0,effect=3"
    for model in ("csp", "chance"):
        bench.run(model, "loso", data, out=tmp_path / model, jobs=1)
    good, poor = (tmp_path / model / "result.json" for model in ("csp", "chance"))
    assert bench.gate(good, baseline=poor).passed
    assert CliRunner().invoke(app, ["gate", str(poor), "--baseline", str(good)]).exit_code == 1
    assert bench.gate(poor, baseline=good, margin=0.6).passed
    with pytest.raises(bench.InputError, match="needs --baseline"):
        bench.gate(good, margin=0.1)
