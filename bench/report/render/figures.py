"""The reports' figures, each a function from numbers and names to SVG text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bench.report.render.svg import (
    BLUE,
    CHARACTER,
    GREY,
    INK,
    MUTED,
    ORANGE,
    PALETTE,
    Canvas,
    Scale,
    tick_text,
)

WIDE, NARROW = 920, 340  # pixels: a page's column, and a phone's
PANEL = 224  # four to a row
MOST_CLASSES = 40  # of a confusion matrix that is worth drawing


@dataclass(frozen=True)
class ForestRow:
    """One row of a forest plot."""

    name: str
    value: float
    interval: tuple[float, float] | None = None
    points: Mapping[str, float] = field(default_factory=dict)  # by subject
    clear: bool = True  # drawn in colour; grey if it does not differ from the reference
    claimed: float | None = None


def _label_room(names: Sequence[str], most: float) -> float:
    return min(max(map(len, names)) * CHARACTER + 14, most)


def _value_axis(canvas: Canvas, scale: Scale, top: float, bottom: float, title: str) -> None:
    for tick in scale.ticks:
        canvas.line(scale(tick), top, scale(tick), bottom)
        canvas.text(scale(tick), bottom + 12, tick_text(tick), "middle", fill=MUTED)
    middle = canvas.width / 2 if canvas.width < WIDE else (scale.start + scale.end) / 2
    canvas.text(middle, bottom + 31, title, "middle", fill=MUTED)


def forest(
    rows: Sequence[ForestRow], reference: tuple[str, float], axis: str, width: int, signed: bool = False
) -> str:
    """Estimates with intervals, subjects as points, and the `reference` as a named line."""
    stacked = width < WIDE  # names go above their rows
    pitch, top = (46 if stacked else 34), 22
    left = 16 if stacked else _label_room([row.name for row in rows], 300) + 6
    ends = [v for r in rows for v in (r.value, *(r.interval or ()), *r.points.values(), r.claimed or r.value)]
    scale = Scale.over([*ends, reference[1]], left, width - (16 if stacked else 190), 45 if stacked else 60)
    bottom = top + pitch * len(rows)
    canvas = Canvas(width, bottom + 44, axis)
    _value_axis(canvas, scale, top, bottom, axis)
    x = scale(reference[1])
    canvas.line(x, top - 4, x, bottom, INK, stroke_dasharray="4 3")
    canvas.text(min(max(x, 44), width - 44), 8, reference[0], "middle")
    number = "{:+.3f}" if signed else "{:.3f}"
    for index, row in enumerate(rows):
        y = top + pitch * (index + 1) - 17
        figure = number.format(row.value).replace("-", "−")
        if stacked:
            halo = {"stroke": "white", "stroke_width": 4, "paint_order": "stroke"}
            canvas.text(0, y - 19, row.name, "start", width - 64, **halo)
            canvas.text(width, y - 19, figure, "end", 90, font_weight=600, **halo)
        else:
            canvas.text(left - 14, y, row.name, "end", left - 16)
            canvas.text(width - 126, y, figure, "end", font_weight=600)
            span = " to ".join(map(number.format, row.interval or ())).replace("-", "−")
            canvas.text(width - 2, y, span, "end", fill=MUTED)
        _estimate(canvas, row, scale, y)
    return canvas.svg()


def _estimate(canvas: Canvas, row: ForestRow, scale: Scale, y: float) -> None:
    colour, radius = BLUE if row.clear else GREY, 2.6 if len(row.points) < 40 else 1.8
    for index, (subject, value) in enumerate(row.points.items()):
        offset = 20 * ((index * 0.618 + 0.3) % 1 - 0.5)  # golden-ratio steps spread any number evenly
        hover = f"{subject}: {value:.3f}"
        canvas.add("circle", hover, cx=scale(value), cy=y + offset, r=radius, fill=colour, opacity=0.3)
    if row.interval:
        low, high = map(scale, row.interval)
        canvas.line(low, y, high, y, colour, stroke_width=3, stroke_linecap="round")
    canvas.add("circle", cx=scale(row.value), cy=y, r=5.5, fill=colour, stroke="white", stroke_width=1.5)
    if row.claimed is not None:
        diamond = f"M{scale(row.claimed):.1f},{y - 6} l6,6 -6,6 -6,-6z"
        canvas.add(
            "path", f"claimed: {row.claimed:.3f}", d=diamond, fill="white", stroke=ORANGE, stroke_width=2
        )


def bars(values: Mapping[str, float], axis: str, width: int) -> str:
    """Horizontal bars from zero, orange where negative."""
    left, pitch = _label_room(list(values), width * 0.42), 22
    scale = Scale.over([0, *values.values()], left, width - 56, 70)
    bottom = 4 + pitch * len(values)
    canvas = Canvas(width, bottom + 44, axis)
    _value_axis(canvas, scale, 0, bottom, axis)
    for index, (name, value) in enumerate(values.items()):
        y, (start, end) = 13 + pitch * index, sorted((scale(0), scale(value)))
        canvas.text(left - 8, y, name, "end", left - 10)
        canvas.add("rect", x=start, y=y - 7, width=end - start, height=14, fill=ORANGE if value < 0 else BLUE)
        canvas.text(
            end + 5, y, tick_text(float(f"{value:.3g}" if abs(value) >= 1 else f"{value:z.3f}")), fill=MUTED
        )
    return canvas.svg()


def _panel(title: str, width: float, height: float, footer: str) -> Canvas:
    canvas = Canvas(width, height + 14 * bool(footer), title)
    canvas.text(width / 2, 10, title, "middle", width - 16, font_weight=600)
    if footer:
        canvas.text(width / 2, height + 4, footer, "middle", fill=MUTED, font_size=10)
    return canvas


def confusion(title: str, counts: Sequence[Sequence[int]], classes: Sequence[str], footer: str = "") -> str:
    """Rows are true classes; colour is the share of the row."""
    left = _label_room(classes, 70) + 12
    side = max((PANEL - left - 8) / len(classes), 26)
    grid = side * len(classes)
    upright = max(map(len, classes)) * CHARACTER <= side or side >= 44
    foot = 24 + grid + (20 if upright else left - 14)
    canvas = _panel(title, round(left + grid + 8), round(foot + 20), footer)
    for row, (name, line) in enumerate(zip(classes, counts, strict=True)):
        x, y = left + side * (row + 0.5), 24 + side * (row + 0.5)
        canvas.text(left - 5, y, name, "end", left - 19, font_size=10)
        if upright:
            canvas.text(x, grid + 34, name, "middle", side + 2, font_size=10)
        else:
            turn = f"rotate(-90 {x:.1f} {grid + 29:.1f})"
            canvas.text(x, grid + 29, name, "end", left - 19, font_size=10, transform=turn)
        for column, count in enumerate(line):
            share, x = count / max(sum(line), 1), left + side * column
            box = {"x": x + 1, "y": y - side / 2 + 1, "width": side - 2, "height": side - 2}
            hover = f"{name} as {classes[column]}: {count} windows, {share:.0%}"
            canvas.add("rect", hover, "", fill=BLUE, fill_opacity=0.04 + 0.96 * share, **box)
            ink = "white" if share > 0.7 else INK
            canvas.text(x + side / 2, y, str(count), "middle", fill=ink, font_size=12 if side > 36 else 9)
    canvas.text(left + grid / 2, foot + 8, "predicted", "middle", fill=MUTED)
    middle = 24 + grid / 2
    canvas.text(7, middle, "true", "middle", fill=MUTED, transform=f"rotate(-90 7 {middle:.1f})")
    return canvas.svg()


def _axes(
    title: str, xs: Sequence[float], ys: Sequence[float], names: tuple[str, str], footer: str
) -> tuple[Canvas, Scale, Scale]:
    canvas = _panel(title, PANEL, 214, footer)
    x, y = Scale.over(xs, 48, PANEL - 14, 32), Scale.over(ys, 170, 28, 28)
    for tick in y.ticks:
        canvas.line(x.start, y(tick), x.end, y(tick))
        canvas.text(x.start - 5, y(tick), tick_text(tick), "end", fill=MUTED)
    for tick in x.ticks:
        canvas.text(x(tick), 182, tick_text(tick), "middle", fill=MUTED)
    canvas.text((x.start + x.end) / 2, 201, names[0], "middle", fill=MUTED)
    canvas.text(7, 99, names[1], "middle", fill=MUTED, transform="rotate(-90 7 99)")
    return canvas, x, y


def reliability(title: str, confidence: Sequence[float], accuracy: Sequence[float], footer: str = "") -> str:
    canvas, x, y = _axes(title, (0, 1), (0, 1), ("stated confidence", "share correct"), footer)
    canvas.line(x(0), y(0), x(1), y(1), GREY, stroke_dasharray="4 3")
    points = [(x(stated), y(seen)) for stated, seen in zip(confidence, accuracy, strict=True)]
    canvas.path(points, BLUE, stroke_width=1.5)
    for across, up in points:
        canvas.add("circle", cx=across, cy=up, r=3, fill=BLUE)
    return canvas.svg()


def learning_curves(title: str, folds: Sequence[Mapping[str, Sequence[float]]], footer: str = "") -> str:
    """One line per fold for the training loss, and one for the validation loss."""
    losses = [loss for fold in folds for curve in fold.values() for loss in curve]
    epochs = max(len(curve) for fold in folds for curve in fold.values())
    canvas, x, y = _axes(title, (0, max(epochs, 5)), (0, *losses), ("epoch", "loss"), footer)
    opacity = max(0.15, len(folds) ** -0.4)
    for side, colour in (("train", BLUE), ("validation", ORANGE)):
        for curve in (fold[side] for fold in folds if fold.get(side)):
            points = [(x(epoch), y(loss)) for epoch, loss in enumerate(curve, 1)]
            dot = len(points) == 1
            style = {"stroke_width": 5 if dot else 1.3, "stroke_linecap": "round", "opacity": opacity}
            canvas.path(points * (1 + dot), colour, **style)
    return canvas.svg()


def scatter(title: str, points: Sequence[Sequence[float]], groups: Sequence[str], footer: str = "") -> str:
    """Points without axes, as t-SNE's mean nothing, coloured by group."""
    names = sorted(set(groups))
    listed = names if len(names) <= 2 * len(PALETTE) else []
    canvas = _panel(title, NARROW, 330 + 18 * ((len(listed) + 2) // 3), footer)
    x = Scale.over([point[0] for point in points], 10, NARROW - 10, 4)
    y = Scale.over([point[1] for point in points], 312, 30, 4)

    def mark(across: float, up: float, name: str, hover: str) -> None:
        lap, number = divmod(names.index(name), len(PALETTE))
        fill = "white" if lap % 2 else PALETTE[number]  # rings, once the colours are used up
        canvas.add("circle", hover, cx=across, cy=up, r=3, fill=fill, stroke=PALETTE[number], opacity=0.75)

    for (across, up), group in zip(points, groups, strict=True):
        mark(x(across), y(up), group, group)
    for index, name in enumerate(listed):
        across, up = 12 + 110 * (index % 3), 334 + 18 * (index // 3)
        mark(across, up, name, "")
        canvas.text(across + 9, up, name, room=94)
    return canvas.svg()


def heatmap(
    title: str,
    values: Sequence[Sequence[float]],
    names: Sequence[str],
    axis: str,
    top: float,
    footer: str = "",
) -> str:
    """One row per name and one column per step in time, from white at 0 to blue at `top`."""
    left, pitch = _label_room(names, 96), 13
    canvas = _panel(title, PANEL, 48 + pitch * len(names), footer)
    step = (PANEL - left - 10) / len(values[0])
    for row, (name, line) in enumerate(zip(names, values, strict=True)):
        y = 24 + pitch * row
        canvas.text(left - 5, y + 6, name, "end", left, font_size=10)
        for column, value in enumerate(line):
            box = {"x": left + step * column, "y": y, "width": step, "height": pitch - 1}
            canvas.add("rect", "", "", fill=BLUE, fill_opacity=float(value / (top or 1)), **box)
    canvas.text((left + PANEL - 10) / 2, 36 + pitch * len(names), axis, "middle", fill=MUTED)
    return canvas.svg()
