"""The columns of a table of samples. Its header and numbers are read as in any table, but its body by pandas,
since an hour of samples is a million rows."""

import re
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.readers.contents import in_seconds, in_volts
from bench.data.numerals import NumberError, has_decimal_comma, parse_numbers
from bench.data.table import TableHeader, possible_headers, read_text, split_row

_BEGINNING_CHARACTERS = 500_000  # holds a title, the header and some rows of hundreds of channels
_ROWS_JUDGED = 3  # below a line, to tell whether it is the header
_NUMERAL = re.compile(
    r"[-+−]?[\d.,'’\s]*\d[.,]?([eE][-+]?\d+)?|(?i:nan|n/a)|\d[\d\s:./T+-]*\dZ?"
)  # or a time
_NAME_AND_UNIT = re.compile(r"(.+?)\s*(?:[(\[]\s*(\w+)\s*[)\]]|[_\s/](\w+))")
_DECLARED_RATE = re.compile(r"(?i)sampl\w*[ _]?(?:rate|freq\w*)(?:\W*hz)?\W*(?:eeg_)?(\d+(?:[.,]\d+)?)")
_OPENBCI_CHANNELS = re.compile(r"%Number of channels = (\d+)")
_MISSING = ["", "NaN", "nan", "NA", "n/a", "N/A", "#N/A"]


@dataclass(frozen=True)
class SampleHeader:
    """All that the beginning of the file says."""

    table: TableHeader  # `lines_above` leads to the last line before the samples
    names: list[str]
    units: list[str]  # "" where none is given
    declared_rate: float | None
    decimal_mark: str
    widest_row: int


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    unit: str
    cells: Any  # pandas Series by line number: of numbers if every cell is plainly one, or else of texts

    @property
    def is_plainly_numeric(self) -> bool:
        return self.cells.dtype.kind in "iuf"

    @property
    def is_mostly_numeric(self) -> bool:
        filled = self.cells.dropna()
        if self.is_plainly_numeric or filled.empty:
            return not filled.empty
        return _are_mostly_numerals(filled.head(100).astype(str).tolist())

    def texts(self) -> list[str]:
        return self.cells.fillna("").astype(str).str.strip().tolist()

    def numbers(self) -> np.ndarray:
        """NaN where a cell is empty."""
        if self.is_plainly_numeric:
            return self.cells.to_numpy(float)
        texts = self.texts()
        try:
            return np.array(parse_numbers(texts))
        except NumberError as error:
            line = self.cells.index[error.row]
            raise InputError(f"line {line}: `{self.name}` is {texts[error.row]!r}. {error.remedy}") from None


def find_sample_header(path: Path, encoding: str | None) -> SampleHeader:
    """The header is the line of names that has rows of numbers below it, and perhaps a row of units."""
    text = read_text(path, encoding, _BEGINNING_CHARACTERS)
    lines = text.split("\n")
    table = _old_openbci_header(lines) or _line_above_numbers(text, lines)
    names, units = zip(*map(_name_and_unit, table.cells), strict=True)
    if table.lines_above > 0 and all(_is_unit(cell) for cell in table.cells if cell):
        units = tuple(cell.strip("()[]") for cell in table.cells)
        names = (*split_row(lines[table.lines_above - 1], table.separator), *[""] * len(units))[: len(units)]
    rows = [split_row(line, table.separator) for line in lines[table.lines_above + 1 :][:200]]
    decimal_comma = any(has_decimal_comma(cell) for row in rows for cell in row)
    rate = _DECLARED_RATE.search("\n".join(lines[: table.lines_above + 1]))
    return SampleHeader(
        table=table,
        names=list(names),
        units=list(units),
        declared_rate=float(rate[1].replace(",", ".")) if rate else None,
        decimal_mark="," if decimal_comma else ".",
        widest_row=max(map(len, rows)),
    )


def _line_above_numbers(text: str, lines: list[str]) -> TableHeader:
    for header in possible_headers(text):
        below = (split_row(line, header.separator) for line in lines[header.lines_above + 1 :])
        rows = list(islice(filter(any, below), _ROWS_JUDGED))
        if rows and all(map(_are_mostly_numerals, rows)) and _names_columns(header.cells, rows[0]):
            return header
    raise InputError(
        "it is no table of samples. That has a header row which names each channel, and below it a row of "
        "numbers for each sample, separated by commas, semicolons or tabs."
    )


