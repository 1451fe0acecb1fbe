"""Exported figures, read back by PDFium."""

from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest

from bench.report.page import NARROW
from bench.report.render.figures import confusion
from bench.report.render.forest import ForestRow, forest
from bench.report.render.pdf import as_pdf, at_print_size
from bench.report.render.svg import BLUE, ORANGE

POINTS_IN_A_COLUMN = 85 / 25.4 * 72


def opened(svg):
    (page,) = pypdfium2.PdfDocument(as_pdf(svg))
    return page


def pixels(page):
    """(height, width, 3), four to each of the SVG's."""
    return page.render(scale=4 * NARROW / POINTS_IN_A_COLUMN, rev_byteorder=True).to_numpy()[:, :, :3]


def colour(text):
    return list(bytes.fromhex(text[1:]))


def one_row(name):
    row = ForestRow(name, 0.8, (0.7, 0.9), {"S1": 0.6}, claimed=0.55)
    return forest([row], ("chance", 0.5), "score − 1 µV", NARROW)


def test_a_forest_fills_a_column_and_has_its_marks_where_the_svg_has_them():
    svg = one_row("mine (a) \\ b")
    assert ElementTree.fromstring(at_print_size(svg)).get("width") == "85.0mm"
    page = opened(svg)
    assert page.get_width() == pytest.approx(POINTS_IN_A_COLUMN, abs=0.01)
    text = page.get_textpage().get_text_range()
    assert "mine (a) \\ b" in text and "1 µV" in text

    image, root = pixels(page), ElementTree.fromstring(svg)
    estimate = root.findall("{*}circle")[-1]
    x, y = (round(4 * float(estimate.get(name))) for name in ("cx", "cy"))
    assert image[y, x].tolist() == pytest.approx(colour(BLUE), abs=2)
    top = root.find("{*}polygon").get("points").split()[0].split(",")
    assert image[round(4 * float(top[1])), round(4 * float(top[0]))].tolist() == pytest.approx(
        colour(ORANGE), abs=2
    )


def test_text_that_is_set_to_the_right_ends_at_its_anchor():
    text = opened(one_row("mine")).get_textpage()
    first, count = text.search("0.800").get_next()
    assert text.get_charbox(first + count - 1, loose=True)[2] == pytest.approx(POINTS_IN_A_COLUMN, abs=0.5)


def test_a_name_in_another_script_is_drawn():
    def ink(name):
        return np.count_nonzero(pixels(opened(one_row(name)))[:, :400] < 100)

    assert ink("μ-ритм $x$") > ink("") + 1000


def test_forty_classes_fit_two_columns():
    classes = [f"{8 + 0.2 * code:.1f}Hz" for code in range(40)]
    page = opened(confusion("trca", (5 * np.eye(40, dtype=int)).tolist(), classes))
    assert page.get_width() < 2 * POINTS_IN_A_COLUMN
    assert page.get_textpage().get_text_range().count("15.8Hz") == 2
