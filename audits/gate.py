"""The gate: yes or no for an audit under a policy. Whatever it cannot confirm is a no."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from bench.audits.policy import Policy
from bench.audits.result import AuditResult, CheckResult
from bench.audits.submission.registry import LIVE_ONLY
from bench.core.text import first_fault

_VERBS = {"fail": "failed", "warn": "warns", "skip": "is required, but was skipped"}


class GateResult(BaseModel):
    passed: bool
    reasons: list[str]  # why it failed
    notes: list[str] = []  # what was let through

    def __and__(self, other: "GateResult") -> "GateResult":
        """It passes only if both do."""
        return GateResult(
            passed=self.passed and other.passed,
            reasons=self.reasons + other.reasons,
            notes=self.notes + other.notes,
        )


def judge(text: bytes, policy: Policy, sha256: str | None = None) -> GateResult:
    """Judge the content of an audit.json. `sha256` is that of the model which it should be about."""
    try:
        audit = AuditResult.model_validate_json(text, strict=True)
    except ValidationError as error:
        remedy = "Give the audit.json of one submission, or a result.json with --baseline."
        return GateResult(
            passed=False, reasons=[f"The file is not a valid audit.json ({first_fault(error)}). {remedy}"]
        )
    reasons, notes = _judge_checks(audit, policy)
    if sha256 is not None and audit.zip_sha256 != sha256:
        reasons.append(f"The audit is of another file: its SHA-256 is {audit.zip_sha256}, not {sha256}.")
    if not audit.passed and not audit.failed and not audit.unsettled:
        reasons.append("The file says that the audit failed, though its checks do not.")
    reasons += _shortfalls(audit, policy)
    return GateResult(passed=not reasons, reasons=reasons, notes=notes)


def is_audit(path: Path) -> bool:
    try:
        AuditResult.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return False
    return True


def _judge_checks(audit: AuditResult, policy: Policy) -> tuple[list[str], list[str]]:
    scored = ["score"] if audit.kind == "submission" and audit.data else []
    required = dict.fromkeys([*audit.required, *scored, *policy.required])
    reasons = [f"{name} is required, but missing." for name in required if audit.check(name) is None]
    notes = [f"The waiver for {name} matches no check." for name in policy.waivers if not audit.check(name)]
    for check in audit.checks:
        unsettled = check.id in required and not audit.settled(check.id)
        if check.status not in ("fail", "warn") and not unsettled:
            continue
        finding = f"{check.id} {_VERBS[check.status]}: {check.summary}"
        if check.id in policy.waivers:
            notes.append(f"{finding} Waived: {policy.waivers[check.id]}")
        elif policy.rules_only and _live_only(check) and check.id not in policy.required:
            notes.append(f"{finding} This concerns live use only.")
        elif check.status == "warn" and not policy.warnings_fail:
            notes.append(finding)
        else:
            reasons.append(finding)
    return reasons, notes


def _live_only(check: CheckResult) -> bool:
    return check.id in LIVE_ONLY or check.scope == "live"


def _shortfalls(audit: AuditResult, policy: Policy) -> Iterator[str]:
    floors = {
        "score": (policy.min_score, _figure(audit, "score", "score")),
        "score's lower bound": (policy.min_lower_bound, _figure(audit, "score", "ci95", 0)),
        "score on unseen subjects": (policy.min_unseen_score, _figure(audit, "score", "unseen", "score")),
    }
    for name, (least, found) in floors.items():
        if least is None:
            continue
        if found is None:
            yield f"The policy needs the {name}, which the audit lacks. Audit with --data."
        elif found < least:
            yield f"The {name} is {found:.4f}; the policy needs {least:g}."
    most = policy.max_latency_ms
    if most is not None:
        found = _figure(audit, "resources", "latency_p99_ms")
        if found is None:
            yield "The policy needs the latency, which the audit lacks."
        elif found > most:
            yield f"The 99th-percentile latency is {found:.3g} ms; the policy allows {most:g}."


def _figure(audit: AuditResult, name: str, *keys: str | int) -> float | None:
    """A finite number in a check's evidence, or None."""
    check = audit.check(name)
    if check is None:
        return None
    value: Any = check.evidence
    try:
        for key in keys:
            value = value[key]
        return float(value) if type(value) in (int, float) and math.isfinite(value) else None
    except (LookupError, TypeError, OverflowError):
        return None
