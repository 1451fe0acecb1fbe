"""Answers over time: a lane for each class, with its probability, shaded where it was the answer."""

import numpy as np

from bench.report.render.svg import GRID, MUTED, PALETTE, Canvas, Scale, label_width, value_axis

_LANE = 44  # pixels
_LANE_GAP = 8
_PIXELS_PER_BAR = 2  # at least; closer answers share a bar


def timeline(
    title: str, classes: list[str], onset: np.ndarray, chosen: np.ndarray, probability: np.ndarray, width: int
) -> str:
    """`chosen` is (N, classes): whether each class was the answer."""
    top = 26
    left = label_width(classes, most=width * 0.25)
    bottom = top + len(classes) * (_LANE + _LANE_GAP)
    spacing = float(np.median(np.diff(onset))) if len(onset) > 1 else 1.0
    scale = Scale.over([float(onset.min()), float(onset.max()) + spacing], left, width - 24, spacing=70)
    canvas = Canvas(width, bottom + 44, title)
    canvas.text(left, 10, title, room=width - left, font_weight=600)
    value_axis(canvas, scale, top, bottom - _LANE_GAP, "Onset of the window (s)")

    columns = np.array([scale(float(time)) // _PIXELS_PER_BAR for time in onset])
    places, bar_of_answer, counts = np.unique(columns, return_inverse=True, return_counts=True)
    bar_width = max(0.85 * (scale(spacing) - scale(0)), _PIXELS_PER_BAR)
    for lane, name in enumerate(classes):
        floor = float(top + lane * (_LANE + _LANE_GAP) + _LANE)
        canvas.text(left - 8, floor - _LANE / 2, name, "end", room=left - 10)
        canvas.line(scale.start, floor, scale.end, floor, MUTED)
        canvas.line(scale.start, floor - _LANE, scale.end, floor - _LANE, GRID)
        heights = _LANE * np.bincount(bar_of_answer, probability[:, lane].clip(0, 1)) / counts
        shares = np.bincount(bar_of_answer, chosen[:, lane]) / counts
        for place, height, share in zip(places.tolist(), heights.tolist(), shares.tolist(), strict=True):
            canvas.add(
                "rect",
                x=place * _PIXELS_PER_BAR,
                y=floor - height,
                width=bar_width,
                height=height,
                fill=PALETTE[lane % len(PALETTE)],
                opacity=0.25 + 0.75 * share,
            )
    return canvas.svg()
