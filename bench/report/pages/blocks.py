"""The cards, tables and figures that several pages share."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from bench.report.page import Card, Figure, ReportTable
from bench.report.render.forest import ForestRow, forest
from bench.report.render.svg import ORANGE
from bench.report.wording import marked, numbers
from bench.results.finding import Finding


def finding_cards(findings: Iterable[Finding]) -> list[Card]:
    """Warnings first."""
    cards = [Card(each.sentence, "warn" if each.severity == "warning" else "note") for each in findings]
    return sorted(cards, key=lambda card: card.status != "warn")


def failure_cards(failed: Mapping[str, str]) -> list[Card]:
    """`failed` holds the cause for each model that raised."""
    return [Card(cause, "fail", name) for name, cause in failed.items()]


def chance_line(chance: float) -> tuple[str, float]:
    """The reference of a forest plot of scores."""
    decimals = 3 if 0 < chance < 0.1 else 2
    return f"chance {chance:.{decimals}f}", chance


def scores_figure(
    rows: Sequence[ForestRow],
    chance: float,
    simulated: bool,
    axis: str = "balanced accuracy",
    over: str = "subjects",
) -> Figure:
    caption = f"Scores with 95% intervals over {over}."
    if any(len(row.points) > 1 for row in rows):
        caption += " Each small point is a subject."
    if not all(row.significant for row in rows):
        caption += " Grey rows are not shown to be above chance."
    if any(row.colour == ORANGE for row in rows):
        caption += " An orange row is a control, which reads an artefact alone."
    draw = partial(forest, rows, chance_line(chance), marked(axis, simulated))
    return Figure.responsive("scores", draw, caption)


def subjects_table(scores: Mapping[str, Mapping[str, float]]) -> ReportTable:
    """`scores` holds each column's score by subject."""
    subjects = dict.fromkeys(subject for column in scores.values() for subject in column)
    rows = [[subject, *numbers(*(column.get(subject) for column in scores.values()))] for subject in subjects]
    return ReportTable(
        "subjects", ["Subject", *scores], rows, caption="Score by subject.", folded="Each subject's score"
    )
