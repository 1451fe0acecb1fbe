"""One table for many submissions: verdicts, ranks with paired intervals, and near-identical entries."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from bench.audits.result import AuditResult
from bench.audits.submission.official import cell_scores, over_subjects
from bench.stats.cells import count_cells, counting_error
from bench.stats.paired import holm
from bench.stats.predictions import Predictions

_ALIKE = 0.95  # Cohen's kappa between two entries' answers
_FEWEST_ODD_ANSWERS = 8  # entries that nearly always give one class agree without being related


class Standing(BaseModel):
    name: str  # also the folder that holds its audit
    zip_sha256: str | None
    # "live-faults": fails only what goes beyond the rules. Entries that "fail" take no rank.
    verdict: Literal["pass", "live-faults", "fail"]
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

    def rows(self) -> list[list[Any]]:
        """A header and one row per entry, for a spreadsheet."""
        header = (
            "rank rank_low rank_high entry score score_low score_high verdict failed near_identical sha256 "
            "file notes"
        )
        return [list(header.split())] + [
            [
                *(entry.rank, *(entry.rank_ci95 or (None, None))),
                *(entry.name, entry.score, *(entry.ci95 or (None, None))),
                *(entry.verdict, " ".join(entry.failed), " ".join(entry.near_identical), entry.zip_sha256),
                *(entry.file, " ".join(entry.notes)),
            ]
            for entry in self.entries
        ]


def standings(audits: Mapping[str, AuditResult], predictions: Mapping[str, Predictions]) -> Standings:
    """`predictions` holds the entries that were scored, all on the same windows."""
    entries = {name: _entry(name, audit) for name, audit in audits.items()}
    ranked = {name: table for name, table in predictions.items() if entries[name].verdict != "fail"}
    for name, (rank, interval) in ranks(ranked).items():
        entries[name].rank, entries[name].rank_ci95 = rank, interval
    for first, second in combinations(audits, 2):
        answers = [predictions[name].predicted for name in (first, second) if name in predictions]
        if _near_identical(audits[first], audits[second], answers):
            entries[first].near_identical.append(second)
            entries[second].near_identical.append(first)
    any_audit = next(iter(audits.values()))
    return Standings(
        format=1,
        passed=all(audit.passed for audit in audits.values()),
        seed=any_audit.seed,
        data=any_audit.data,
        entries=sorted(entries.values(), key=lambda e: (e.verdict == "fail", -(e.score or 0), e.name)),
    )


def _entry(name: str, audit: AuditResult) -> Standing:
    score = audit.check("score")
    evidence = score.evidence if score else {}
    only_live = bool(audit.failed) and all(check.scope == "live" for check in audit.failed)
    return Standing(
        name=name,
        zip_sha256=audit.zip_sha256,
        verdict="pass" if audit.passed else "live-faults" if only_live else "fail",
        failed=[check.id for check in audit.failed],
        score=evidence.get("score"),
        ci95=evidence.get("ci95"),
        trained_on=evidence.get("training_subjects", []),
        file=audit.name,
        notes=list(_notes(audit, evidence)),
    )


def _notes(audit: AuditResult, evidence: Mapping[str, Any]) -> Iterator[str]:
    if audit.settings.get("out_of_time"):
        yield "Out of time."
    if trained := evidence.get("training_subjects"):
        unseen = f"; {evidence['unseen']['score']:.3f} on the others" if "unseen" in evidence else ""
        yield f"Trained on {len(trained)} of these subjects{unseen}."
    if warned := [check.id for check in audit.checks if check.status == "warn"]:
        yield f"Warnings: {', '.join(warned)}."


def ranks(predictions: Mapping[str, Predictions]) -> dict[str, tuple[int, tuple[int, int]]]:
    """Each entry's rank and its 95% interval.

    An entry ranks below all that beat it and above all that it beats, by paired tests over subjects with
    Holm's correction over its own comparisons.
    """
    if not predictions:
        return {}
    first = next(iter(predictions.values()))
    subject, fallback = cell_scores(first)[1], np.sqrt(2) * counting_error(count_cells(first))
    cells = {name: cell_scores(table)[0] for name, table in predictions.items()}
    found = {}
    for name, own in cells.items():
        gaps = [over_subjects(own - other, subject, fallback) for key, other in cells.items() if key != name]
        adjusted = holm([gap.p_value(0) for gap in gaps]) if gaps else []
        clear = [gap.value for gap, p in zip(gaps, adjusted, strict=True) if p < 0.05]
        interval = 1 + sum(gap < 0 for gap in clear), len(cells) - sum(gap > 0 for gap in clear)
        found[name] = 1 + sum(gap.value < -1e-12 for gap in gaps), interval
    return found


def _near_identical(first: AuditResult, second: AuditResult, answers: list[np.ndarray]) -> bool:
    """Two good decoders agree on real data by being right, so they must agree on the probes as well."""
    if first.zip_sha256 == second.zip_sha256:
        return True
    contracts = [audit.check("contract") for audit in (first, second)]
    probes = [
        np.array(check.evidence["answers"]) for check in contracts if check and "answers" in check.evidence
    ]
    if len(probes) < 2 or first.settings["task"] != second.settings["task"]:
        return False
    if len(answers) == 2:
        return _kappa(*answers) >= _ALIKE and bool(np.mean(probes[0] == probes[1]) >= 0.9)
    return _kappa(*probes) >= _ALIKE


def _kappa(first: np.ndarray, second: np.ndarray) -> float:
    labels, counts = np.unique(first, return_counts=True)
    if len(first) - counts.max() < _FEWEST_ODD_ANSWERS:
        return 0.0
    by_luck = sum(np.mean(first == label) * np.mean(second == label) for label in labels)
    return float((np.mean(first == second) - by_luck) / (1 - by_luck))
