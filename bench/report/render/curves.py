"""A score against the number of calibration trials, as SVG text. Lengths are pixels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bench.report.render.svg import BLUE, GREY, MUTED, ORANGE, Canvas, Scale, tick_text, turned

_WIDTH = 300  # three to a row, and one on a phone
_LEFT, _TOP, _BOTTOM = 52, 48, 228
_CLOSEST_LABELS = 18
_NUDGE = 2.5  # each curve is set this far to its side, so that their intervals do not hide each other


class Point(NamedTuple):
    score: float
    ci95: tuple[float, float]


def shots_curve(
    title: str,
    calibrated: Mapping[int, Point],
    alone: Mapping[int, Point],
    chance: float,
    span: Sequence[float],
    axis: str,
    footer: str = "",
) -> str:
    """Points are by their shots. The upright axis holds `span`, so that several panels can share it."""
    canvas = Canvas(_WIDTH, _BOTTOM + (58 if footer else 44), f"{title}: {axis} by calibration trials")
    canvas.text(_WIDTH / 2, 10, title, "middle", room=_WIDTH - 16, font_weight=600)
    if footer:
        canvas.text(_WIDTH / 2, _BOTTOM + 48, footer, "middle", fill=MUTED, font_size=10)
    x = Scale([0, max(*calibrated, 1)], _LEFT + 12, _WIDTH - 20)
    y = Scale.over([*span, chance], _BOTTOM, _TOP, spacing=26)
    _axes(canvas, x, y, list(calibrated), axis)
    canvas.line(_LEFT, y(chance), _WIDTH - 8, y(chance), GREY, stroke_dasharray="4 3")
    _curve(canvas, x, y, alone, ORANGE, _NUDGE, hollow=True)
    _curve(canvas, x, y, calibrated, BLUE, -_NUDGE if alone else 0, hollow=False)

    _marker(canvas, _LEFT + 4, 30, BLUE, hollow=False)
    canvas.text(_LEFT + 12, 30, "with other subjects", font_size=11)
    if alone:
        _marker(canvas, _LEFT + 146, 30, ORANGE, hollow=True)
        canvas.text(_LEFT + 154, 30, "trials alone", font_size=11)
    return canvas.svg()


def _axes(canvas: Canvas, x: Scale, y: Scale, budgets: Sequence[int], axis: str) -> None:
    for tick in y.ticks:
        canvas.line(_LEFT, y(tick), _WIDTH - 8, y(tick))
        canvas.text(_LEFT - 5, y(tick), tick_text(tick), "end", fill=MUTED)
    last_label = -float(_CLOSEST_LABELS)
    for shots in budgets:
        canvas.line(x(shots), _BOTTOM, x(shots), _BOTTOM + 4, GREY)
        if x(shots) - last_label >= _CLOSEST_LABELS:
            canvas.text(x(shots), _BOTTOM + 14, str(shots), "middle", fill=MUTED)
            last_label = x(shots)
    canvas.text((x.start + x.end) / 2, _BOTTOM + 32, "calibration trials per class", "middle", fill=MUTED)
    middle = (_TOP + _BOTTOM) / 2
    canvas.text(8, middle, axis, "middle", fill=MUTED, transform=turned(8, middle))


def _curve(
    canvas: Canvas, x: Scale, y: Scale, points: Mapping[int, Point], colour: str, nudge: float, hollow: bool
) -> None:
    if len(points) > 1:
        line = [(x(shots) + nudge, y(point.score)) for shots, point in points.items()]
        canvas.path(line, colour, stroke_width=1.6)
    for shots, (score, (low, high)) in points.items():
        across = x(shots) + nudge
        canvas.line(across, y(low), across, y(high), colour, stroke_width=1.2, opacity=0.6)
        _marker(canvas, across, y(score), colour, hollow, f"{shots}: {score:.3f} ({low:.3f} to {high:.3f})")


def _marker(canvas: Canvas, x: float, y: float, colour: str, hollow: bool, hover: str = "") -> None:
    fill = "white" if hollow else colour
    canvas.add("circle", hover, cx=x, cy=y, r=3.2, fill=fill, stroke=colour, stroke_width=1.4)
