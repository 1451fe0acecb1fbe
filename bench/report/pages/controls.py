"""The artefact controls on the page of a run."""

from bench.report.page import Block, Paragraph, ReportTable
from bench.report.render.forest import ForestRow
from bench.report.render.svg import ORANGE
from bench.report.wording import INTERVAL, listed, numbers
from bench.results.controls import CONTROL_TITLES, SCORES_ALONE, ControlScore
from bench.results.run import RunResult


def rivals(result: RunResult, model: str | None = None) -> dict[str, ControlScore]:
    """The controls that rival this model, or any."""
    if model is None:
        return {code: control for code, control in result.controls.items() if control.rivals}
    return {code: control for code, control in result.controls.items() if model in control.rivals}


def headline_clause(result: RunResult) -> str:
    """What follows the best score in the verdict, as in "muscle alone scores 0.824"."""
    return listed([f"{SCORES_ALONE[code]} {control.score:.3f}" for code, control in rivals(result).items()])


def forest_rows(result: RunResult) -> list[ForestRow]:
    return [
        ForestRow(
            f"{CONTROL_TITLES[code]} alone", control.score, control.ci95, control.subjects, colour=ORANGE
        )
        for code, control in rivals(result).items()
    ]


def blocks(result: RunResult) -> list[Block]:
    """Every control, whether or not it found anything."""
    shown: list[Block] = []
    rows = []
    for code, control in result.controls.items():
        if control.rivals:
            outcome = f"rivals {listed(control.rivals)}"
        elif control.above_chance:
            outcome = "far below the decoders"
        else:
            outcome = "not clearly above chance"
        rows.append([code, control.signal, outcome, *numbers(control.score, *control.ci95)])
    if rows:
        caption = "Small decoders of what should not carry the task, under the same folds."
        shown.append(
            ReportTable("controls", ["Control", "Reads", "Outcome", "Score", *INTERVAL], rows, 3, caption)
        )
    for code, reason in result.skipped_controls.items():
        shown.append(Paragraph(f"No control for {CONTROL_TITLES[code]}. {reason}"))
    return shown
