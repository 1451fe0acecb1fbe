"""The page of `bench audit` and `bench leakage`."""

import json
from functools import partial
from typing import Any

from bench.audits.result import SCOPE_TITLES, AuditResult, CheckResult, Status
from bench.core.text import counted
from bench.data.windows import Description
from bench.report.page import Block, Card, Figure, Gallery, Page, ReportTable, Section, Tone
from bench.report.pages.blocks import finding_cards, scores_figure, subjects_table
from bench.report.render.figures import MOST_CLASSES, confusion
from bench.report.render.forest import ForestRow
from bench.report.wording import INTERVAL, figure_footer, listed, numbers
from bench.results.data_findings import data_findings

_MOST_EVIDENCE = 20_000  # characters; audit.json has the rest
# The parts of the data that the score check may have scored apart, by their key in its evidence.
_SCORED_PARTS = {
    "shuffled": "all windows, shuffled",
    "test_split": "the test split",
    "unseen": "unseen subjects",
}
_TASK_ORIGINS = {
    "data": "the data's",
    "options": "as given",
    "zip": "as the ZIP declares",
    "model": "found from the model",
    "default": "the profile's",
    "guess": "a guess, since the model did not open",
}
_PLAIN_TITLES = SCOPE_TITLES | {"server": "Would break, or score unfairly"}
_UNIT_NAMES = {"uV": "microvolts", "V": "volts"}
_SHOWN_VERSIONS = ("python", "numpy", "sklearn", "torch", "onnxruntime")


def page(audit: AuditResult) -> Page:
    simulated = audit.data is not None and audit.data.get("simulated", False)
    verdict, tone = _verdict(audit)
    failures = [
        Section(title, [_card(check) for check in audit.failed if check.scope == scope])
        for scope, title in (SCOPE_TITLES if _has_server(audit) else _PLAIN_TITLES).items()
    ]
    others = [*_with_status(audit, "pass"), *_with_status(audit, "skip")]
    others_title = "Checks" if len(others) == len(audit.checks) else "Other checks"
    return Page(
        command="audit" if audit.kind == "submission" else "leakage",
        subject=audit.name,
        verdict=verdict,
        tone=tone,
        support=_support(audit),
        facts=_facts(audit),
        sections=[
            *failures,
            Section("Warnings", [_card(check) for check in _with_status(audit, "warn")]),
            Section("The data", data_cards(audit.data)),
            Section("Score", _score(audit, simulated)),
            Section(others_title, [*map(_card, others), _checks_table(audit)]),
        ],
        simulated=simulated,
        footer=f"SHA-256 of the model: {audit.zip_sha256}" if audit.zip_sha256 else "",
        closing=outcome_line(audit),
    )


def outcome_line(audit: AuditResult) -> str:
    """The verdict as one line of a log."""
    warned = [check.id for check in _with_status(audit, "warn")]
    if audit.passed and warned:
        return f"PASSED: {audit.name}, with warnings from {', '.join(warned)}"
    if audit.passed:
        return f"PASSED: {audit.name}"
    if audit.failed:
        return f"FAILED: {audit.name} fails {', '.join(check.id for check in audit.failed)}"
    return f"FAILED: {audit.name} has no verdict from {', '.join(audit.unsettled)}"


def data_cards(data: dict[str, Any] | None) -> list[Card]:
    """The findings about the windows that an audit used, if it used any."""
    if data is None:
        return []
    return finding_cards(data_findings(Description.model_validate(data)))


def _has_server(audit: AuditResult) -> bool:
    """Whether the model is meant for a competition, whose words mean nothing to other users."""
    profile = audit.settings.get("profile", {}).get("name")
    return audit.settings.get("format", "zip") == "zip" or profile != "general"


def _with_status(audit: AuditResult, status: Status) -> list[CheckResult]:
    return [check for check in audit.checks if check.status == status]


def _verdict(audit: AuditResult) -> tuple[str, Tone]:
    if audit.failed:
        return f"Failed: {listed([check.id for check in audit.failed])}.", "fail"
    if not audit.passed:
        return "Failed: not every required check reached a verdict.", "fail"
    warned = [check.id for check in _with_status(audit, "warn")]
    if warned:
        warnings = "a warning" if len(warned) == 1 else "warnings"
        return f"Passed, with {warnings} from {listed(warned)}.", "warn"
    return "Passed.", "pass"


def _support(audit: AuditResult) -> list[str]:
    support = []
    if _has_server(audit) and audit.failed and all(check.scope == "live" for check in audit.failed):
        support.append("These faults concern live use, and go beyond a competition's rules.")
    unsettled = audit.unsettled
    if unsettled:
        support.append(f"There is no verdict from {listed(unsettled, most=len(unsettled))}.")
    support += [f"Assumed: {sentence}" for sentence in audit.settings.get("assumed", [])]
    if audit.passed:
        ran = len(audit.checks) - len(_with_status(audit, "skip"))
        support.append(f"{counted(ran, 'check')} ran, and none failed.")
    return support


