"""Any page in the terminal: its verdict, its findings, and the tables that it shows unfolded."""

from pathlib import Path

from bench.report.exports import Table, printable
from bench.report.page import Card, Page
from bench.report.run_terminal import console, table


def print_page(page: Page, folder: Path | None) -> None:
    out = console()
    for sentence in (page.verdict, *page.support):
        out.print(printable(sentence), soft_wrap=True)
    for section in page.sections:
        shown: list[Card | Table] = [
            block
            for block in section.blocks
            if (isinstance(block, Card) and not block.link) or (isinstance(block, Table) and not block.folded)
        ]
        if shown:
            out.print(f"\n{printable(section.title)}{' (simulated data)' * page.simulated}", style="bold")
        for block in shown:
            if isinstance(block, Card):
                out.print(printable(f"{block.title or 'Note'}: {block.text}"), soft_wrap=True)
            else:
                header, *rows = ([printable(cell) for cell in row] for row in (block.header, *block.rows))
                out.print(table(header, rows, block.text_columns))
    out.print(f"\nWritten to {folder}", soft_wrap=True)
