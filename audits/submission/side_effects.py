"""side-effects: it neither writes to its folder nor uses the network, whether or not it hides the error."""

from bench.audits.examination import CannotJudge, Examination
from bench.audits.result import CheckResult

_HUGGING_FACE = ("huggingface.co", "hf.co")


def check(exam: Examination) -> CheckResult:
    events = exam.sandbox.events
    writes = sorted(name[:200] for name in exam.sandbox.writes())
    hosts = sorted({event.detail[:200] for event in events if event.kind == "network"})
    foreign = [host for host in hosts if ".".join(host.split(".")[-2:]) not in _HUGGING_FACE]
    evidence = {"writes": writes[:20], "hosts": hosts[:20], "confinement": exam.sandbox.launcher.confinement}
    faults = {}
    if writes:
        faults[f"It tried to write {writes[0]!r} in its folder."] = (
            "Keep state in memory: the folder is read-only."
        )
    if foreign:
        faults[f"It tried to reach {foreign[0]!r}."] = (
            "Ship what it needs; only Hugging Face weights may be fetched."
        )
    if faults:
        return CheckResult(
            id="side-effects",
            status="fail",
            summary=" ".join(faults),
            advice=" ".join(faults.values()),
            evidence=evidence,
            reproducer=exam.audit_again("side-effects"),
        )
    if hosts:
        summary = "It tried to reach Hugging Face, which the rules allow but the audit does not."
        advice = "Download the weights into your Hugging Face cache, so that the audit sees the real model."
        return CheckResult(
            id="side-effects", status="warn", summary=summary, advice=advice, evidence=evidence
        )
    if exam.obstacle:
        raise CannotJudge(exam.obstacle)
    summary = "It was not seen to write to its folder or to use the network."
    return CheckResult(id="side-effects", status="pass", summary=summary, evidence=evidence)
