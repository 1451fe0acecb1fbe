"""A table as CSV, Markdown and LaTeX. In each, users' text stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bench.core.text import printable
from bench.results.spreadsheet import csv_text

_MARKDOWN = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, [ and * would be read as arguments of the line break
    "*": "{*}",
}


@dataclass(frozen=True)
class ReportTable:
    name: str  # of its files
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # these come first and are set left; the rest are figures
    caption: str = ""  # also exported, so it says whatever must travel with the figures
    folded: str = ""  # if set, the page shows only this line until it is clicked
    kind: str = field(default="table", init=False)


def as_csv(table: ReportTable, simulated: bool = False) -> str:
    """A CSV file has no caption, so a last column says when the data are simulated."""
    mark = ["simulated"] * simulated
    return csv_text([[*table.header, *["data"] * simulated], *([*row, *mark] for row in table.rows)])


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(lambda match: f"\\{match[0]}", printable(text))
    return "".join(_ENTITIES.get(character, character) for character in escaped)


def as_markdown(table: ReportTable) -> str:
    rule = ["---" if column < table.text_columns else "---:" for column in range(len(table.header))]
    header, *rows = ([markdown_text(cell) for cell in row] for row in (table.header, *table.rows))
    lines = [f"| {' | '.join(row)} |\n" for row in (header, rule, *rows)]
    return "".join(lines) + (f"\n{markdown_text(table.caption)}\n" if table.caption else "")


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(text))


def as_latex(table: ReportTable) -> str:
    """Needs the booktabs package."""
    header, *rows = (" & ".join(map(_latex_text, row)) + r" \\" for row in (table.header, *table.rows))
    columns = ("l" * table.text_columns).ljust(len(table.header), "r")[: len(table.header)]
    caption = [rf"\caption{{{_latex_text(table.caption)}}}"] if table.caption else []
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([r"\begin{table}", r"\centering", *caption, *body, r"\end{tabular}", r"\end{table}", ""])
