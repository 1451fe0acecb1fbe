"""Any page in the terminal: its verdict, its findings, and the tables that it shows unfolded."""

from collections.abc import Collection
from pathlib import Path

from bench.core.text import printable
from bench.report.page import Card, Page
from bench.report.render.exports import ReportTable
from bench.report.render.run_terminal import console, table

_PREVIEW_ROWS = 8


def print_page(page: Page, folder: Path | None, preview: Collection[str] = ()) -> None:
    """`preview` names folded tables whose first rows are printed too."""
    out = console()
    for sentence in (page.verdict, *page.support):
        out.print(printable(sentence), soft_wrap=True)
    for section in page.sections:
        tables = [
            b for b in section.blocks if isinstance(b, ReportTable) and (not b.folded or b.name in preview)
        ]
        cards = [block for block in section.blocks if isinstance(block, Card) and not block.link]
        if tables or cards:
            out.print(f"\n{printable(section.title)}{' (simulated data)' * page.simulated}", style="bold")
        for each in tables:
            if each is not tables[0]:
                out.print()
            out.print(
                table(each.header, each.rows[: _PREVIEW_ROWS if each.folded else None], each.text_columns)
            )
        for card in cards:
            out.print(printable(f"{card.title or 'Note'}: {card.text}"), soft_wrap=True)
    out.print(f"\nWritten to {folder}", soft_wrap=True)
