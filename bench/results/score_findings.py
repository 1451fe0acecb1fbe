"""What would mislead a reader of some scores, as far as the predictions alone can show."""

from collections.abc import Mapping

from bench.core.text import abridged
from bench.results.finding import Finding
from bench.stats.cells import by_subject, chance_level
from bench.stats.measurement import measure
from bench.stats.summary import Scores, subjects_below_chance


def score_findings(models: Mapping[str, Scores], refitted: bool) -> list[Finding]:
    """The models share their test windows."""
    if not models:
        return []
    first = next(iter(models.values()))
    return _test_window_findings(first) + _below_chance_findings(models, refitted)


def _test_window_findings(scores: Scores) -> list[Finding]:
    findings = []
    merged = sum(cell.merged for cell in scores.cells)
    if merged:
        sentence = (
            f"Cells that lacked a class were merged within their subject, giving {merged} merged cells."
        )
        findings.append(Finding("merged-cells", "note", sentence))

    lacking = [
        name
        for name, cells in by_subject(scores.cells).items()
        if chance_level(cells) != chance_level(scores.cells)
    ]
    if lacking:
        sentence = f"These subjects lack a class, and count only toward the others: {', '.join(lacking)}."
        findings.append(Finding("missing-class", "note", sentence))

    if len(scores.subjects) == 1:
        sentence = "One test subject says nothing of how people differ, so the interval is 0 to 1."
        findings.append(Finding("one-subject", "warning", sentence))
    return findings


def _below_chance_findings(models: Mapping[str, Scores], refitted: bool) -> list[Finding]:
    findings = []
    low_models: dict[str, list[str]] = {}  # by subject
    for name, scores in models.items():
        if measure(scores.cells).interval(refitted)[1] < chance_level(scores.cells):
            sentence = f"{name} is significantly below chance. Check the labels and the order of the classes."
            findings.append(Finding("below-chance", "warning", sentence))
            continue
        for subject in subjects_below_chance(scores):
            low_models.setdefault(subject, []).append(name)
    if low_models:
        cases = [f"subject {subject} with {abridged(names, 4)}" for subject, names in low_models.items()]
        sentence = (
            f"Significantly below chance: {'; '.join(cases)}. "
            "Their labels may be swapped, or their effect reversed."
        )
        findings.append(Finding("swapped-labels", "warning", sentence))
    return findings
