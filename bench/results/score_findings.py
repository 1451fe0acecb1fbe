"""What would mislead a reader of some scores, as far as the predictions alone can show."""

from collections.abc import Mapping

from bench.core.text import abridged
from bench.results.finding import Finding
from bench.stats.cells import by_subject, chance_level, sum_over_seeds
from bench.stats.measurement import USUAL_METRIC
from bench.stats.outliers import reversed_subjects
from bench.stats.summary import Scores

_MOST_MODELS_NAMED = 4


def score_findings(models: Mapping[str, Scores], refitted: bool) -> list[Finding]:
    """The models share their test windows."""
    first = next(iter(models.values()))
    return [*_test_window_findings(first), *_below_chance(models, refitted), *_swapped_labels(models)]


def _test_window_findings(scores: Scores) -> list[Finding]:
    findings = []
    merged = sum(cell.merged for cell in scores.cells)
    if merged:
        sentence = (
            f"Cells that lacked a class were merged within their subject, giving {merged} merged cells."
        )
        findings.append(Finding("merged-cells", "note", sentence))

    cells = sum_over_seeds(scores.cells_by_seed)
    subjects = by_subject(cells)
    unscored = [name for name in subjects if name not in scores.subjects]
    if unscored:
        sentence = f"These subjects have one class only, so no score in this metric: {', '.join(unscored)}."
        findings.append(Finding("unscored-subjects", "warning", sentence))

    chance = chance_level(cells)
    lacking = [name for name in scores.subjects if chance_level(subjects[name]) != chance]
    if lacking:
        sentence = f"These subjects lack a class, and count only toward the others: {', '.join(lacking)}."
        findings.append(Finding("missing-class", "note", sentence))

    if scores.blocks:
        sentence = (
            f"There is one test subject, so intervals and tests are over that person's {len(scores.blocks)} "
            f"{scores.ci95_over}. They say nothing of other people, or of other days."
        )
        findings.append(Finding("one-subject", "warning", sentence))
    elif len(scores.subjects) == 1:
        sentence = (
            "One test subject, with too few windows to divide, gives an interval that holds every score."
        )
        findings.append(Finding("one-subject", "warning", sentence))
    return findings


def _below_chance(models: Mapping[str, Scores], refitted: bool) -> list[Finding]:
    """Judged by balanced accuracy, whatever the metric, as only there do all guessers score alike."""
    chance = chance_level(next(iter(models.values())).cells)
    intervals = {name: scores.measured(USUAL_METRIC).interval(refitted) for name, scores in models.items()}
    if any(low > chance for low, _ in intervals.values()):
        advice = "Another decoder is above it, so check the order of this one's classes."
    else:
        advice = "Check the labels and the order of the classes."
    return [
        Finding("below-chance", "warning", f"{name} is significantly below chance. {advice}")
        for name, (_, high) in intervals.items()
        if high < chance
    ]


def _swapped_labels(models: Mapping[str, Scores]) -> list[Finding]:
    found = reversed_subjects({name: scores.cells for name, scores in models.items()})
    if not found:
        return []
    cases = [
        f"subject {subject} with {abridged(names, _MOST_MODELS_NAMED)}" for subject, names in found.items()
    ]
    sentence = (
        f"Significantly below chance: {'; '.join(cases)}. Their labels may be swapped, or their effect "
        "reversed: the other subjects score far higher."
    )
    return [Finding("swapped-labels", "warning", sentence)]
