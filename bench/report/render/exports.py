"""A table as CSV, Markdown and LaTeX, and text as the last two. In each, users' text stays text."""

import re
from collections.abc import Iterable, Sequence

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
    "±": r"$\pm$",
    "−": "$-$",
}
_MINUS = re.compile(r"(?<!\S)-(?=\d)")
# Widths in characters, as they fit LaTeX's class `article`.
_COLUMN_WIDTH = 50  # one column of two
_PAGE_WIDTH = 70
_PAGE_WIDTH_IN_SMALL_TYPE = 100
_WRAPPED_WIDTH = 60  # a column of longer text is wrapped
_GAP = 2  # between two columns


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


def text_as_markdown(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(map(_markdown_text, paragraphs)) + "\n"


def text_as_latex(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(map(_latex_text, paragraphs)) + "\n"


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(text))


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(map(_latex_text, cells)) + r" \\"


def _column_widths(table: ReportTable) -> list[int]:
    return [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]


def _latex_column(width: int, is_text: bool) -> str:
    if width > _WRAPPED_WIDTH:
        return r"p{0.6\linewidth}"
    return "l" if is_text else "r"


def _with_minus_signs(row: Sequence[str], text_columns: int) -> list[str]:
    """LaTeX would print a hyphen before a negative figure."""
    return [*row[:text_columns], *(_MINUS.sub("−", cell) for cell in row[text_columns:])]


def as_latex(table: ReportTable) -> str:
    """Needs the booktabs package. A wide table spans both columns of a page, in smaller type if need be."""
    widths = _column_widths(table)
    alignments = "".join(
        _latex_column(width, place < table.text_columns) for place, width in enumerate(widths)
    )
    width = sum(min(width, _WRAPPED_WIDTH) + _GAP for width in widths)
    environment = "table*" if width > _COLUMN_WIDTH else "table"
    lines = [rf"\begin{{{environment}}}", r"\centering"]
    if table.caption:
        lines.append(rf"\caption{{{_latex_text(table.caption)}}}")
        lines.append(rf"\label{{tab:{table.name}}}")
    if width > _PAGE_WIDTH_IN_SMALL_TYPE:
        lines.append(r"\scriptsize\setlength{\tabcolsep}{3pt}")
    elif width > _PAGE_WIDTH:
        lines.append(r"\footnotesize\setlength{\tabcolsep}{4pt}")
    lines += [rf"\begin{{tabular}}{{{alignments}}}", r"\toprule", _latex_row(table.header), r"\midrule"]
    lines += [_latex_row(_with_minus_signs(row, table.text_columns)) for row in table.rows]
    lines += [r"\bottomrule", r"\end{tabular}", rf"\end{{{environment}}}"]
    return "\n".join(lines) + "\n"
