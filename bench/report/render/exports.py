"""A table as CSV, Markdown and LaTeX. In each, users' text stays text."""

import re
from collections.abc import Iterable

from bench.core.text import printable
from bench.report.page import ReportTable
from bench.results.spreadsheet import csv_text

_MARKDOWN = re.compile(
    r"""
    [\\`*\[\]|~$\#!]                   # always special
    | (?<![^\W_])_ | _(?![^\W_])       # an underscore at the edge of a word marks emphasis
    | :(?=//) | (?<=www)\. | @         # these would make a link
    """,
    re.VERBOSE,
)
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


def as_csv(table: ReportTable, simulated: bool = False) -> str:
    """A CSV file has no caption, so a last column says when the data are simulated."""
    if not simulated:
        return csv_text([table.header, *table.rows])
    rows = [[*row, "simulated"] for row in table.rows]
    return csv_text([[*table.header, "data"], *rows])


def _markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(lambda match: f"\\{match[0]}", printable(text))
    return "".join(_ENTITIES.get(character, character) for character in escaped)


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def as_markdown(table: ReportTable) -> str:
    alignments = ["---" if column < table.text_columns else "---:" for column in range(len(table.header))]
    lines = [_markdown_row(map(_markdown_text, table.header)), _markdown_row(alignments)]
    lines += [_markdown_row(map(_markdown_text, row)) for row in table.rows]
    if table.caption:
        lines += ["", _markdown_text(table.caption)]
    return "\n".join(lines) + "\n"


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(text))


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(map(_latex_text, cells)) + r" \\"


def as_latex(table: ReportTable) -> str:
    """Needs the booktabs package."""
    alignments = "".join("l" if column < table.text_columns else "r" for column in range(len(table.header)))
    lines = [r"\begin{table}", r"\centering"]
    if table.caption:
        lines.append(rf"\caption{{{_latex_text(table.caption)}}}")
    lines += [rf"\begin{{tabular}}{{{alignments}}}", r"\toprule", _latex_row(table.header), r"\midrule"]
    lines += [_latex_row(row) for row in table.rows]
    lines += [r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"
