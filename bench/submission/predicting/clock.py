"""A stream's timestamps: where samples were lost, and which sample lies at which time."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator

import numpy as np

# Some devices compute their timestamps, and then a single lost sample shows. Others stamp each chunk as it
# arrives, and then only a loss longer than their jitter does.
_COMPUTED_WITHIN = 1e-6  # seconds
_CLOCKS_AGREE_WITHIN = 1e-4  # seconds, once the offset between them is applied
_SECONDS_TO_TELL = 2.0
_MOST_JITTER = 0.5  # seconds
_MARK_SPACING = 0.25  # seconds of samples between the timestamps that are kept
_MOST_MARKS = 4000
_RECENT_MARKS = 20


class StreamClock:
    """Lost samples are counted, so a sample's number over the nominal rate is its time in the stream."""

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.count = 0
        self._marks: deque[tuple[int, float]] = deque(maxlen=_MOST_MARKS)  # a sample's number, and its stamp
        self._is_computed = True

    def split_at_gaps(self, stamps: np.ndarray) -> Iterator[tuple[int, slice]]:
        """The runs of a chunk that have no gap, each after the number of samples that were lost before it."""
        previous = self._marks[-1][1] if self._marks else stamps[0] - 1 / self.rate
        excess = np.diff(stamps, prepend=previous) - 1 / self.rate
        first = 0
        lost_before = 0
        for row in np.flatnonzero(np.abs(excess) > _COMPUTED_WITHIN).tolist():
            can_be_gap = excess[row] > self._tolerance(row - first)
            if not can_be_gap:
                self._is_computed = False
                continue
            if row > first:
                self._advance(stamps[first:row])
                yield lost_before, slice(first, row)
            first = row
            lost_before = self._lost_before(stamps[row])
            self.count += lost_before
        self._advance(stamps[first:])
        yield lost_before, slice(first, len(stamps))

    def seconds_at(self, stamp: float) -> float | None:
        """The stream's own time at a timestamp. None until the stream has got that far."""
        if not self._marks or stamp > self._marks[-1][1]:
            return None
        number, mark = self._marks[bisect_left(self._marks, stamp, key=lambda each: each[1])]
        return number / self.rate - (mark - stamp)

    def tidied(self, seconds: float) -> float:
        """A marker's time as a file has it. The noise of clocks must not round it to another window."""
        nearest_sample = round(seconds * self.rate) / self.rate
        return round(nearest_sample if abs(seconds - nearest_sample) < _CLOCKS_AGREE_WITHIN else seconds, 6)

    def seconds_ahead(self, stamp: float) -> float:
        """How much later a timestamp is than the last sample's. 0 before any sample."""
        return stamp - self._marks[-1][1] if self._marks else 0.0

    def stamp_at(self, seconds: float) -> float:
        """The inverse of `seconds_at`. Past the last sample, it goes on at the nominal rate."""
        index = bisect_left(self._marks, seconds * self.rate, key=lambda each: each[0])
        number, mark = self._marks[min(index, len(self._marks) - 1)]
        return mark - (number / self.rate - seconds)

    def _tolerance(self, uncounted: int = 0) -> float:
        if self._is_computed and self.count + uncounted >= _SECONDS_TO_TELL * self.rate:
            return 0.5 / self.rate
        return _MOST_JITTER

    def _lost_before(self, stamp: float) -> int:
        """A sample follows a gap only if it is later, for its number, than any of the recent ones were."""
        recent = [self._marks[-back] for back in range(1, min(_RECENT_MARKS, len(self._marks)) + 1)]
        usual_lag = max(mark - number / self.rate for number, mark in recent)
        extra_lag = stamp - self.count / self.rate - usual_lag
        return round(extra_lag * self.rate) if extra_lag > self._tolerance() else 0

    def _advance(self, stamps: np.ndarray) -> None:
        self.count += len(stamps)
        latest = (self.count - 1, float(stamps[-1]))
        if len(self._marks) > 1 and self._marks[-1][0] - self._marks[-2][0] < _MARK_SPACING * self.rate:
            self._marks[-1] = latest
        else:
            self._marks.append(latest)
