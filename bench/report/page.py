"""What a report is made of, and how it becomes one offline file with its exports."""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from bench.core.files import write_text
from bench.report.render.exports import ReportTable, as_csv, as_latex, as_markdown
from bench.report.render.figures import NARROW, WIDE

SIMULATED = "simulated data"
EXPORTS = "exports"
_MEDIA = {"csv": "text/csv", "md": "text/markdown", "tex": "text/x-tex", "svg": "image/svg+xml"}

Tone = Literal["pass", "warn", "fail", "neutral"]


@dataclass(frozen=True)
class Figure:
    name: str  # of its file
    svg: str
    narrow: str = ""  # the same figure, laid out for a phone
    caption: str = ""
    alt: str = ""  # if set, it is shown as an image, so that its ids and styles stay its own
    kind: str = field(default="figure", init=False)

    @classmethod
    def responsive(cls, name: str, draw: Callable[[int], str], caption: str = "") -> "Figure":
        return cls(name, draw(WIDE), draw(NARROW), caption)


@dataclass(frozen=True)
class Gallery:
    figures: Sequence[Figure]
    caption: str = ""
    kind: str = field(default="gallery", init=False)


@dataclass(frozen=True)
class Paragraph:
    text: str
    kind: str = field(default="paragraph", init=False)


@dataclass(frozen=True)
class Card:
    """A finding or a check."""

    text: str
    status: str = "warn"  # pass, warn, fail or skip; "link" for a card that only leads to another page
    title: str = ""
    advice: str = ""
    details: Mapping[str, str] = field(default_factory=dict)  # preformatted text, each folded under its key
    link: str = ""  # a relative address, which the title leads to
    kind: str = field(default="card", init=False)


Block = ReportTable | Figure | Gallery | Paragraph | Card


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]  # a section without any is left out


@dataclass(frozen=True)
class Page:
    command: str
    subject: str  # what was run, audited or compared
    verdict: str
    tone: Tone
    support: Sequence[str]  # sentences under the verdict
    facts: Mapping[str, str]
    sections: Sequence[Section]
    simulated: bool = False
    footer: str = ""


def file_name(*parts: object) -> str:
    """Safe on any file system. Users' names can collapse into one, so give a number among the parts."""
    return "-".join(filter(None, (re.sub(r"[^a-z0-9]+", "-", str(p).lower()).strip("-")[:40] for p in parts)))


def listed(names: Sequence[str], most: int = 6) -> str:
    """`a`, `a and b`, `a, b and c`, or `a, b and 9 more`."""
    names = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, (", ".join(names[:-1]), "".join(names[-1:]))))


def axis_title(text: str, simulated: bool) -> str:
    return f"{text} ({SIMULATED})" if simulated else text


def exported(page: Page) -> dict[str, str]:
    """The text of every table and figure, by file name."""
    files: dict[str, str] = {}
    for block in (block for section in page.sections for block in section.blocks):
        if isinstance(block, ReportTable):
            table = (
                replace(block, caption=f"{block.caption} Simulated data.".strip())
                if page.simulated
                else block
            )
            texts = {"csv": as_csv(table, page.simulated), "md": as_markdown(table), "tex": as_latex(table)}
            files |= {f"{table.name}.{suffix}": text for suffix, text in texts.items()}
        elif isinstance(block, Figure | Gallery):
            figures = block.figures if isinstance(block, Gallery) else [block]
            files |= {f"{figure.name}.svg": figure.svg for figure in figures}
    return files


@cache
def _template() -> Any:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "render" / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")


def write_page(page: Page, folder: Path) -> Path:
    """Write report.html, which holds everything, and each table and figure again under exports/."""
    files, target = exported(page), folder / "report.html"

    def address(name: str) -> str:
        media = _MEDIA[name.rpartition(".")[2]]
        return f"data:{media};charset=utf-8;base64,{base64.b64encode(files[name].encode()).decode()}"

    sections = [section for section in page.sections if section.blocks]
    html = _template().render(page=page, sections=sections, address=address)
    if target.is_file():  # an earlier report's exports must not pass for this one's
        for name in re.findall(rb'<a download="([a-z0-9-]+\.[a-z]+)"', target.read_bytes()):
            (folder / EXPORTS / name.decode()).unlink(missing_ok=True)
    for name, text in files.items():
        write_text(folder / EXPORTS / name, text)
    write_text(target, html)
    return target
