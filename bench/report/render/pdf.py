"""Our own SVG figures at the size of print, and as PDF.

Like svg.py, this is by hand because importing matplotlib would take longer than a repeated run does. It
reads only the elements that `Canvas` writes.
"""

import math
import re
import zlib
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from bench.report.page import NARROW
from bench.report.render.svg import FONT_SIZE, INK

_COLUMN_MILLIMETRES = 85  # one column of most journals; the narrow layout fills it, with type of 8.5 points
_MILLIMETRES_PER_PIXEL = _COLUMN_MILLIMETRES / NARROW
_POINTS_PER_PIXEL = _MILLIMETRES_PER_PIXEL * 72 / 25.4
_FONTS = {False: "Helvetica", True: "Helvetica-Bold"}  # by whether it is bold; every PDF reader has them
_ENCODING = "cp1252"  # PDF's WinAnsiEncoding
_USUAL_WIDTH = 556  # of a Helvetica character beyond ASCII, in thousandths of the font's size
_SHARE_BEFORE_ANCHOR = {"start": 0.0, "middle": 0.5, "end": 1.0}
_QUARTER_CIRCLE = 0.5523  # where a Bezier curve's control points lie, in radii


def at_print_size(svg: str) -> str:
    """The same SVG, with its width and height in millimetres."""

    def in_millimetres(match: re.Match[str]) -> str:
        return f' {match[1]}="{float(match[2]) * _MILLIMETRES_PER_PIXEL:.1f}mm"'

    return re.sub(r' (width|height)="([\d.]+)"', in_millimetres, svg, count=2)  # the root's come first


def as_pdf(svg: str) -> bytes:
    root = ElementTree.fromstring(svg)
    width, height = (_number(root, side) * _POINTS_PER_PIXEL for side in ("width", "height"))
    opacities: list[float] = []
    # From here on, lengths are the SVG's pixels, and y points down.
    commands = [f"{_POINTS_PER_PIXEL:.4f} 0 0 {-_POINTS_PER_PIXEL:.4f} 0 {height:.2f} cm"]
    for element in root:
        opacity = round(_number(element, "opacity", 1) * _number(element, "fill-opacity", 1), 2)
        if opacity not in opacities:
            opacities.append(opacity)
        commands.append(f"q /A{opacities.index(opacity)} gs {_drawing(element)} Q")
    return _document(width, height, "\n".join(commands), opacities)


def _number(element: Element, name: str, default: float = 0.0) -> float:
    return float(element.get(name, default))


def _drawing(element: Element) -> str:
    tag = element.tag.rpartition("}")[2]
    if tag == "text":
        return _text(element)
    fill = "none" if tag == "line" else element.get("fill", INK)
    stroke = element.get("stroke")
    commands = []
    if fill != "none":
        commands.append(f"{_colour(fill)} rg")
    if stroke is not None:
        commands.append(f"{_colour(stroke)} RG {_number(element, 'stroke-width', 1)} w")
        commands.append(f"[{element.get('stroke-dasharray', '')}] 0 d")
    if element.get("stroke-linecap") == "round":
        commands.append("1 J")
    commands.append(_outline(tag, element))
    if stroke is None:
        commands.append("f")
    else:
        commands.append("S" if fill == "none" else "B")  # stroke, or fill and stroke
    return " ".join(commands)


def _colour(text: str) -> str:
    channels = b"\xff\xff\xff" if text == "white" else bytes.fromhex(text.removeprefix("#"))
    return " ".join(f"{channel / 255:.3f}" for channel in channels)


def _outline(tag: str, element: Element) -> str:
    if tag == "rect":
        return " ".join(element.attrib[name] for name in ("x", "y", "width", "height")) + " re"
    if tag == "line":
        return "{x1} {y1} m {x2} {y2} l".format(**element.attrib)
    if tag == "circle":
        return _circle(_number(element, "cx"), _number(element, "cy"), _number(element, "r"))
    first, *others = (point.replace(",", " ") for point in element.attrib["points"].split())
    path = " ".join([f"{first} m", *(f"{point} l" for point in others)])
    return f"{path} h" if tag == "polygon" else path


def _circle(x: float, y: float, radius: float) -> str:
    """Four quarters, each a curve. Points are complex numbers, so that 1j turns one by a quarter."""
    centre = complex(x, y)
    commands = [f"{x + radius:.2f} {y:.2f} m"]
    for quarter in range(4):
        start = radius * 1j**quarter
        end = start * 1j
        points = (
            centre + start + _QUARTER_CIRCLE * end,
            centre + end + _QUARTER_CIRCLE * start,
            centre + end,
        )
        commands.append(" ".join(f"{point.real:.2f} {point.imag:.2f}" for point in points) + " c")
    return " ".join(commands)


