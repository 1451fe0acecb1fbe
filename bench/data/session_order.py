"""Which of a subject's sessions came first, as far as their names tell."""

import calendar
import re
from collections.abc import Sequence
from datetime import datetime

from bench.data.metadata import natural_sorted

_DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y"),
    *("%y %m %d", "%d %m %y", "%m %d %y"),
    *("%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %Y"),
)
_COMPACT_DATE_FORMATS = ("%Y%m%d", "%d%m%Y", "%m%d%Y")
_COMPACT_DATE = re.compile(r"\d{8}")
# English, in full or in three letters.
_MONTHS = {name.lower(): name[:3] for name in (*calendar.month_name[1:], *calendar.month_abbr[1:])}

# Words for the stages of a study, earliest first. A session's name may go on after one, as "pretest" does.
_STAGES = (
    "am$|baseline|before|calib|first|morning|offline|pre|train",
    "afternoon|during|mid|pm$|second",
    "after|eval|evening|online|post|test|third",
    "follow|fourth|night|retention|retest",
)


def by_number_or_date(names: Sequence[str]) -> list[str] | None:
    """The sessions in order, if they are dates or differ only in numbers, as `day2` and `day10` do."""
    readings = _date_orders(names)
    if readings:
        # 01-02-2024 may be in January or in February. That matters only if it changes the order.
        return readings[0] if all(order == readings[0] for order in readings) else None
    without_numbers = {re.sub(r"\d+", "0", name.casefold()) for name in names}
    return natural_sorted(names) if len(without_numbers) == 1 else None


def by_stage(names: Sequence[str]) -> list[str] | None:
    """The sessions in order, if each names another stage of a study, as `pre` and `post` do."""
    stages = {stage_of(name): name for name in names}
    if len(stages) < len(names) or None in stages:
        return None
    return [stages[stage] for stage in range(len(_STAGES)) if stage in stages]


def stage_of(name: str) -> int | None:
    """The stage of a study that a session's name tells, counted from 0."""
    for word in re.findall(r"[a-z]+", name.casefold()):
        for stage, pattern in enumerate(_STAGES):
            if re.match(pattern, word):
                return stage
    return None


def _date_orders(names: Sequence[str]) -> list[list[str]]:
    """The order of the names under each date format that reads them all."""
    texts = {name: _date_parts(name) for name in names}
    compact = all(_COMPACT_DATE.fullmatch(text) for text in texts.values())
    orders = []
    for form in _COMPACT_DATE_FORMATS if compact else _DATE_FORMATS:
        try:
            dates = {name: datetime.strptime(text, form) for name, text in texts.items()}
        except ValueError:
            continue
        if len(set(dates.values())) == len(names):
            orders.append(sorted(names, key=dates.__getitem__))
    return orders


def _date_parts(name: str) -> str:
    """Its numbers and its month, as "3 Mar 2024" for `visit_3-March-2024`."""
    parts = re.findall(r"\d+|[a-z]+", name.casefold())
    return " ".join(_MONTHS.get(part, part) for part in parts if part.isdigit() or part in _MONTHS)