def _are_mostly_numerals(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(_NUMERAL.fullmatch(cell)) for cell in filled) >= max(1, len(filled))


def _names_columns(cells: list[str], row: list[str]) -> bool:
    """Whether these cells are neither a title nor a row like the next."""
    is_title = 2 * sum(map(bool, cells)) < sum(map(bool, row))
    names_a_number = any(
        cell and not _NUMERAL.fullmatch(cell) and _NUMERAL.fullmatch(value)
        for cell, value in zip(cells, row, strict=False)
    )
    return names_a_number and not is_title


def _old_openbci_header(lines: list[str]) -> TableHeader | None:
    """Before version 5, OpenBCI's program described its columns in comments, and wrote no header."""
    comments = list(takewhile(lambda line: line.startswith("%"), lines))
    channels = _OPENBCI_CHANNELS.search("\n".join(comments))
    if channels is None or len(lines) == len(comments):
        return None
    first_row = split_row(lines[len(comments)], ",")
    if not _are_mostly_numerals(first_row):
        return None
    names = ["Sample Index", *(f"EXG Channel {number}" for number in range(int(channels[1])))]
    names += [f"Other {number}" for number in range(len(first_row) - len(names))]
    if any("Last Column = Timestamp" in line for line in comments):
        names[-1] = "Timestamp"
    return TableHeader(",", len(comments) - 1, names)


def _is_unit(text: str) -> bool:
    unit = text.strip("()[]")
    return in_volts(unit) is not None or in_seconds(unit) is not None


def _name_and_unit(cell: str) -> tuple[str, str]:
    """`C3 (µV)`, `C3 [mV]` and `time_ms` end in a unit."""
    cell = cell.lstrip("#% ")  # numpy.savetxt writes its header as a comment
    parts = _NAME_AND_UNIT.fullmatch(cell)
    if parts and _is_unit(parts[2] or parts[3]):
        return parts[1], parts[2] or parts[3]
    return cell, ""


def read_columns(path: Path, header: SampleHeader, encoding: str | None) -> list[Column]:
    """The named columns, without empty rows and repetitions of the header."""
    frame = _read_body(path, header, encoding)
    width = len(header.names)
    overflowing = frame.iloc[:, width:].notna().any(axis=1)
    if overflowing.any():
        raise InputError(
            f"line {overflowing.idxmax()} has more cells than the header's {width}. "
            f"Name every column, and put quotes around a cell that holds {header.table.separator!r}."
        )
    is_sample = frame.notna().any(axis=1)
    for index, typed in enumerate(header.table.cells):
        if frame[index].dtype.kind not in "iufb":
            cells = frame[index].astype(str).str.strip()
            runs_on = cells.str.contains("\n", regex=False)
            if runs_on.any():
                raise InputError(
                    f"line {runs_on.idxmax()}: a cell's quotes do not close in this row. Close them."
                )
            if index == _first_named(header):
                is_sample &= cells != typed  # tables that were joined end to end repeat their header
    frame = frame if is_sample.all() else frame[is_sample]
    named = enumerate(zip(header.names, header.units, strict=True))
    return [Column(name, unit, frame[index]) for index, (name, unit) in named if name]


def _first_named(header: SampleHeader) -> int:
    return next(index for index, name in enumerate(header.names) if name)


def _read_body(path: Path, header: SampleHeader, encoding: str | None) -> Any:
    """A pandas frame by line number, with a column to spare for cells that have slipped to the right."""
    import pandas as pd

    first_line = header.table.lines_above + 2
    with path.open(encoding=encoding or "utf-8") as file:
        for _ in range(first_line - 1):
            file.readline()
        try:
            frame = pd.read_csv(
                file,
                sep=header.table.separator,
                decimal=header.decimal_mark,
                names=range(max(header.widest_row, len(header.names)) + 1),
                skipinitialspace=header.table.separator != "\t",
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=_MISSING,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            raise InputError(
                f"its rows below line {first_line - 1} do not fit the header ({str(error).strip()}). "
                "Give each row the header's cells, and close every quote."
            ) from None
    frame.index += first_line
    return frame
