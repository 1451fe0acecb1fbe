"""The columns of a table of samples. Its header and numbers are read as in any table, but its body by pandas,
since an hour of samples is a million rows."""

import re
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.channels import is_position
from bench.data.ingest.units import in_seconds, in_volts
from bench.data.numerals import MISSING, NumberError, has_decimal_comma, parse_numbers
from bench.data.table import TableHeader, possible_headers, read_text, split_row

MIND_MONITOR_PREFIX = "RAW_"  # before the name of each electrode
_NUMBERED_ELECTRODE = re.compile(r"(?i)(eeg|exg|e|ch|chan|channel|electrode|e[ex]g\W*channel)[\W_]*\d+")
_BEGINNING_CHARACTERS = 500_000  # holds a title, the header and some rows of hundreds of channels
_ROWS_JUDGED = 4  # below a line, to tell whether it is the header
_ROWS_PREVIEWED = 200  # for the decimal mark and the number of cells
_NUMBER_KINDS = "iuf"  # of NumPy's types
_NUMBER = r"[-+−]?[\d.,'’\s]*\d[.,]?([eE][-+]?\d+)?|(?i:nan|n/a)"
_DATE_OR_TIME = r"\d[\d\s:./T+-]*\dZ?"
_NUMERAL = re.compile(f"{_NUMBER}|{_DATE_OR_TIME}")
_NAME_AND_UNIT = re.compile(r"(.+?)\s*(?:[(\[]\s*(\w+)\s*[)\]]|[_\s/](\w+))")
_DECLARED_RATE = re.compile(r"(?i)sampl\w*[ _]?(?:rate|freq\w*)(?:\W*hz)?\W*(?:eeg_)?(\d+(?:[.,]\d+)?)")
_OPENBCI_CHANNELS = re.compile(r"%Number of channels = (\d+)")


@dataclass(frozen=True)
class SampleHeader:
    """All that the beginning of the file says."""

    table: TableHeader
    lines_before_samples: int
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
        return self.cells.dtype.kind in _NUMBER_KINDS

    @property
    def is_mostly_numeric(self) -> bool:
        filled = self.cells.dropna()
        if self.is_plainly_numeric or filled.empty:
            return not filled.empty
        return _are_mostly_numerals(filled.head(100).astype(str).tolist())

    @property
    def is_mostly_filled(self) -> bool:
        return bool(self.cells.notna().mean() > 0.5)

    def fault(self, row: int, remedy: str) -> InputError:
        """The error for one cell."""
        cell = self.texts()[row]
        return InputError(
            f"line {self.cells.index[row]}: `{self.name}` is {repr(cell) if cell else 'empty'}. {remedy}"
        )

    def texts(self) -> list[str]:
        return self.cells.fillna("").astype(str).str.strip().tolist()

    def numbers(self) -> np.ndarray:
        """NaN where a cell is empty."""
        if self.is_plainly_numeric:
            return self.cells.to_numpy(float)
        try:
            return np.array(parse_numbers(self.texts()))
        except NumberError as error:
            raise self.fault(error.row, error.remedy) from None


def is_electrode(name: str) -> bool:
    """Whether a column's name leaves no doubt that it holds EEG."""
    return is_position(name.removeprefix(MIND_MONITOR_PREFIX)) or bool(_NUMBERED_ELECTRODE.fullmatch(name))


