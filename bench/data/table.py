"""The one reader of users' CSV and TSV tables, as people and spreadsheets really save them."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.core.errors import InputError

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 50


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
        values = []
        for line, cell in zip(self.lines, self.columns[column], strict=True):
            try:
                value = float(cell.replace(",", ".").replace("−", "-"))
            except ValueError:
                value = math.nan
            if not math.isfinite(value):
                if missing is None or cell.casefold() not in ("", "n/a", "na", "nan"):
                    raise InputError(f"{self.path}, line {line}: `{column}` is {cell!r}. Write a number.")
                value = missing
            values.append(value)
        return values


def column_key(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip().casefold())


def read_table(path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None) -> Table:
    """The table under the first line that names every `required` column. `aliases`: header to key."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        separator, above, header = _find_header(path, text, required, aliases or {})
        lines = io.StringIO(text)
        for _ in range(above + 1):
            lines.readline()
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")
        numbered = [(above + 1 + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}). Check its quotes, and save it as CSV.") from None
    for line, row in numbered:
        # A quote that is never closed swallows the rows below it.
        if any(separator in cell.partition("\n")[2] for cell in row) and len(row) < len(header):
            raise InputError(f"{path}, up to line {line}: a cell runs over several rows. Close its quotes.")
    # Tables joined end to end repeat their header.
    rows = {line: row for line, row in numbered if any(row) and row != header}
    keys = _keys(header, aliases or {})
    for line, row in rows.items():
        if any(row[len(keys) :]):
            raise InputError(
                f"{path}, line {line}: {len(row)} cells under {len(keys)} headers. "
                f"Put quotes around a cell that holds {separator!r}."
            )
        row += [""] * (len(keys) - len(row))
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path} has two columns called `{twice[0]}`. Rename or delete one.")
    columns = {key: [row[index] for row in rows.values()] for index, key in enumerate(keys) if key}
    return Table(
        path, columns, {key: typed for key, typed in zip(keys, header, strict=True) if key}, list(rows)
    )


def _keys(header: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    keys = [column_key(cell) for cell in header]
    return [aliases[key] if key in aliases and aliases[key] not in keys else key for key in keys]


def _find_header(
    path: Path, text: str, required: Sequence[str], aliases: Mapping[str, str]
) -> tuple[str, int, list[str]]:
    """The separator, the number of lines above the header, and the header's cells."""
    closest: tuple[int, int] = (-1, 0)
    cells: list[str] = []
    for above, line in enumerate(text.split("\n", _LINES_ABOVE_HEADER)[:_LINES_ABOVE_HEADER]):
        splits = {
            s: next(csv.reader([line], delimiter=s, skipinitialspace=s != "\t"), []) for s in _SEPARATORS
        }
        for separator in sorted(splits, key=lambda s: -len(splits[s])):
            header = [cell.strip() for cell in splits[separator]]
            found = len(set(required) & set(_keys(header, aliases)))
            if found == len(required) and any(header):
                return separator, above, header
            if (found, len(header)) > closest:
                closest, cells = (found, len(header)), header
    missing = ", ".join(f"`{name}`" for name in required if name not in _keys(cells, aliases))
    seen = f"Its header seems to be: {', '.join(cells)[:200]}." if any(cells) else "It is empty."
    raise InputError(
        f"{path} has no column {missing}. {seen} It needs a header row with {', '.join(required)}."
    )
