"""The forest plot: estimates with their intervals, a row each, against a line of reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bench.report.page import WIDE
from bench.report.render.svg import BLUE, GREY, INK, MUTED, ORANGE, Canvas, Scale, label_width, value_axis
from bench.report.wording import number

# All lengths are in pixels.
_TOP = 22  # above the rows, for the name of the reference
_BELOW = 44  # under the rows, for the axis
_MARGIN = 16
_ROW_HEIGHT = 34
_STACKED_ROW_HEIGHT = 46  # on a phone, where a name goes above its row
_MOST_LABEL_WIDTH = 300
_FIGURES_WIDTH = 190  # at the right, for the estimate and its interval
_INTERVAL_WIDTH = 126
_JITTER = 20  # the height over which subjects' points are spread
_GOLDEN_RATIO = 0.618  # steps of it spread any number of points evenly
_GROUPED_ROW_HEIGHT = 24
_HEADING_HEIGHT = 26  # above each group of rows
_CROWDED = 40  # from this many subjects on, their points are smaller


@dataclass(frozen=True)
class ForestRow:
    name: str
    value: float
    interval: tuple[float, float] | None = None
    points: Mapping[str, float] = field(default_factory=dict)  # by subject
    significant: bool = True  # drawn in colour; grey if it is not shown to differ from the reference
    claimed: float | None = None
    colour: str = BLUE

    def values(self) -> list[float]:
        """All that the axis must hold."""
        values = [self.value, *self.points.values()]
        if self.interval is not None:
            values += self.interval
        if self.claimed is not None:
            values.append(self.claimed)
        return values


def forest(
    rows: Sequence[ForestRow], reference: tuple[str, float], axis: str, width: int, signed: bool = False
) -> str:
    """SVG text. `reference` is the name and the place of a dashed line."""
    reference_name, reference_value = reference
    values = [reference_value, *(value for row in rows for value in row.values())]
    stacked = width < WIDE
    if stacked:
        row_height = _STACKED_ROW_HEIGHT
        scale = Scale.over(values, _MARGIN, width - _MARGIN, spacing=45)
    else:
        row_height = _ROW_HEIGHT
        left = label_width([row.name for row in rows], _MOST_LABEL_WIDTH) + 6
        scale = Scale.over(values, left, width - _FIGURES_WIDTH)
    bottom = _TOP + row_height * len(rows)
    canvas = Canvas(width, bottom + _BELOW, axis)
    value_axis(canvas, scale, _TOP, bottom, axis)
    _draw_reference(canvas, reference_name, scale(reference_value), bottom)

    for count, row in enumerate(rows, 1):
        y = _TOP + row_height * count - _ROW_HEIGHT // 2
        if stacked:
            _label_above(canvas, row, y, signed)
        else:
            _label_beside(canvas, row, scale.start, y, signed)
        _draw_estimate(canvas, row, scale, y)
    return canvas.svg()


@dataclass(frozen=True)
class ForestGroup:
    name: str
    rows: Sequence[ForestRow]
    reference: float  # the place of its dashed line


def grouped_forest(groups: Sequence[ForestGroup], axis: str, width: int) -> str:
    """SVG text of several forests on one axis. Its rows are close, so that it fits a journal's column."""
    rows = [row for group in groups for row in group.rows]
    values = [group.reference for group in groups] + [value for row in rows for value in row.values()]
    left = label_width([row.name for row in rows], width / 3) + 6
    wide = width >= WIDE
    scale = Scale.over(values, left, width - (_FIGURES_WIDTH if wide else _MARGIN), spacing=45)
    bottom = _HEADING_HEIGHT * len(groups) + _GROUPED_ROW_HEIGHT * len(rows)
    canvas = Canvas(width, bottom + _BELOW, axis)
    value_axis(canvas, scale, 0, bottom, axis)

    y = 0
    for group in groups:
        canvas.add("rect", x=0, y=y, width=width, height=_HEADING_HEIGHT, fill="white")  # parts the grid
        canvas.text(0, y + _HEADING_HEIGHT * 0.6, group.name, "start", width, font_weight=600)
        y += _HEADING_HEIGHT
        x = scale(group.reference)
        canvas.line(x, y, x, y + _GROUPED_ROW_HEIGHT * len(group.rows), INK, stroke_dasharray="4 3")
        for row in group.rows:
            middle = y + _GROUPED_ROW_HEIGHT / 2
            if wide:
                _label_beside(canvas, row, left, middle, signed=False)
            else:
                canvas.text(0, middle, row.name, "start", left - _MARGIN)
            _draw_estimate(canvas, row, scale, middle)
            y += _GROUPED_ROW_HEIGHT
    return canvas.svg()


def _number(value: float, signed: bool) -> str:
    return number(value, signed).replace("-", "−")


def _draw_reference(canvas: Canvas, name: str, x: float, bottom: float) -> None:
    canvas.line(x, _TOP - 4, x, bottom, INK, stroke_dasharray="4 3")
    half_name = 44  # keeps the name on the canvas
    canvas.text(min(max(x, half_name), canvas.width - half_name), 8, name, "middle")


def _label_above(canvas: Canvas, row: ForestRow, y: float, signed: bool) -> None:
    halo = {"stroke": "white", "stroke_width": 4, "paint_order": "stroke"}  # hides the grid behind it
    above = y - 19
    canvas.text(0, above, row.name, "start", canvas.width - 64, **halo)
    canvas.text(canvas.width, above, _number(row.value, signed), "end", None, font_weight=600, **halo)


def _label_beside(canvas: Canvas, row: ForestRow, left: float, y: float, signed: bool) -> None:
    canvas.text(left - 14, y, row.name, "end", room=left - _MARGIN)
    canvas.text(canvas.width - _INTERVAL_WIDTH, y, _number(row.value, signed), "end", font_weight=600)
    if row.interval is not None:
        interval = " to ".join(_number(end, signed) for end in row.interval)
        canvas.text(canvas.width - 2, y, interval, "end", fill=MUTED)


def _draw_estimate(canvas: Canvas, row: ForestRow, scale: Scale, y: float) -> None:
    colour = row.colour if row.significant else GREY
    radius = 2.6 if len(row.points) < _CROWDED else 1.8
    for index, (subject, value) in enumerate(row.points.items()):
        share = (0.3 + index * _GOLDEN_RATIO) % 1
        height = y + _JITTER * (share - 0.5)
        canvas.add(
            "circle",
            f"{subject}: {value:.3f}",
            cx=scale(value),
            cy=height,
            r=radius,
            fill=colour,
            opacity=0.3,
        )
    if row.interval is not None:
        low, high = row.interval
        canvas.line(scale(low), y, scale(high), y, colour, stroke_width=3, stroke_linecap="round")
    canvas.add("circle", cx=scale(row.value), cy=y, r=5.5, fill=colour, stroke="white", stroke_width=1.5)
    if row.claimed is not None:
        x = round(scale(row.claimed), 1)
        diamond = f"{x},{y - 6} {x + 6},{y} {x},{y + 6} {x - 6},{y}"
        hover = f"claimed: {row.claimed:.3f}"
        canvas.add("polygon", hover, points=diamond, fill="white", stroke=ORANGE, stroke_width=2)
