"""What is known of each window apart from its signal. Protocols see only this."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.core.errors import unknown_name

ID_COLUMNS = ("subject", "session", "run", "context")
SPLITS = ("train", "validation", "test")
_SPLIT_SPELLINGS = {"val": "validation", "valid": "validation"}

# Windows that merely touch share no sample; this absorbs rounding in onsets stored as float32 (seconds).
_TOUCHING = 5e-4


def split_name(typed: str, place: str) -> str:
    """The one of SPLITS that a user means. `place` says where it was typed."""
    name = _SPLIT_SPELLINGS.get(typed.lower(), typed.lower())
    if name not in SPLITS:
        raise unknown_name(f"split in {place}:", name, SPLITS)
    return name


def natural_key(name: str) -> tuple[list[int | str], str]:
    """Sorts 2 before 10, whatever the case."""
    parts = re.split(r"(\d+)", name)  # text at the even places, numbers at the odd ones
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(parts)], name


def natural_sorted(names: Iterable[str]) -> list[str]:
    """The distinct names in natural order: 2 before 10."""
    return sorted({str(name) for name in names}, key=natural_key)


def natural_codes(*columns: np.ndarray) -> np.ndarray:
    """(N,) codes 0, 1, ... of the distinct combinations of text columns, in natural order."""
    codes = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        names, name_of_row = np.unique(column, return_inverse=True)
        rank = {name: index for index, name in enumerate(natural_sorted(names))}
        ranks = np.array([rank[str(name)] for name in names], dtype=np.int64)
        combined = codes * len(names) + ranks[name_of_row]
        _, codes = np.unique(combined, return_inverse=True)  # closes the gaps, and keeps the order
    return codes


def split_by(rows: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
    """`rows` grouped by their `codes`, in order of code; each group keeps the order of `rows`."""
    if len(rows) == 0:
        return []
    order = np.argsort(codes, kind="stable")
    group_starts = np.flatnonzero(np.diff(codes[order])) + 1
    return np.split(rows[order], group_starts)


@dataclass(frozen=True, eq=False)
class Metadata:
    """What is known of each window apart from its signal. Ids are opaque text, and "" where there is none.

    Attributes:
        classes: The names of the classes.
        label: (N,) indices into `classes`.
        subject: (N,) ids, as are `session`, `run` and `context`.
        split: (N,) "train", "validation" or "test", if the source has a split of its own.
        onset: (N,) seconds from the start of the run.
        duration: The seconds that a window spans.

    Examples:
        >>> metadata = bench.load("simulated:subjects=3").metadata
        >>> int(np.sum(metadata.subject == "S01"))
        48
    """

    classes: tuple[str, ...]
    label: np.ndarray  # int64 index into `classes`
    subject: np.ndarray
    session: np.ndarray
    run: np.ndarray
    context: np.ndarray
    split: np.ndarray  # one of SPLITS, or "" throughout
    onset: np.ndarray  # float64 seconds from the start of the run
    duration: float  # seconds that a window spans, in its longer modality

    def __len__(self) -> int:
        return len(self.label)

    def select(self, rows: np.ndarray) -> "Metadata":
        """The entries at `rows`."""
        columns = {name: getattr(self, name)[rows] for name in ("label", *ID_COLUMNS, "split", "onset")}
        return replace(self, **columns)

    @property
    def reach(self) -> float:
        """Windows of one run share a sample if their onsets are less than this many seconds apart."""
        return self.duration - _TOUCHING

    @cached_property
    def subjects(self) -> list[str]:
        return natural_sorted(np.unique(self.subject))

    @property
    def has_several_sessions(self) -> bool:
        """Whether some subject has more than one."""
        return len(np.unique(self.stream)) > len(self.subjects)

    @cached_property
    def stream(self) -> np.ndarray:
        """(N,) code of each window's subject and session: the unit that a live decoder is reset for."""
        return natural_codes(self.subject, self.session)

    @cached_property
    def recording(self) -> np.ndarray:
        """(N,) code of each window's subject, session and run: the unit that shares a clock."""
        return natural_codes(self.subject, self.session, self.run)

    def in_time_order(self, rows: np.ndarray) -> np.ndarray:
        """`rows` sorted by subject, session, run and onset."""
        return rows[np.lexsort((rows, self.onset[rows], self.recording[rows]))]

    def streams(self, rows: np.ndarray) -> list[np.ndarray]:
        """`rows` split by session, each in recorded order."""
        rows = self.in_time_order(rows)
        return split_by(rows, self.stream[rows])

    def overlaps(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Mask over `rows`: True where the window shares a sample with any window of `others`."""
        recording_has_others = np.zeros(len(self), dtype=bool)
        recording_has_others[self.recording[others]] = True
        if not recording_has_others[self.recording[rows]].any():  # as under most protocols
            return np.zeros(len(rows), dtype=bool)
        # Lay the recordings end to end on one clock, too far apart to touch.
        spacing = np.ptp(self.onset) + 2 * self.duration
        clock = self.onset + self.recording * spacing
        starts = np.sort(clock[others])
        first, last = np.searchsorted(starts, [clock[rows] - self.reach, clock[rows] + self.reach])
        return first < last
