"""From a file's clock to its samples, where a recording was paused, lost samples or ran at its own pace.

Readers keep the recorded samples end to end, with a break wherever some are missing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bench.core.errors import InputError
from bench.data.recordings import Marker

# Wireless devices deliver samples late and in bursts, but then catch up. After a loss they never do.
_CATCH_UP_SECONDS = 2.0
_SHORTEST_PAUSE_SECONDS = 0.04  # under one lost packet of a Muse, and over the wander of a computer's clock
_SHORTEST_PAUSE_SAMPLES = 1.5
_WANDER_OVER_ITS_MEDIAN = 7.0  # between 4 and 5 standard deviations
_LEAST_BLOCKS_TO_TELL_WANDER = 10  # among fewer, the pauses themselves may be the majority
_REGULAR_SHARE = 0.95  # of the intervals, in a clock that stamps each sample
# Stamps are averaged over blocks to remove their jitter. A straight line through them is better, if it fits.
_BLOCK_SECONDS = 5.0
_MOST_SECONDS_OFF_THE_LINE = 0.02


@dataclass(frozen=True, eq=False)
class Stretch:
    """Samples that were recorded without a pause. Between the points given, the clock runs evenly."""

    samples: np.ndarray  # rising, from the stretch's first sample to one past its last
    times: np.ndarray  # of those samples, in seconds on the file's clock


@dataclass(frozen=True, eq=False)
class Timeline:
    stretches: Sequence[Stretch]

    @property
    def start(self) -> float:
        return float(self.stretches[0].times[0])

    @property
    def rate(self) -> float:
        """Samples per second of the file's clock, outside the pauses."""
        seconds = sum(np.ptp(stretch.times) for stretch in self.stretches)
        return float(self.stretches[-1].samples[-1] / seconds)

    @property
    def resumed_at(self) -> list[int]:
        """The first sample after each pause."""
        return [int(stretch.samples[0]) for stretch in self.stretches[1:]]

    def samples_at(self, times: np.ndarray) -> np.ndarray:
        """Fractional sample numbers, which go on evenly before and after the recording."""
        if any(
            later.times[0] < earlier.times[-1] - _CATCH_UP_SECONDS for earlier, later in self._neighbours()
        ):
            raise InputError(
                "its clock jumps back, so the time of an event does not say which samples it belongs to. "
                "Split the file where the clock was reset."
            )
        known_times = np.maximum.accumulate(np.concatenate([stretch.times for stretch in self.stretches]))
        known_samples = np.concatenate([stretch.samples for stretch in self.stretches])
        outside = times - np.clip(times, known_times[0], known_times[-1])
        return np.interp(times, known_times, known_samples) + outside * self.rate

    def is_paused(self, times: np.ndarray) -> np.ndarray:
        half_sample = 0.5 / self.rate
        paused = np.zeros(len(times), bool)
        for earlier, later in self._neighbours():
            paused |= (times >= earlier.times[-1] - half_sample) & (times < later.times[0] - half_sample)
        return paused

    def placed(self, markers: Sequence[Marker], rate: float) -> tuple[list[Marker], np.ndarray]:
        """Markers that count from the first sample by the file's clock, on a signal of this rate.

        The mask tells those that fall in a pause. They are placed where the recording resumes.
        """
        if not markers:
            return [], np.zeros(0, bool)
        times = self.start + np.array([marker.onset for marker in markers])
        durations = np.array([marker.duration for marker in markers])
        onsets = self.samples_at(times) / rate
        ends = self.samples_at(times + durations) / rate
        moved = [
            replace(marker, onset=float(onset), duration=float(end - onset))
            for marker, onset, end in zip(markers, onsets, ends, strict=True)
        ]
        return moved, self.is_paused(times)

    def _neighbours(self) -> list[tuple[Stretch, Stretch]]:
        return list(pairwise(self.stretches))


