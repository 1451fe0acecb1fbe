"""The page of `bench audit` and `bench leakage`."""

import json
from typing import Any

from bench.audits.result import REQUIRED, SCOPE_TITLES, AuditResult, CheckResult
from bench.core.text import counted
from bench.report.page import SIMULATED, Block, Card, Figure, Gallery, Page, Section, Tone, listed
from bench.report.pages import tables
from bench.report.render import figures as draw
from bench.report.render.exports import ReportTable

_MOST_EVIDENCE = 20_000  # characters; audit.json has the rest
_PARTS = {"shuffled": "all windows, shuffled", "test_split": "the test split", "unseen": "unseen subjects"}


def page(audit: AuditResult) -> Page:
    simulated = bool(audit.data and audit.data.get("simulated"))
    verdict, tone, support = _verdict(audit)

    def having(*statuses: str) -> list[Block]:
        return [_card(check) for check in audit.checks if check.status in statuses]

    failures = [
        Section(title, [_card(check) for check in audit.failed if check.scope == scope])
        for scope, title in SCOPE_TITLES.items()
    ]
    rows = [[check.id, check.status, check.summary, f"{check.seconds:.1f}"] for check in audit.checks]
    overview = ReportTable(
        "checks", ["Check", "Status", "Finding", "Seconds"], rows, 3, folded="Every check, as a table"
    )
    return Page(
        command="audit" if audit.kind == "submission" else "leakage",
        subject=audit.name,
        verdict=verdict,
        tone=tone,
        support=support,
        facts=_facts(audit),
        sections=[
            *failures,
            Section("Warnings", having("warn")),
            Section("Score", _score(audit, simulated)),
            Section("Other checks", [*having("pass"), *having("skip"), overview]),
        ],
        simulated=simulated,
        footer=f"SHA-256 of the submission: {audit.zip_sha256}" if audit.zip_sha256 else "",
    )


def _verdict(audit: AuditResult) -> tuple[str, Tone, list[str]]:
    warned = [check.id for check in audit.checks if check.status == "warn"]
    unsettled = [name for name in REQUIRED[audit.kind] if not audit.settled(name)]
    support = [f"{check.id}: {check.summary}" for check in audit.failed[:3]]
    if audit.failed and all(check.scope == "live" for check in audit.failed):
        support.append("These faults concern live use, and go beyond the competition's rules.")
    if unsettled:
        support.append(f"There is no verdict from {listed(unsettled, 10)}.")
    if audit.failed:
        return f"Failed: {listed([check.id for check in audit.failed])}.", "fail", support
    if not audit.passed:
        return "Failed: not every required check reached a verdict.", "fail", support
    ran = sum(check.status != "skip" for check in audit.checks)
    support.append(f"{counted(ran, 'check')} ran, and none failed.")
    if warned:
        return (
            f"Passed, with {'a warning' if len(warned) == 1 else 'warnings'} from {listed(warned)}.",
            "warn",
            support,
        )
    return "Passed.", "pass", support


def _facts(audit: AuditResult) -> dict[str, str]:
    statuses = [check.status for check in audit.checks]
    facts = {
        "Checks": ", ".join(
            f"{statuses.count(s)} {s}" for s in ("fail", "warn", "pass", "skip") if s in statuses
        )
    }
    if task := audit.settings.get("task"):
        facts["Task"] = (
            f"{len(task['ch_names'])} channels × {task['n_times']} samples at {task['sfreq']:g} Hz, "
            f"{task['n_classes']} classes"
        )
    facts |= {
        key.capitalize(): str(audit.settings[key])
        for key in ("protocol", "confinement")
        if key in audit.settings
    }
    if data := audit.data:
        facts["Data"] = f"{counted(data['windows'], 'window')} of {counted(len(data['subjects']), 'subject')}"
    return facts | {"Seed": str(audit.seed), "Time": f"{audit.seconds:.1f} s"}


def _card(check: CheckResult) -> Card:
    details = {"Evidence": _evidence(check.evidence), "Reproducer": check.reproducer}
    advice = check.advice if check.status != "pass" else ""
    return Card(
        check.summary, check.status, check.id, advice, {k: text for k, text in details.items() if text}
    )


def _evidence(evidence: dict[str, Any]) -> str:
    """A line for each key, with text such as a traceback shown as it is."""
    text = "\n".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)}"
        for key, value in evidence.items()
    )
    text = text if len(text) <= _MOST_EVIDENCE else f"{text[:_MOST_EVIDENCE]}\n(The rest is in audit.json.)"
    return text.encode(errors="replace").decode()  # a submission's words may hold lone surrogates


def _score(audit: AuditResult, simulated: bool) -> list[Block]:
    check = audit.check("score")
    found = check.evidence if check else {}
    if "confusion" not in found:
        return []
    parts = {"all windows": found} | {name: found[key] for key, name in _PARTS.items() if key in found}
    estimates = [
        draw.ForestRow(
            name,
            part["score"],
            tuple(part["ci95"]),
            part["subjects"],
            clear=part["ci95"][0] > found["chance"],
            claimed=part.get("claim"),
        )
        for name, part in parts.items()
    ]
    rows = [[name, *tables.figures(part["score"], *part["ci95"])] for name, part in parts.items()]
    claim = f" The diamond is the claim, {found['claim']:g}." if "claim" in found else ""
    blocks: list[Block] = [
        tables.scores_figure(estimates, found["chance"], simulated),
        ReportTable(
            "scores",
            ["Scored on", "Score", *tables.INTERVAL],
            rows,
            caption="By the organisers' rule." + claim,
        ),
        tables.subjects_table({"Score": found["subjects"]}),
    ]
    if len(found["classes"]) <= draw.MOST_CLASSES:
        matrix = draw.confusion("all windows", found["confusion"], found["classes"], SIMULATED * simulated)
        blocks.append(Gallery([Figure("confusion", matrix)], "Windows by true and predicted class."))
    return blocks
