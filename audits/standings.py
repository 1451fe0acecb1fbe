"""One table for many submissions: verdicts, ranks with paired intervals, and near-identical entries."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from bench.audits.official import lead_over
from bench.audits.result import AuditResult
from bench.audits.submission.registry import LIVE_ONLY
from bench.core.hashing import digest
from bench.stats.intervals import ALPHA
from bench.stats.metrics import cohens_kappa
from bench.stats.paired import holm
from bench.stats.predictions import Predictions

_ALIKE = 0.95  # Cohen's kappa between two entries' answers
_FEWEST_ODD_ANSWERS = 8  # entries that nearly always give one class agree without being related
_ALIKE_ON_PROBES = 0.9  # share of equal answers, where their answers to the data are alike too
_TIE = 1e-12
_COLUMNS = (
    "rank",
    "rank_low",
    "rank_high",
    "entry",
    "score",
    "score_low",
    "score_high",
    "verdict",
    "failed",
    "near_identical",
    "sha256",
    "file",
    "notes",
)
Verdict = Literal["pass", "live-faults", "fail"]


class Standing(BaseModel):
    name: str  # also the folder that holds its audit
    zip_sha256: str | None
    # "live-faults": fails only what goes beyond the rules. Entries that "fail" take no rank.
    verdict: Verdict
    failed: list[str]
    score: float | None = None
    ci95: tuple[float, float] | None = None
    rank: int | None = None
    rank_ci95: tuple[int, int] | None = None  # the ranks that paired tests against the others leave open
    near_identical: list[str] = []
    trained_on: list[str] = []  # test subjects whom it was trained on
    file: str = ""  # as it was submitted
    notes: list[str] = []  # what to know before trusting its place


class Standings(BaseModel):
    format: Literal[1]
    kind: Literal["standings"] = "standings"
    passed: bool  # whether every audit did
    seed: int
    data: dict[str, Any] | None
    entries: list[Standing]  # best first
    folder: SkipJsonSchema[Path | None] = Field(None, exclude=True)  # where its files were written; not saved
    audits: SkipJsonSchema[list[AuditResult]] = Field([], exclude=True)  # each is saved in its own folder

    def rows(self) -> list[list[Any]]:
        """A header and one row per entry, for a spreadsheet."""
        return [list(_COLUMNS), *map(_row, self.entries)]


def _row(entry: Standing) -> list[Any]:
    rank_low, rank_high = entry.rank_ci95 or (None, None)
    score_low, score_high = entry.ci95 or (None, None)
    return [
        entry.rank,
        rank_low,
        rank_high,
        entry.name,
        entry.score,
        score_low,
        score_high,
        entry.verdict,
        " ".join(entry.failed),
        " ".join(entry.near_identical),
        entry.zip_sha256,
        entry.file,
        " ".join(entry.notes),
    ]


def standings(audits: Mapping[str, AuditResult], predictions: Mapping[str, Predictions]) -> Standings:
    """`predictions` holds the entries that were scored."""
    entries = {name: _entry(name, audit) for name, audit in audits.items()}
    comparable = _on_the_same_windows(predictions)
    for name in predictions.keys() - comparable.keys():
        entries[name].notes.append(
            "Its preprocessing keeps other windows than the others', so it takes no rank."
        )
    ranked = {name: table for name, table in comparable.items() if entries[name].verdict != "fail"}
    for name, (rank, interval) in ranks(ranked).items():
        entries[name].rank, entries[name].rank_ci95 = rank, interval
    for first, second in combinations(audits, 2):
        tables = [comparable[name] for name in (first, second) if name in comparable]
        if _near_identical(audits[first], audits[second], tables):
            entries[first].near_identical.append(second)
            entries[second].near_identical.append(first)
    any_audit = next(iter(audits.values()))
    return Standings(
        format=1,
        passed=all(audit.passed for audit in audits.values()),
        seed=any_audit.seed,
        data=any_audit.data,
        audits=list(audits.values()),
        entries=sorted(entries.values(), key=_best_first),
    )


def _best_first(entry: Standing) -> tuple[bool, float, str]:
    return entry.verdict == "fail", -(entry.score or 0), entry.name


def _on_the_same_windows(predictions: Mapping[str, Predictions]) -> Mapping[str, Predictions]:
    """The largest group of entries that answered the same sequence of trials."""
    groups: dict[str, dict[str, Predictions]] = {}
    for name, table in predictions.items():
        labels = _renumbered(table.label, table)
        groups.setdefault(digest(labels.tolist(), table.subject.tolist()), {})[name] = table
    return max(groups.values(), key=len, default={})


def _renumbered(answers: np.ndarray, table: Predictions) -> np.ndarray:
    """One entry's classes, numbered in the order in which they first occur in the data.

    Each ZIP names and numbers the classes as it was trained, but all that got the same windows agree on this.
    """
    occurring = dict.fromkeys(table.label.tolist())
    absent = [code for code in range(len(table.classes)) if code not in occurring]
    new_numbers = np.argsort([*occurring, *absent])
    is_class = answers >= 0  # and not a refusal
    return np.where(is_class, new_numbers[answers], answers)


def _entry(name: str, audit: AuditResult) -> Standing:
    score = audit.check("score")
    evidence = score.evidence if score else {}
    return Standing(
        name=name,
        zip_sha256=audit.zip_sha256,
        verdict=_verdict(audit),
        failed=[check.id for check in audit.failed],
        score=evidence.get("score"),
        ci95=evidence.get("ci95"),
        trained_on=evidence.get("training_subjects", []),
        file=audit.name,
        notes=list(_notes(audit, evidence)),
    )


def _verdict(audit: AuditResult) -> Verdict:
    if audit.passed:
        return "pass"
    only_live = all(check.scope == "live" for check in audit.failed)
    server_unsettled = [name for name in audit.unsettled if name not in LIVE_ONLY]
    return "live-faults" if audit.failed and only_live and not server_unsettled else "fail"


def _notes(audit: AuditResult, evidence: Mapping[str, Any]) -> Iterator[str]:
    if audit.settings.get("out_of_time"):
        yield "Out of time."
    contract = audit.check("contract")
    if contract and contract.status == "skip" and not audit.failed:
        yield f"Not judged. {contract.summary[:300]}"
    trained = evidence.get("training_subjects")
    if trained:
        unseen = f"; {evidence['unseen']['score']:.3f} on the others" if "unseen" in evidence else ""
        yield f"Trained on {len(trained)} of these subjects{unseen}."
    warned = [check.id for check in audit.checks if check.status == "warn"]
    if warned:
        yield f"Warnings: {', '.join(warned)}."


def ranks(predictions: Mapping[str, Predictions]) -> dict[str, tuple[int, tuple[int, int]]]:
    """Each entry's rank and its 95% interval.

    An entry ranks below all that beat it and above all that it beats, by paired tests over subjects with
    Holm's correction over its own comparisons.
    """
    differences = {}
    for name, other in combinations(predictions, 2):
        lead = lead_over(predictions[name], predictions[other])
        differences[name, other] = lead
        differences[other, name] = replace(lead, value=-lead.value)
    found = {}
    for name in predictions:
        leads = [differences[name, other] for other in predictions if other != name]
        adjusted = holm([lead.p_value(0) for lead in leads]) if leads else []
        significant = [lead.value for lead, p in zip(leads, adjusted, strict=True) if p < ALPHA]
        rank = 1 + sum(lead.value < -_TIE for lead in leads)
        best = 1 + sum(lead < 0 for lead in significant)
        worst = len(predictions) - sum(lead > 0 for lead in significant)
        found[name] = rank, (best, worst)
    return found


def _near_identical(first: AuditResult, second: AuditResult, tables: list[Predictions]) -> bool:
    """Two good decoders agree on real data by being right, so they must agree on the probes as well."""
    if first.zip_sha256 and _identity(first) == _identity(second):
        return True
    contracts = [audit.check("contract") for audit in (first, second)]
    probes = [
        np.array(check.evidence["answers"]) for check in contracts if check and "answers" in check.evidence
    ]
    if len(probes) < 2 or first.settings["task"] != second.settings["task"]:
        return False
    if len(tables) < 2:
        return _kappa(*probes) >= _ALIKE
    on_data = [_renumbered(table.predicted, table) for table in tables]
    on_probes = [_renumbered(answers, table) for answers, table in zip(probes, tables, strict=True)]
    return _kappa(*on_data) >= _ALIKE and bool(np.mean(on_probes[0] == on_probes[1]) >= _ALIKE_ON_PROBES)


def _identity(audit: AuditResult) -> tuple[str | None, str]:
    """One Python file may hold several models."""
    return audit.zip_sha256, audit.settings.get("object", "")


def _kappa(first: np.ndarray, second: np.ndarray) -> float:
    labels, counts = np.unique(first, return_counts=True)
    if len(first) - counts.max() < _FEWEST_ODD_ANSWERS:
        return 0.0
    in_second = np.array([np.sum(second == label) for label in labels])
    in_both = np.array([np.sum(second[first == label] == label) for label in labels])
    return cohens_kappa(in_both, counts, in_second)