def timeline_of_records(starts: np.ndarray, record_samples: int, rate: float) -> Timeline:
    """The timeline of equally long records, which begin at these exact times."""
    gaps = np.diff(starts) - record_samples / rate
    resumed = np.flatnonzero(np.abs(gaps) > 0.5 / rate) + 1
    stretches = []
    for first, end in pairwise([0, *resumed, len(starts)]):
        samples = record_samples * np.array([first, end])
        stretches.append(Stretch(samples, starts[first] + (samples - samples[0]) / rate))
    return Timeline(stretches)


def timeline_of_stamps(stamps: np.ndarray) -> Timeline | None:
    """The timeline of samples that each have a stamp, however jittery. None if the stamps stand still."""
    period = _period(stamps)
    if not period > 0:
        return None
    edges = [0, *_pauses(stamps, period), len(stamps)]
    return Timeline([_smoothed(stamps, first, end, period) for first, end in pairwise(edges)])


def _period(stamps: np.ndarray) -> float:
    """A first estimate of the seconds between samples, or 0."""
    intervals = np.diff(stamps)
    if len(intervals) == 0:
        return 0.0
    usual = np.median(intervals)
    regular = np.abs(intervals - usual) <= 0.51 * usual  # rounding may make 1 ms of 2
    if usual > 0 and regular.mean() >= _REGULAR_SHARE:
        return float(intervals[regular].mean())
    recording = np.abs(intervals) < _CATCH_UP_SECONDS
    return float(intervals[recording].mean()) if recording.any() else 0.0


def _pauses(stamps: np.ndarray, period: float) -> list[int]:
    """The samples from which on even the most punctual stamps are late, or at which the clock jumps back."""
    reach = math.ceil(_CATCH_UP_SECONDS / period)
    delays = stamps - stamps[0] - period * np.arange(len(stamps))
    shortest = max(_SHORTEST_PAUSE_SECONDS, _SHORTEST_PAUSE_SAMPLES * period, _wander(delays, reach))
    jumps = np.diff(delays, prepend=0.0)
    pauses = [0]
    for sample in np.flatnonzero((jumps > shortest / 2) | (jumps < -_CATCH_UP_SECONDS)).tolist():
        before = delays[max(sample - reach, pauses[-1]) : sample].min()
        after = delays[sample : sample + reach].min()
        if after - before > shortest or abs(jumps[sample]) > _CATCH_UP_SECONDS:
            pauses.append(sample)
    return pauses[1:]


def _wander(delays: np.ndarray, reach: int) -> float:
    """How far jitter alone may move the least delay from one block of `reach` samples to the next."""
    blocks = len(delays) // reach
    if blocks < _LEAST_BLOCKS_TO_TELL_WANDER:
        return 0.0
    least_delays = delays[: blocks * reach].reshape(blocks, reach).min(axis=1)
    moves = np.diff(least_delays)
    drift = np.median(moves)
    return _WANDER_OVER_ITS_MEDIAN * float(np.median(np.abs(moves - drift)))


def _smoothed(stamps: np.ndarray, first: int, end: int, period: float) -> Stretch:
    samples, edges = np.arange(first, end), np.array([first, end])
    origin = stamps[first]  # stamps may count from 1970, and a fit would lose their last digits
    times = stamps[first:end] - origin
    if np.ptp(times) == 0:
        return Stretch(edges, origin + period * (edges - first))
    line = np.polynomial.Polynomial.fit(samples, times, deg=1)
    blocks = np.array_split(samples, math.ceil(len(samples) / max(1, _BLOCK_SECONDS / period)))
    centres = np.array([block.mean() for block in blocks])
    off_the_line = np.array([times[block - first].mean() for block in blocks]) - line(centres)
    if np.abs(off_the_line).max() <= _MOST_SECONDS_OFF_THE_LINE:
        return Stretch(edges, origin + line(edges))
    points = np.unique([first, *centres, end])
    return Stretch(points, origin + line(points) + np.interp(points, centres, off_the_line))