def find_sample_header(path: Path, encoding: str | None) -> SampleHeader:
    """The header is the line of names that has rows of numbers below it, and perhaps a row of units."""
    text = read_text(path, encoding, _BEGINNING_CHARACTERS)
    lines = text.split("\n")
    table = (
        _old_openbci_header(lines) or _header_of_electrodes(text, lines) or _header_of_numbers(text, lines)
    )
    names_and_units = [_name_and_unit(cell) for cell in table.cells]
    names = [name for name, _ in names_and_units]
    units = [unit for _, unit in names_and_units]
    lines_before_samples = table.lines_above + 1
    next_row = split_row(lines[lines_before_samples], table.separator)
    if not any(map(_NUMERAL.fullmatch, next_row)):
        lines_before_samples += 1
        for index, cell in enumerate(next_row[: len(units)]):
            if _is_unit(cell):
                units[index] = cell.strip("()[]")
    rows = [split_row(line, table.separator) for line in lines[lines_before_samples:][:_ROWS_PREVIEWED]]
    decimal_comma = any(has_decimal_comma(cell) for row in rows for cell in row)
    rate = _DECLARED_RATE.search("\n".join(lines[: table.lines_above + 1]))
    return SampleHeader(
        table=table,
        lines_before_samples=lines_before_samples,
        names=names,
        units=units,
        declared_rate=float(rate[1].replace(",", ".")) if rate else None,
        decimal_mark="," if decimal_comma else ".",
        widest_row=max(map(len, rows)),
    )


def _header_of_electrodes(text: str, lines: list[str]) -> TableHeader | None:
    """The first line that names electrodes with numbers below them, whatever the other columns hold."""
    for header in possible_headers(text):
        electrodes = _electrode_columns(header.cells)
        rows = _rows_below(header, lines) if electrodes else []
        if not rows or _electrode_columns(rows[0]):
            continue
        samples = rows[1:] or rows  # the first may hold units
        if all(
            _are_mostly_numerals([row[index] for index in electrodes if index < len(row)]) for row in samples
        ):
            return header
    return None


def _header_of_numbers(text: str, lines: list[str]) -> TableHeader:
    for header in possible_headers(text):
        rows = _rows_below(header, lines)
        if rows and all(map(_are_mostly_numerals, rows)) and _names_columns(header.cells, rows[0]):
            return header
    raise InputError(
        "it is no table of samples. That has a header row which names each channel, and below it a row of "
        "numbers for each sample, separated by commas, semicolons or tabs."
    )


def _electrode_columns(cells: list[str]) -> list[int]:
    return [index for index, cell in enumerate(cells) if is_electrode(_name_and_unit(cell)[0])]


def _rows_below(header: TableHeader, lines: list[str]) -> list[list[str]]:
    """The first few that are not empty."""
    rows = (split_row(line, header.separator) for line in lines[header.lines_above + 1 :])
    return list(islice(filter(any, rows), _ROWS_JUDGED))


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
    _check_quotes(frame)
    is_sample = frame.notna().any(axis=1)
    first_named = next(index for index, name in enumerate(header.names) if name)
    if frame[first_named].dtype.kind not in _NUMBER_KINDS:
        # Tables that were joined end to end repeat their header.
        is_sample &= frame[first_named].astype(str).str.strip() != header.table.cells[first_named]
    if not is_sample.all():
        frame = frame[is_sample]
    frame = _without_a_short_last_row(frame)
    named = enumerate(zip(header.names, header.units, strict=True))
    return [Column(name, unit, frame[index]) for index, (name, unit) in named if name]


def _check_quotes(frame: Any) -> None:
    """A quote that does not close in its row swallows the samples below it."""
    for _, cells in frame.select_dtypes(exclude="number").items():
        runs_on = cells.astype(str).str.contains("\n", regex=False)
        if runs_on.any():
            raise InputError(
                f"line {runs_on.idxmax()}: a cell's quotes do not close in this row. Close them."
            )


def _without_a_short_last_row(frame: Any) -> Any:
    """A recorder that is stopped may leave half a row, and a person may add a footer."""
    is_filled = frame.notna().to_numpy()
    always_filled = np.flatnonzero(is_filled[:-1].all(axis=0))
    if len(frame) > 1 and len(always_filled) and not is_filled[-1, always_filled[-1]]:
        return frame.iloc[:-1]
    return frame


def _read_body(path: Path, header: SampleHeader, encoding: str | None) -> Any:
    """A pandas frame by line number, with a column to spare for cells that have slipped to the right."""
    import pandas as pd

    first_line = header.lines_before_samples + 1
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
                na_values=MISSING,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            raise InputError(
                f"its rows below line {first_line - 1} do not fit the header ({str(error).strip()}). "
                "Give each row the header's cells, and close every quote."
            ) from None
    frame.index += first_line
    return frame
