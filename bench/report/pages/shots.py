"""The calibration curves of a few-shot run: their figures, table and sentences."""

from collections.abc import Mapping
from functools import partial

from bench.core.text import counted
from bench.protocols.calibration_findings import INFLATED
from bench.report.page import Block, Excerpt, Figure, Gallery, ReportTable, file_name
from bench.report.render.curves import Point, shots_curve
from bench.report.wording import (
    INTERVAL,
    figure_footer,
    interval_text,
    listed,
    number,
    numbers,
    p_text,
    sentences,
    with_interval,
)
from bench.results.run import ModelResult, RunResult
from bench.stats.intervals import ALPHA
from bench.stats.measurement import METRIC_NAMES
from bench.stats.shots import ShotsScore

_IN_TERMINAL = ["Decoder", "Shots", "Score", *INTERVAL, "Gain", "Gain interval", "p (Holm)", "Alone"]
_HEADER = [*_IN_TERMINAL, "Alone interval"]
_LEGEND = (
    "Shots are calibration trials of each class. Gain is over 0 shots, paired by subject. "
    "Alone is the same model trained on those trials only."
)


def blocks(result: RunResult, models: Mapping[str, ModelResult]) -> list[Block]:
    curves = {name: model.shots for name, model in models.items() if model.shots}
    if not curves:
        return []
    rows = [_row(name, shots, point) for name, curve in curves.items() for shots, point in curve.items()]
    caption = sentences(
        f"Score is {METRIC_NAMES[result.metric]}, on the same later windows for every budget.",
        "Intervals are 95%.",
        _LEGEND,
        _inflation(result),
    )
    legend = sentences(_LEGEND, _inflation(result))
    table = ReportTable("shots", _HEADER, rows, caption=caption, excerpt=Excerpt(_IN_TERMINAL, legend=legend))
    return [_gallery(result, curves), table]


def _row(name: str, shots: int, point: ShotsScore) -> list[str]:
    gain = ["", "", ""]
    if point.gain is not None:
        interval = interval_text(point.gain.ci95, signed=True)
        gain = [number(point.gain.difference, signed=True), interval, p_text(point.gain.p_holm)]
    alone = ["", ""]
    if point.alone is not None:
        alone = [number(point.alone.score), interval_text(point.alone.ci95)]
    return [name, str(shots), *numbers(point.score, *point.ci95), *gain, *alone]


def _gallery(result: RunResult, curves: Mapping[str, Mapping[int, ShotsScore]]) -> Gallery:
    every_point = [point for curve in curves.values() for point in curve.values()]
    span = [end for point in every_point for end in point.ci95]
    span += [end for point in every_point if point.alone for end in point.alone.ci95]
    figures = []
    for place, (name, curve) in enumerate(curves.items(), 1):
        title = f"{name} (inflated)" if _inflation(result) else name
        calibrated = {}
        alone = {}
        for shots, point in curve.items():
            calibrated[shots] = Point(point.score, point.ci95)
            if point.alone is not None:
                alone[shots] = Point(point.alone.score, point.alone.ci95)
        draw = partial(
            shots_curve,
            title,
            calibrated,
            alone,
            result.models[name].chance,
            span,
            METRIC_NAMES[result.metric],
            figure_footer(result.simulated),
        )
        figures.append(Figure(file_name("shots", place, name), draw))
    caption = "Scores with 95% intervals, by the new person's calibration trials. The dashed line is chance."
    return Gallery(figures, sentences(caption, _inflation(result)))


def _inflation(result: RunResult) -> str:
    if INFLATED not in result.finding_codes:
        return ""
    return "Scores with calibration are inflated, as it shares a recording or block with the test windows."


def verdict_clause(result: RunResult) -> str:
    """What follows the verdict, whose scores are those of the largest budget."""
    if not result.shots:
        return ""
    inflated = ", inflated" if _inflation(result) else ""
    return f" (with {counted(result.shots[-1], 'shot')}{inflated})"


def gain_sentence(name: str, model: ModelResult) -> str:
    """What calibration brings this model, and from which budget on a test shows it."""
    gains = {shots: point.gain for shots, point in model.shots.items() if point.gain is not None}
    if not gains:
        return ""
    largest = max(gains)
    change = with_interval(gains[largest].difference, gains[largest].ci95, signed=True)
    helping = [shots for shots, gain in gains.items() if gain.difference > 0 and gain.p_holm < ALPHA]
    shown = f"The fewest shown to help are {helping[0]}." if helping else "No budget is shown to help."
    return (
        f"Without calibration {name} scores {number(model.shots[0].score)}, and with "
        f"{counted(largest, 'trial')} of each class that changes by {change}. {shown}"
    )


def shots_methods(result: RunResult) -> str:
    if not result.shots or not result.folds:
        return ""
    budgets = listed([str(shots) for shots in result.shots], most=len(result.shots))
    return sentences(
        f"Each model was then given the test subject's first k trials of each class (k = {budgets}), and "
        "every k was tested on the same later windows. Networks were fine-tuned on those trials, adaptive "
        "added classifiers of its own for them, and other models were refitted with them weighted by the "
        "square root of the ratio of the other subjects' windows to theirs. Each model was also trained on "
        "those trials alone. Gains over k = 0 were paired by subject, with Holm's correction over budgets; "
        f"all other figures are for k = {result.shots[-1]}.",
        _inflation(result),
    )
