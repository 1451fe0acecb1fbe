"""The one reader of users' CSV and TSV tables, as people and spreadsheets really save them."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from bench.core.errors import InputError
from bench.data.numerals import NumberError, parse_numbers

_SEPARATORS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 50
_MOST_LINES_IN_A_CELL = 50
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')


@dataclass(frozen=True)
class Table:
    """Cells as text, so that the id `007` stays `007`."""

    path: Path
    columns: dict[str, list[str]]  # by header, in lower case with `_` for spaces and hyphens
    headers: dict[str, str]  # each column's header as typed
    lines: list[int]  # each row's line in the file, for messages

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self) -> list[dict[str, str]]:
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*self.columns.values(), strict=True)]

    def filled(self, column: str) -> list[str]:
        """A column in which no cell may be empty."""
        if "" in self.columns[column]:
            line = self.lines[self.columns[column].index("")]
            raise InputError(f"{self.path}, line {line}: `{column}` is empty. Fill it in or delete the row.")
        return self.columns[column]

    def numbers(self, column: str, missing: float | None = None) -> list[float]:
        """Finite numbers, with a decimal point or comma. Empty and `n/a` give `missing`, if that is set."""
        try:
            values = parse_numbers(self.columns[column])
        except NumberError as error:
            raise self.fault(column, error.row, error.remedy) from None
        for row, value in enumerate(values):
            if math.isnan(value):
                if missing is None:
                    raise self.fault(column, row, "Write a number.")
                values[row] = missing
        return values

    def fault(self, column: str, row: int, remedy: str) -> InputError:
        """The error for one cell."""
        cell = self.columns[column][row]
        return InputError(f"{self.path}, line {self.lines[row]}: `{column}` is {cell!r}. {remedy}")


@dataclass(frozen=True)
class TableHeader:
    separator: str
    lines_above: int
    cells: list[str]


def column_key(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip().casefold())


def read_table(
    path: Path,
    required: Sequence[str],
    aliases: Mapping[str, str] | None = None,
    encoding: str | None = None,
    name_prefix: str = "",
) -> Table:
    """The table under the first line that names every `required` column. `aliases`: header to key.

    What follows `name_prefix` in a header is a name, and keeps its spelling, so that `p_a` is not `p_A`.
    """
    text = read_text(path, encoding)
    header = find_header(path, text, required, aliases)
    keys = _keys(header.cells, aliases or {})
    for index, typed in enumerate(header.cells):
        if name_prefix and keys[index].startswith(name_prefix):
            keys[index] = name_prefix + typed[len(name_prefix) :]
    for key in keys:
        if key and keys.count(key) > 1:
            raise InputError(f"{path} has two columns called `{key}`. Rename or delete one.")
    # Tables joined end to end repeat their header.
    rows = {line: row for line, row in _rows(path, text, header) if any(row) and row != header.cells}
    _check_widths(path, rows, header)
    for row in rows.values():
        row += [""] * (len(keys) - len(row))
    columns = {key: [row[index] for row in rows.values()] for index, key in enumerate(keys) if key}
    headers = {key: typed for key, typed in zip(keys, header.cells, strict=True) if key}
    return Table(path, columns, headers, list(rows))


def read_text(path: Path, encoding: str | None = None, most_characters: int | None = None) -> str:
    try:
        with path.open(encoding=encoding or "utf-8") as file:
            return file.read(most_characters).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8, "
            "or name its encoding with --encoding, such as cp1252 or utf-16."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def find_header(
    path: Path, text: str, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> TableHeader:
    """The first line that names every `required` column, under the separator that gives it the most."""

    def absent(header: TableHeader) -> list[str]:
        keys = _keys(header.cells, aliases or {})
        return [name for name in required if name not in keys]

    candidates = list(possible_headers(text))
    if not candidates:
        raise InputError(
            f"{path} has no table. It is empty, and needs a header row with {', '.join(required)}."
        )
    for header in candidates:
        if not absent(header):
            return header
    closest = min(candidates, key=lambda header: (len(absent(header)), -len(header.cells)))
    missing = ", ".join(f"`{name}`" for name in absent(closest))
    raise InputError(
        f"{path} has no column {missing}. Its header seems to be: {', '.join(closest.cells)[:200]}. "
        f"It needs a header row with {', '.join(required)}, separated by commas, semicolons or tabs."
    )


def split_row(line: str, separator: str) -> list[str]:
    return _csv_row([line[: csv.field_size_limit()]], separator)[0]  # the line may be no text at all


def possible_headers(text: str) -> Iterator[TableHeader]:
    """Each of the first lines under each separator, the one that gives the most cells first."""
    first_lines = text.split("\n", _MOST_LINES_ABOVE_HEADER)[:_MOST_LINES_ABOVE_HEADER]
    for above, line in enumerate(first_lines):
        readings = [TableHeader(mark, above, split_row(line, mark)) for mark in _SEPARATORS]
        for header in sorted(readings, key=lambda header: len(header.cells), reverse=True):
            if any(header.cells):
                yield header


def _keys(header: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    """The key of each column. An alias stands for a key only if no column has that key itself."""
    keys = [column_key(cell) for cell in header]
    return [aliases[key] if key in aliases and aliases[key] not in keys else key for key in keys]


def _rows(path: Path, text: str, header: TableHeader) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row below the header."""
    lines = text.split("\n")
    index = header.lines_above + 1
    while index < len(lines):
        if '"' not in lines[index]:
            cells, used = [cell.strip() for cell in lines[index].split(header.separator)], 1
        else:
            try:
                cells, used = _row_with_quotes(lines[index : index + _MOST_LINES_IN_A_CELL], header)
            except csv.Error:
                raise InputError(
                    f"{path}, line {index + 1}: a cell's quotes do not close in this row. "
                    'Close them, and write a quotation mark that is part of the text as "" within quotes.'
                ) from None
        yield index + 1, cells
        index += used