def _facts(audit: AuditResult) -> dict[str, str]:
    statuses = [check.status for check in audit.checks]
    present = [status for status in ("fail", "warn", "pass", "skip") if status in statuses]
    facts = {"Checks": ", ".join(f"{statuses.count(status)} {status}" for status in present)}
    if "task" in audit.settings:
        facts["Task"] = _task_text(audit.settings)
    if "unit" in audit.settings:
        facts["EEG in"] = _UNIT_NAMES[audit.settings["unit"]]
    if audit.settings.get("modules"):
        facts["Your modules"] = ", ".join(audit.settings["modules"])
    for key in ("protocol", "confinement"):
        if key in audit.settings:
            facts[key.capitalize()] = str(audit.settings[key])
    if "profile" in audit.settings:
        facts["Profile"] = audit.settings["profile"]["name"]
    versions = audit.settings.get("versions")
    if versions:
        facts["Ran with"] = ", ".join(
            f"{name} {versions[name]}" for name in _SHOWN_VERSIONS if name in versions
        )
    if audit.data:
        windows = counted(audit.data["windows"], "window")
        facts["Data"] = f"{windows} of {counted(len(audit.data['subjects']), 'subject')}"
    facts["Seed"] = str(audit.seed)
    facts["Time"] = f"{audit.seconds:.1f} s"
    return facts


def _task_text(settings: dict[str, Any]) -> str:
    task = settings["task"]
    kind = "fNIRS channels" if task.get("modality") == "fnirs" else "channels"
    text = f"{len(task['ch_names'])} {kind} x {task['n_times']} samples at {task['sfreq']:g} Hz"
    if "fnirs" in task:
        fnirs = task["fnirs"]
        text += f" and {len(fnirs['channels'])} fNIRS channels x {fnirs['samples']} at {fnirs['sfreq']:g} Hz"
    text += f", {task['n_classes']} classes"
    origin = _TASK_ORIGINS.get(settings.get("task_from", ""))
    return f"{text} ({origin})" if origin else text


def _card(check: CheckResult) -> Card:
    details = {}
    if check.evidence:
        details["Evidence"] = _evidence_text(check.evidence)
    if check.reproducer:
        details["Reproducer"] = check.reproducer
    advice = "" if check.status == "pass" else check.advice
    return Card(check.summary, check.status, check.id, advice, details)


def _evidence_text(evidence: dict[str, Any]) -> str:
    """A line for each key, with text such as a traceback shown as it is."""
    lines = []
    for key, value in evidence.items():
        shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        lines.append(f"{key}: {shown}")
    text = "\n".join(lines)
    if len(text) > _MOST_EVIDENCE:
        text = f"{text[:_MOST_EVIDENCE]}\n(The rest is in audit.json.)"
    return text.encode(errors="replace").decode()  # a submission's words may hold lone surrogates


def _checks_table(audit: AuditResult) -> ReportTable:
    rows = [[check.id, check.status, check.summary, f"{check.seconds:.1f}"] for check in audit.checks]
    header = ["Check", "Status", "Finding", "Seconds"]
    return ReportTable("checks", header, rows, text_columns=3, folded="Every check, as a table")


def _score(audit: AuditResult, simulated: bool) -> list[Block]:
    check = audit.check("score")
    if check is None or "confusion" not in check.evidence:
        return []
    evidence = check.evidence
    parts = {"all windows": evidence}
    parts |= {name: evidence[key] for key, name in _SCORED_PARTS.items() if key in evidence}

    estimates = [_forest_row(name, part, evidence["chance"]) for name, part in parts.items()]
    rows = [[name, *numbers(part["score"], *part["ci95"])] for name, part in parts.items()]
    caption = "Balanced accuracy, as a mean over sessions."
    if _has_server(audit):
        caption = "Scored by the rule of the competition Neural Interfaces 2026."
    if "claim" in evidence:
        caption += f" The diamond is the claim, {evidence['claim']:g}."
    blocks: list[Block] = [
        scores_figure(estimates, evidence["chance"], simulated),
        ReportTable("scores", ["Scored on", "Score", *INTERVAL], rows, caption=caption),
        subjects_table({"Score": evidence["subjects"]}),
    ]
    if len(evidence["classes"]) <= MOST_CLASSES:
        footer = figure_footer(simulated)
        draw = partial(confusion, "all windows", evidence["confusion"], evidence["classes"], footer)
        blocks.append(Gallery([Figure("confusion", draw)], "Windows by true and predicted class."))
    return blocks


def _forest_row(name: str, part: dict[str, Any], chance: float) -> ForestRow:
    low, high = part["ci95"]
    return ForestRow(
        name,
        part["score"],
        (low, high),
        part["subjects"],
        significant=low > chance,
        claimed=part.get("claim"),
    )
