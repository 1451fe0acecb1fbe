"""Just enough SVG for the reports. Importing matplotlib would take longer than a repeated run does."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from bench.core.text import printable
from bench.report.page import WIDE

INK, MUTED, GRID = "#1c2430", "#5d6877", "#e3e7ed"
BLUE, ORANGE, GREY = "#1f63b5", "#c8560c", "#8791a0"
# After Okabe and Ito: told apart with any common form of colour blindness.
PALETTE = (BLUE, "#e08a00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b4fa3", "#555555")
FONT_SIZE = 12
CHARACTER_WIDTH = 7.2  # pixels at that size, generously
_BOLD_WIDENING = 1.16
_ROUNDING = 1e-9  # a value this close to a tick, in steps, lies on it


def _attributes(values: Mapping[str, object]) -> str:
    text = ""
    for name, value in values.items():
        shown = round(value, 2) if isinstance(value, float) else escape(str(value))
        text += f' {name.replace("_", "-")}="{shown}"'
    return text


def shortened(text: str, pixels: float) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    most = max(int(pixels / CHARACTER_WIDTH), 3)
    if len(text) <= most:
        return text
    head = most // 2
    tail = most - head - 1
    return f"{text[:head]}…{text[-tail:]}"


def label_width(names: Sequence[str], most: float) -> float:
    """Pixels for a column of these names, with a gap beside it."""
    return min(max(map(len, names)) * CHARACTER_WIDTH + 14, most)


class Canvas:
    """Every text and attribute is escaped on its way in."""

    def __init__(self, width: float, height: float, description: str) -> None:
        self.width = width
        self.height = height
        self.description = description
        self._elements: list[str] = []

    def add(self, tag: str, hover: str = "", content: str = "", **attributes: object) -> None:
        inner = escape(printable(content))
        if hover:
            inner += f"<title>{escape(printable(hover))}</title>"
        opening = f"{tag}{_attributes(attributes)}"
        self._elements.append(f"<{opening}>{inner}</{tag}>" if inner else f"<{opening}/>")

    def text(
        self, x: float, y: float, text: str, anchor: str = "start", room: float | None = None, **style: object
    ) -> None:
        """`y` is the middle of the line. Text wider than `room` is shortened, and whole on hover."""
        shown = text
        if room is not None:
            widening = float(str(style.get("font_size", FONT_SIZE))) / FONT_SIZE
            if "font_weight" in style:
                widening *= _BOLD_WIDENING
            shown = shortened(text, room / widening)
        hover = "" if shown == text else text
        baseline = y + FONT_SIZE // 3
        self.add("text", hover, shown, x=x, y=baseline, text_anchor=anchor, **style)

    def line(self, x1: float, y1: float, x2: float, y2: float, stroke: str = GRID, **style: object) -> None:
        self.add("line", "", "", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **style)

    def path(self, points: Iterable[tuple[float, float]], stroke: str, **style: object) -> None:
        joined = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add("polyline", "", "", points=joined, fill="none", stroke=stroke, **style)

    def svg(self) -> str:
        attributes = {
            "xmlns": "http://www.w3.org/2000/svg",
            "role": "img",
            "width": self.width,
            "height": self.height,
            "viewBox": f"0 0 {self.width} {self.height}",
            "aria_label": printable(self.description),
            "font_family": "system-ui, Helvetica, Arial, sans-serif",
            "font_size": FONT_SIZE,
            "fill": INK,
        }
        return f"<svg{_attributes(attributes)}>{''.join(self._elements)}</svg>"


@dataclass(frozen=True)
class Scale:
    """Values to pixels, between round ends."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def over(cls, values: Sequence[float], start: float, end: float, spacing: float = 60) -> "Scale":
        """`spacing` is the least number of pixels between ticks, roughly."""
        low, high = min(values), max(values)
        if high - low < 1e-12:  # a single value needs some room around it
            high += 0.05
            if low != 0:
                low -= 0.05
        most_steps = max(abs(end - start) // spacing, 2)
        step = _round_step((high - low) / most_steps)
        first = math.floor(low / step + _ROUNDING)
        last = math.ceil(high / step - _ROUNDING)
        return cls([count * step for count in range(first, last + 1)], start, end)

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + share * (self.end - self.start)


def _round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20 and so on, at any power of ten, that is all but `least` or more."""
    power = 10.0 ** math.floor(math.log10(least))
    for factor in (1, 2, 5):
        if power * factor >= least * 0.999:
            return power * factor
    return power * 10


def turned(x: float, y: float) -> str:
    """The transform that makes text at this point read upward."""
    return f"rotate(-90 {x:.1f} {y:.1f})"


def tick_text(value: float) -> str:
    return f"{value:.4g}".replace("-", "−")


def value_axis(canvas: Canvas, scale: Scale, top: float, bottom: float, title: str) -> None:
    """Upright grid lines, with their values and the title below."""
    for tick in scale.ticks:
        canvas.line(scale(tick), top, scale(tick), bottom)
        canvas.text(scale(tick), bottom + 12, tick_text(tick), "middle", fill=MUTED)
    middle = canvas.width / 2 if canvas.width < WIDE else (scale.start + scale.end) / 2
    canvas.text(middle, bottom + 31, title, "middle", fill=MUTED)
