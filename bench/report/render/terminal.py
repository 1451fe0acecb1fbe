"""A page in the terminal. Users' and submissions' words are shown as plain text, never as markup."""

import textwrap
from collections.abc import Mapping, Sequence

from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bench.core.text import printable
from bench.report.page import Card, Excerpt, Page, ReportTable, Section
from bench.report.pages import page_of
from bench.report.wording import marked

_STYLES = {"pass": "green", "warn": "yellow", "fail": "bold red", "skip": "dim"}
_LABELS = {"warn": "Warning: ", "fail": "Failed: "}  # of a card without a title; any other is a note
_PIPE_WIDTH = 200  # columns of a table that goes to a file or a pipe
_FACTS_WIDTH = 110  # short facts share a line up to this length


def print_report(result: BaseModel) -> None:
    """Show a result, and say where its files are."""
    _print_page(page_of(result))
    folder = getattr(result, "folder", None)
    if folder is not None:
        print_line("")
        print_line(f"Written to {folder}")


def print_line(text: str, status: str = "", stderr: bool = False) -> None:
    """One unwrapped line, in the colour of a card's `status`."""
    Console(stderr=stderr).print(_plain(text, _STYLES.get(status, "")), soft_wrap=True)


def _print_page(page: Page) -> None:
    console = Console()
    if not console.is_terminal:
        console = Console(width=_PIPE_WIDTH)
    _print_wrapped(console, "", page.verdict, "bold")
    for sentence in page.support:
        _print_wrapped(console, "", sentence)
    console.print()
    _print_wrapped(console, "", f"bench {page.command}: {marked(page.subject, page.simulated)}")
    for line in _fact_lines(page.facts, min(console.width, _FACTS_WIDTH)):
        _print_wrapped(console, "", line)
    for section in page.sections:
        _print_section(console, section)
    if page.closing:
        console.print()
        _print_wrapped(console, "", page.closing, _STYLES.get(page.tone, ""))


def _plain(text: str, style: str = "") -> Text:
    """`text` without the control characters by which it could redraw the terminal."""
    return Text(printable(text), style)


def _print_wrapped(console: Console, label: str | Text, text: str, style: str = "") -> None:
    """Text that hangs beside its label. A file or a pipe gets one line, so that it can be searched."""
    lines = [printable(text)]
    if console.is_terminal:
        room = max(console.width - len(label), console.width // 3)
        lines = textwrap.wrap(lines[0], room, break_on_hyphens=False)
    hanging = f"\n{' ' * len(label)}".join(lines)
    console.print(Text.assemble(label, (hanging, style)), soft_wrap=True)


def _fact_lines(facts: Mapping[str, str], width: int) -> list[str]:
    lines: list[str] = []
    for name, value in facts.items():
        fact = f"{name}: {value}"
        if lines and len(f"{lines[-1]} | {fact}") <= width:
            lines[-1] += f" | {fact}"
        else:
            lines.append(fact)
    return lines


def _print_section(console: Console, section: Section) -> None:
    tables = [block for block in section.blocks if isinstance(block, ReportTable)]
    excerpts = [(table, table.excerpt) for table in tables if table.excerpt]
    cards = [block for block in section.blocks if isinstance(block, Card) and block.status != "link"]
    if not excerpts and not cards:
        return
    console.print()
    console.print(_plain(section.title, "bold"))
    for index, (table, excerpt) in enumerate(excerpts):
        if index > 0:
            console.print()
        _print_table(console, table, excerpt)
    _print_cards(console, cards)


def _print_table(console: Console, table: ReportTable, excerpt: Excerpt) -> None:
    columns = [
        column
        for column, head in enumerate(table.header)
        if excerpt.columns is None or head in excerpt.columns
    ]
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        is_text = column < table.text_columns
        shown.add_column(
            _plain(table.header[column]), justify="left" if is_text else "right", overflow="fold"
        )
    for row in table.rows[: excerpt.rows]:
        shown.add_row(*(_plain(row[column]) for column in columns))
    console.print(shown)
    if excerpt.legend:
        _print_wrapped(console, "", excerpt.legend)


def _print_cards(console: Console, cards: Sequence[Card]) -> None:
    title_width = max((len(card.title) for card in cards), default=0)
    title_width = min(title_width, console.width // 4)
    for card in cards:
        style = _STYLES.get(card.status, "")
        if card.title:
            label = Text.assemble((card.status, style), "  ", printable(card.title).ljust(title_width), "  ")
        else:
            label = Text.assemble((_LABELS.get(card.status, "Note: "), style))
        _print_wrapped(console, label, card.text)
        if card.advice:
            _print_wrapped(console, " " * len(label), f"What to do: {card.advice}")
