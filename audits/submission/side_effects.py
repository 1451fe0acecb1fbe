"""side-effects: it neither writes to its folder nor uses the network, whether or not it hides the error."""

from bench.audits.examination import Examination
from bench.audits.result import CheckResult


def check(exam: Examination) -> CheckResult:
    writes = sorted(name[:200] for name in exam.sandbox.writes())
    hosts = [host[:200] for host in exam.sandbox.details("network")]
    forbidden = [host for host in hosts if not _is_allowed(host, exam.candidate.profile.hosts)]
    evidence = {"writes": writes[:20], "hosts": hosts[:20], "confinement": exam.sandbox.launcher.confinement}
    faults = []
    cures = []
    if writes:
        faults.append(f"It tried to write {writes[0]!r} in its folder.")
        cures.append("Keep state in memory: the folder is read-only.")
    if forbidden:
        faults.append(f"It tried to reach {forbidden[0]!r}.")
        cures.append("Ship what it needs with the model.")
    if faults:
        return CheckResult(
            id="side-effects",
            status="fail",
            summary=" ".join(faults),
            advice=" ".join(cures),
            evidence=evidence,
            reproducer=exam.audit_again("side-effects"),
        )
    if hosts:
        summary = f"It tried to reach {hosts[0]!r}, which the rules allow but the audit does not."
        advice = "Download the weights into your Hugging Face cache, so that the audit sees the real model."
        return CheckResult(
            id="side-effects", status="warn", summary=summary, advice=advice, evidence=evidence
        )
    exam.require_runnable()
    summary = "It was not seen to write to its folder or to use the network."
    return CheckResult(id="side-effects", status="pass", summary=summary, evidence=evidence)


def _is_allowed(host: str, allowed: list[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in allowed)