def _row_with_quotes(lines: Sequence[str], header: TableHeader) -> tuple[list[str], int]:
    """The cells of the row that begins at the first of these lines, and how many lines it takes.

    Spreadsheets put quotes around cells, but other programs write a TSV with quotation marks as plain text.
    Read as quotes, two such marks would join all the rows between them into one cell.
    """
    separator = header.separator
    plain = [_unquoted(cell.strip()) for cell in lines[0].split(separator)]
    try:
        cells, used = _csv_row(lines, separator, strict=True)
    except csv.Error:
        if separator == "\t":
            return plain, 1
        if lines[0].count('"') % 2:
            raise
        return _csv_row(lines[:1], separator)  # there is padding or text after a closing quote
    least_separators = max(1, len(plain) - 1)
    joins_rows = any(line.count(separator) >= least_separators for line in lines[1:used])
    joins_cells = len(cells) < len(plain) == len(header.cells)
    if separator == "\t" and (joins_rows or joins_cells):
        return plain, 1
    if joins_rows:
        raise csv.Error
    return cells, used


def _csv_row(lines: Sequence[str], separator: str, strict: bool = False) -> tuple[list[str], int]:
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=separator != "\t", strict=strict)
    cells = [cell.strip() for cell in next(reader, [])]
    return cells, reader.line_num


def _unquoted(cell: str) -> str:
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"').strip() if quoted else cell


def _check_widths(path: Path, rows: Mapping[int, list[str]], header: TableHeader) -> None:
    """Refuse a row whose cells have slipped to the right. Empty cells at its end alone do no harm."""
    width = len(header.cells)
    usual_width = max(width, min(map(len, rows.values()), default=0))
    for line, row in rows.items():
        split_number = len(row) > usual_width and header.separator == "," and _has_split_number(row)
        if any(row[width:]) or split_number:
            raise InputError(
                f"{path}, line {line}: {len(row)} cells under {width} headers. "
                f"Put quotes around a cell that holds {header.separator!r}."
            )


def _has_split_number(row: Sequence[str]) -> bool:
    """Whether two cells could be the halves of a number such as 1,234."""
    return any(re.fullmatch(r"-?\d{1,3},\d{3}(\.\d+)?", ",".join(pair)) for pair in pairwise(row))
