"""What a result says, as a page of blocks. `pages/` builds it once; `render/` shows it.

The HTML file shows everything. The terminal shows the verdict, the sentences under it, the facts, every
card, and the tables that have an excerpt. So a warning belongs in a card or under the verdict.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

WIDE = 920  # pixels of a page's column
NARROW = 340  # pixels of a phone's, and of a journal's
MOST_CLASS_COLUMNS = 6  # a table with more classes gives each a row, or leaves them to the HTML
_LONGEST_NAME_PART = 40  # characters, so that a file's name stays within every system's limit

Tone = Literal["pass", "warn", "fail", "neutral"]
# A "link" card only leads to another page, and is the one kind that the terminal leaves out.
CardStatus = Literal["pass", "warn", "fail", "skip", "note", "link"]


@dataclass(frozen=True)
class Excerpt:
    """What the terminal shows of a table. By default, all of it but the caption."""

    columns: Sequence[str] | None = None  # by their heads
    rows: int | None = None  # the first so many
    legend: str = ""  # a line under the table, in place of its caption


@dataclass(frozen=True)
class ReportTable:
    name: str  # of its files
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # these come first and are set left; the rest are figures
    caption: str = ""  # also exported, so it says whatever must travel with the figures
    folded: str = ""  # if set, the HTML shows only this line until it is clicked
    excerpt: Excerpt | None = None
    kind: str = field(default="table", init=False)


@dataclass(frozen=True)
class Figure:
    """It is drawn only when it is shown, so the terminal pays nothing for it."""

    name: str  # of its file
    draw: Callable[[], str]  # gives SVG text
    draw_narrow: Callable[[], str] | None = None  # the same, for a phone and for a journal's column
    caption: str = ""
    # Both are set for a figure that matplotlib draws, which is shown as an image to keep its styles apart.
    alt: str = ""
    draw_pdf: Callable[[], bytes] | None = None
    kind: str = field(default="figure", init=False)

    @classmethod
    def responsive(cls, name: str, draw: Callable[[int], str], caption: str = "") -> "Figure":
        """`draw` takes the width in pixels."""
        return cls(name, partial(draw, WIDE), partial(draw, NARROW), caption)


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
class Passage:
    """Paragraphs that are exported, to be pasted into a paper."""

    name: str  # of its files
    paragraphs: Sequence[str]
    kind: str = field(default="passage", init=False)


@dataclass(frozen=True)
class Card:
    """A finding or a check."""

    text: str
    status: CardStatus = "warn"
    title: str = ""
    advice: str = ""
    details: Mapping[str, str] = field(default_factory=dict)  # preformatted text, each folded under its key
    link: str = ""  # a relative address, which the title leads to
    kind: str = field(default="card", init=False)


Block = ReportTable | Figure | Gallery | Paragraph | Passage | Card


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
    closing: str = ""  # the terminal's last word, where the verdict may have scrolled out of sight


def file_name(*parts: object) -> str:
    """Safe on any file system. Users' names can collapse into one, so give a number among the parts."""
    words = [re.sub(r"[^a-z0-9]+", "-", str(part).lower()).strip("-") for part in parts]
    return "-".join(word[:_LONGEST_NAME_PART] for word in words if word)
