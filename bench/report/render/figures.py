"""The reports' smaller figures, each a function from numbers and names to SVG text. Lengths are pixels."""

import math
from collections.abc import Mapping, Sequence

from bench.report.page import NARROW
from bench.report.render.svg import (
    BLUE,
    CHARACTER_WIDTH,
    GREY,
    INK,
    MUTED,
    ORANGE,
    PALETTE,
    Canvas,
    Scale,
    label_width,
    tick_text,
    turned,
    value_axis,
)

MOST_CLASSES = 60  # of a confusion matrix that is worth drawing

_PANEL = 224  # four to a row
_TITLE_HEIGHT = 24
_SMALL_FONT = 10
_BAR_PITCH = 22
_HEATMAP_PITCH = 13
_LEGEND_PITCH = 18
_LEGEND_COLUMNS = 3
# A confusion matrix shows counts in squares of this side. With more classes, it shows colour alone.
_COUNTED_SIDE = 26
_MOST_COUNTED_CLASSES = 12
_COLOURED_SIDE = 9.2  # two matrices of 40 classes fit side by side


def bars(values: Mapping[str, float], axis: str, width: int) -> str:
    """Horizontal bars from zero, orange where negative."""
    left = label_width(list(values), most=width * 0.42)
    scale = Scale.over([0, *values.values()], left, width - 56, spacing=70)
    bottom = 4 + _BAR_PITCH * len(values)
    canvas = Canvas(width, bottom + 44, axis)
    value_axis(canvas, scale, 0, bottom, axis)
    for index, (name, value) in enumerate(values.items()):
        y = 13 + _BAR_PITCH * index
        start, end = sorted([scale(0), scale(value)])
        rounded = f"{value:.3g}" if abs(value) >= 1 else f"{value:z.3f}"
        canvas.text(left - 8, y, name, "end", room=left - 10)
        canvas.add("rect", x=start, y=y - 7, width=end - start, height=14, fill=ORANGE if value < 0 else BLUE)
        canvas.text(end + 5, y, tick_text(float(rounded)), fill=MUTED)
    return canvas.svg()


def _panel(title: str, width: float, height: float, footer: str) -> Canvas:
    footer_height = 14 if footer else 0
    canvas = Canvas(width, height + footer_height, title)
    canvas.text(width / 2, 10, title, "middle", room=width - 16, font_weight=600)
    if footer:
        canvas.text(width / 2, height + 4, footer, "middle", fill=MUTED, font_size=_SMALL_FONT)
    return canvas


def confusion(title: str, counts: Sequence[Sequence[int]], classes: Sequence[str], footer: str = "") -> str:
    """Rows are true classes; colour is the share of the row."""
    names_width = label_width(classes, most=70)
    left = names_width + 12
    side = _COLOURED_SIDE
    if len(classes) <= _MOST_COUNTED_CLASSES:
        side = max((_PANEL - left - 8) / len(classes), _COUNTED_SIDE)
    grid = side * len(classes)
    bottom = _TITLE_HEIGHT + grid
    names_fit_across = side >= 44 or max(map(len, classes)) * CHARACTER_WIDTH <= side
    names_bottom = bottom + (20 if names_fit_across else names_width)
    canvas = _panel(title, round(left + grid + 8), round(names_bottom + 20), footer)

    room = names_width - 7
    for index, name in enumerate(classes):
        middle = side * (index + 0.5)
        x, y = left + middle, _TITLE_HEIGHT + middle
        canvas.text(left - 5, y, name, "end", room, font_size=_SMALL_FONT)
        if names_fit_across:
            canvas.text(x, bottom + 10, name, "middle", side + 2, font_size=_SMALL_FONT)
        else:
            canvas.text(
                x, bottom + 5, name, "end", room, font_size=_SMALL_FONT, transform=turned(x, bottom + 5)
            )
        _confusion_row(canvas, name, dict(zip(classes, counts[index], strict=True)), left, y, side)
    canvas.add(
        "rect",
        x=left,
        y=_TITLE_HEIGHT,
        width=grid,
        height=grid,
        fill=BLUE,
        fill_opacity=0.04,
        pointer_events="none",
    )
    canvas.text(left + grid / 2, names_bottom + 8, "predicted", "middle", fill=MUTED)
    middle = _TITLE_HEIGHT + grid / 2
    canvas.text(7, middle, "true", "middle", fill=MUTED, transform=turned(7, middle))
    return canvas.svg()


def _confusion_row(
    canvas: Canvas, label: str, counts: Mapping[str, int], left: float, y: float, side: float
) -> None:
    total = max(sum(counts.values()), 1)
    for column, (predicted, count) in enumerate(counts.items()):
        share = count / total
        x = left + side * column
        if count:
            hover = f"{label} as {predicted}: {count} windows, {share:.0%}"
            square = {"x": x + 0.5, "y": y - side / 2 + 0.5, "width": side - 1, "height": side - 1}
            canvas.add("rect", hover, "", fill=BLUE, fill_opacity=share, **square)
        if side >= _COUNTED_SIDE:
            ink = "white" if share > 0.7 else INK
            canvas.text(x + side / 2, y, str(count), "middle", fill=ink, font_size=12 if side > 36 else 9)


