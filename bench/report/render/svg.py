"""Just enough SVG for the reports. Importing matplotlib would take longer than a repeated run does."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from bench.core.text import printable

INK, MUTED, GRID = "#1c2430", "#5d6877", "#e3e7ed"
BLUE, ORANGE, GREY = "#1f63b5", "#c8560c", "#8791a0"
# After Okabe and Ito: told apart with any common form of colour blindness.
PALETTE = (BLUE, "#e08a00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b4fa3", "#555555")
CHARACTER = 7.2  # pixels that a character of the default size takes, generously


def _attributes(values: dict[str, object]) -> str:
    return "".join(
        f' {name.replace("_", "-")}="{round(value, 2) if isinstance(value, float) else escape(str(value))}"'
        for name, value in values.items()
    )


def shortened(text: str, pixels: float) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    most = max(int(pixels / CHARACTER), 3)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


class Canvas:
    """Every text and attribute is escaped on its way in."""

    def __init__(self, width: float, height: float, description: str) -> None:
        self.width, self.height, self.description = width, height, description
        self._parts: list[str] = []

    def add(self, tag: str, hover: str = "", content: str = "", **attributes: object) -> None:
        inner = escape(printable(content)) + (f"<title>{escape(printable(hover))}</title>" if hover else "")
        self._parts.append(f"<{tag}{_attributes(attributes)}" + (f">{inner}</{tag}>" if inner else "/>"))

    def text(
        self, x: float, y: float, text: str, anchor: str = "start", room: float = 9999, **style: object
    ) -> None:
        """`y` is the middle of the line. Text wider than `room` is shortened, and whole on hover."""
        size = float(str(style.get("font_size", 12))) * (1.16 if "font_weight" in style else 1)
        shown = shortened(text, room * 12 / size)
        self.add("text", text if shown != text else "", shown, x=x, y=y + 4, text_anchor=anchor, **style)

    def line(self, x1: float, y1: float, x2: float, y2: float, stroke: str = GRID, **style: object) -> None:
        self.add("line", "", "", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **style)

    def path(self, points: Iterable[tuple[float, float]], stroke: str, **style: object) -> None:
        joined = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add("polyline", "", "", points=joined, fill="none", stroke=stroke, **style)

    def svg(self) -> str:
        size = {"width": self.width, "height": self.height}
        style = {"font_family": "system-ui, Helvetica, Arial, sans-serif", "font_size": 12, "fill": INK}
        frame = {"viewBox": f"0 0 {self.width} {self.height}", "aria_label": printable(self.description)}
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img"{_attributes({**size, **frame, **style})}>'
            f"{''.join(self._parts)}</svg>"
        )


@dataclass(frozen=True)
class Scale:
    """Values to pixels, between round ends."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def over(cls, values: Iterable[float], start: float, end: float, spacing: float = 60) -> "Scale":
        """`spacing` is the least number of pixels between ticks, roughly."""
        values = list(values)
        low, high = min(values), max(values)
        if high - low < 1e-12:
            low, high = low - 0.05 * (low != 0), high + 0.05
        least = (high - low) / max(abs(end - start) // spacing, 2)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * 0.999)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls([number * step for number in range(first, last + 1)], start, end)

    def __call__(self, value: float) -> float:
        return self.start + (self.end - self.start) * (value - self.ticks[0]) / (
            self.ticks[-1] - self.ticks[0]
        )


def tick_text(value: float) -> str:
    return f"{value:.4g}".replace("-", "−")
