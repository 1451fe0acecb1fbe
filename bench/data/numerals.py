"""Cells as people write them: numbers with a decimal point or a decimal comma, and missing values."""

import math
import re
from collections.abc import Sequence

# How BIDS, spreadsheets, MATLAB and pandas write a missing value.
MISSING_NAME = ("", "n/a", "N/a", "N/A", "#N/A", "NaN", "nan")
MISSING = (*MISSING_NAME, "NA")  # R's word. As an id or a class, it may be initials
_MISSING_NUMBER = {word.casefold() for word in MISSING}
_OTHER_MARK = {".": ",", ",": "."}
# Either a number under a thousand with three decimals, or a whole number with a thousands separator.
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPACED_GROUP = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")  # as in 1 234 and 1'234


class NumberError(ValueError):
    def __init__(self, row: int, remedy: str) -> None:
        super().__init__(remedy)
        self.row = row
        self.remedy = remedy


def parse_numbers(cells: Sequence[str]) -> list[float]:
    """Each cell's value, or NaN where it is empty or `n/a`.

    A column has one decimal mark. It is the comma only if some cell, such as `0,5`, leaves no doubt.
    """
    try:
        values = [float(cell) for cell in cells]
    except ValueError:
        values = _local_numbers([_SPACED_GROUP.sub("", cell).replace("−", "-") for cell in cells])
    for row, value in enumerate(values):
        if math.isinf(value):
            raise NumberError(row, "Write a finite number.")
    return values


def _local_numbers(cells: Sequence[str]) -> list[float]:
    decimal_comma = any(has_decimal_comma(cell) for cell in cells)
    decimal_mark = "," if decimal_comma else "."
    return [_number(cell, row, decimal_mark) for row, cell in enumerate(cells)]


def has_decimal_comma(cell: str) -> bool:
    if AMBIGUOUS.fullmatch(cell):
        return False
    return bool(re.fullmatch(r"[-+]?[\d.]*,\d+([eE][-+]?\d+)?", cell))


def _number(cell: str, row: int, decimal_mark: str) -> float:
    if cell.casefold() in _MISSING_NUMBER:
        return math.nan
    group_mark = _OTHER_MARK[decimal_mark]
    if group_mark in cell and AMBIGUOUS.fullmatch(cell):
        whole, fraction = cell.replace(group_mark, ""), cell.replace(group_mark, ".")
        raise NumberError(
            row,
            f"That may be {whole} or {fraction}. "
            "Write the column with decimal points and no thousands separators.",
        )
    whole_part, _, _ = cell.partition(decimal_mark)
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(\{group_mark}\d{{3}})+", whole_part):
        cell = whole_part.replace(group_mark, "") + cell.removeprefix(whole_part)
    try:
        # Any other point beside decimal commas can only be a decimal point.
        return float(cell.replace(decimal_mark, "."))
    except ValueError:
        raise NumberError(row, "Write a number.") from None