def _axes(
    title: str, xs: Sequence[float], ys: Sequence[float], names: tuple[str, str], footer: str
) -> tuple[Canvas, Scale, Scale]:
    """A panel with a grid that holds these values, and its scales across and up."""
    top, bottom = 28, 170
    canvas = _panel(title, _PANEL, bottom + 44, footer)
    x = Scale.over(xs, 48, _PANEL - 14, spacing=32)
    y = Scale.over(ys, bottom, top, spacing=28)
    for tick in y.ticks:
        canvas.line(x.start, y(tick), x.end, y(tick))
        canvas.text(x.start - 5, y(tick), tick_text(tick), "end", fill=MUTED)
    for tick in x.ticks:
        canvas.text(x(tick), bottom + 12, tick_text(tick), "middle", fill=MUTED)
    x_name, y_name = names
    middle = (top + bottom) / 2
    canvas.text((x.start + x.end) / 2, bottom + 31, x_name, "middle", fill=MUTED)
    canvas.text(7, middle, y_name, "middle", fill=MUTED, transform=turned(7, middle))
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
    curves = [curve for fold in folds for curve in fold.values()]
    losses = [loss for curve in curves for loss in curve]
    last_epoch = max(5, *map(len, curves))  # a shorter axis would have ticks at parts of an epoch
    canvas, x, y = _axes(title, (0, last_epoch), (0, *losses), ("epoch", "loss"), footer)
    opacity = max(0.15, len(folds) ** -0.4)  # fainter with more folds, so that their spread shows
    for side, colour in (("train", BLUE), ("validation", ORANGE)):
        for fold in folds:
            points = [(x(epoch), y(loss)) for epoch, loss in enumerate(fold.get(side, ()), 1)]
            if len(points) == 1:
                across, up = points[0]
                canvas.add("circle", cx=across, cy=up, r=2.5, fill=colour, opacity=opacity)
            elif points:
                canvas.path(points, colour, stroke_width=1.3, stroke_linecap="round", opacity=opacity)
    return canvas.svg()


def scatter(title: str, points: Sequence[Sequence[float]], groups: Sequence[str], footer: str = "") -> str:
    """Points without axes, as t-SNE's mean nothing, coloured by group."""
    names = sorted(set(groups))
    legend = names if len(names) <= 2 * len(PALETTE) else []  # beyond that, marks repeat
    legend_rows = math.ceil(len(legend) / _LEGEND_COLUMNS)
    bottom = 312
    canvas = _panel(title, NARROW, bottom + _LEGEND_PITCH * (legend_rows + 1), footer)
    x = Scale.over([point[0] for point in points], 10, NARROW - 10, spacing=4)
    y = Scale.over([point[1] for point in points], bottom, 30, spacing=4)

    def mark(across: float, up: float, name: str, hover: str) -> None:
        lap, place = divmod(names.index(name), len(PALETTE))
        fill = "white" if lap % 2 else PALETTE[place]  # rings, once the colours are used up
        canvas.add("circle", hover, cx=across, cy=up, r=3, fill=fill, stroke=PALETTE[place], opacity=0.75)

    for (across, up), group in zip(points, groups, strict=True):
        mark(x(across), y(up), group, hover=group)
    for index, name in enumerate(legend):
        row, column = divmod(index, _LEGEND_COLUMNS)
        across, up = 12 + 110 * column, bottom + 22 + _LEGEND_PITCH * row
        mark(across, up, name, hover="")
        canvas.text(across + 9, up, name, room=94)
    return canvas.svg()


def heatmap(
    title: str, rows: Mapping[str, Sequence[float]], axis: str, darkest: float, footer: str = ""
) -> str:
    """One row per name and one column per step in time, from white at 0 to blue at `darkest`."""
    left = label_width(list(rows), most=96)
    right = _PANEL - 10
    bottom = _TITLE_HEIGHT + _HEATMAP_PITCH * len(rows)
    canvas = _panel(title, _PANEL, bottom + 24, footer)
    for index, (name, values) in enumerate(rows.items()):
        y = _TITLE_HEIGHT + _HEATMAP_PITCH * index
        step = (right - left) / len(values)
        canvas.text(left - 5, y + 6, name, "end", room=left, font_size=_SMALL_FONT)
        for column, value in enumerate(values):
            share = value / darkest if darkest else 0.0
            x = left + step * column
            canvas.add("rect", x=x, y=y, width=step, height=_HEATMAP_PITCH - 1, fill=BLUE, fill_opacity=share)
    canvas.text((left + right) / 2, bottom + 12, axis, "middle", fill=MUTED)
    return canvas.svg()