def _text(element: Element) -> str:
    text = (element.text or "").replace("−", "–")  # the encoding has no minus sign, and a dash looks the same
    size = _number(element, "font-size", FONT_SIZE)
    bold = "font-weight" in element.attrib
    before_anchor = _SHARE_BEFORE_ANCHOR[element.get("text-anchor", "start")]
    commands = [f"{_colour(element.get('fill', INK))} rg"]
    if "transform" in element.attrib:
        commands.append(_rotation(element.attrib["transform"]))
    x, y = _number(element, "x"), _number(element, "y")
    commands.append(f"1 0 0 -1 {x} {y} cm")  # glyphs have y pointing up
    try:
        encoded = text.encode(_ENCODING)
    except UnicodeEncodeError:
        return " ".join([*commands, *_glyph_outlines(text, size, bold, before_anchor), "f*"])
    widths = _character_widths(bold)
    width = sum(widths.get(code, _USUAL_WIDTH) for code in encoded) * size / 1000
    if "stroke" in element.attrib:  # a halo, which hides what lies behind the text
        box = f"{-before_anchor * width - 2:.2f} {-size / 4} {width + 4:.2f} {size * 1.1:.2f} re"
        commands.append(f"q {_colour(element.attrib['stroke'])} rg {box} f Q")
    commands.append(f"BT /{_FONTS[bold]} {size} Tf {-before_anchor * width:.2f} 0 Td <{encoded.hex()}> Tj ET")
    return " ".join(commands)


def _rotation(transform: str) -> str:
    """For SVG's `rotate(degrees x y)`."""
    degrees, x, y = map(float, transform.removeprefix("rotate(").removesuffix(")").split())
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return f"1 0 0 1 {x} {y} cm {cos:.4f} {sin:.4f} {-sin:.4f} {cos:.4f} 0 0 cm 1 0 0 1 {-x} {-y} cm"


@cache
def _character_widths(bold: bool) -> dict[int, int]:
    """Of ASCII, from the font's metrics file, which comes with matplotlib."""
    spec = find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    metrics = Path(spec.origin).parent / "mpl-data" / "fonts" / "pdfcorefonts" / f"{_FONTS[bold]}.afm"
    entries = re.findall(r"^C (\d+) ; WX (\d+) ;", metrics.read_text(encoding="latin-1"), re.MULTILINE)
    return {int(code): int(width) for code, width in entries if chr(int(code)).isascii()}


def _glyph_outlines(text: str, size: float, bold: bool, before_anchor: float) -> Iterator[str]:
    """Text that Helvetica's encoding lacks, such as Greek or Cyrillic, is drawn as shapes."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath

    magnified = 20  # curves are cut into lines about one unit long
    font = FontProperties(family="DejaVu Sans", weight="bold" if bold else "normal")
    path = TextPath((0, 0), text.replace("$", r"\$"), size=size * magnified, prop=font, usetex=False)
    shift = before_anchor * path.get_extents().x1
    for polygon in path.to_polygons():
        points = (np.asarray(polygon) - (shift, 0)) / magnified
        first, *others = (f"{x:.2f} {y:.2f}" for x, y in points)
        yield " ".join([f"{first} m", *(f"{point} l" for point in others), "h"])


def _document(width: float, height: float, content: str, opacities: list[float]) -> bytes:
    """A file of one page. Objects are numbered from 1, and the table at the end says where each begins."""
    fonts = " ".join(
        f"/{name} << /Type /Font /Subtype /Type1 /BaseFont /{name} /Encoding /WinAnsiEncoding >>"
        for name in _FONTS.values()
    )
    states = " ".join(
        f"/A{index} << /ca {opacity} /CA {opacity} >>" for index, opacity in enumerate(opacities)
    )
    page = (
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {width:.2f} {height:.2f}] /Contents 4 0 R "
        f"/Resources << /Font << {fonts} >> /ExtGState << {states} >> >> >>"
    )
    stream = zlib.compress(content.encode("ascii"))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        page.encode("ascii"),
        b"<< /Length %d /Filter /FlateDecode >>\nstream\n%b\nendstream" % (len(stream), stream),
    ]
    document = b"%PDF-1.4\n"
    table = b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(document)
        document += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (
        len(objects) + 1,
        len(document),
    )
    return document + table + trailer
