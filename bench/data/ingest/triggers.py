"""The one decoder of trigger lines: a level for each sample in, the codes that were sent out."""

from collections import Counter
from functools import reduce
from itertools import groupby
from operator import and_, or_
from typing import NamedTuple

import numpy as np

_SETTLING_SECONDS = 0.001  # a port's bits change within this time of each other, or within one sample
_MOST_SAMPLES_OF_A_SKEWED_PULSE = 3
# A line rests at a level if it spends this share of the time there, and leaves it only for brief pulses.
_RESTING_SHARE = 0.75
_LONGEST_PULSE_SECONDS = 0.25
# Unused inputs are a port's upper ones, and read as ones unless they are grounded.
_UPPER_BYTE = 0xFF00
_UPPER_LINES = {2**width - 2**used for width in (8, 16) for used in range(1, width - 1)}
_ANALOGUE_CHANGE_SHARE = 0.2  # of the samples; codes change far less often
_LENGTH_TOLERANCE = 0.1


class Level(NamedTuple):
    """Consecutive samples of one value."""

    first: int  # sample
    length: int  # samples
    code: int


def decode(line: np.ndarray, rate: float) -> list[Level]:
    """The events of a (T,) line of whole numbers: every change to a level at which the line does not idle.

    A code may be a pulse, or be held until the next one. A channel that is not digital has no events.
    """
    if _is_analogue(line):
        return []
    levels = levels_of(line)
    if len(levels) < 2:
        return []
    levels = _joined(_with_idle_at_zero(levels, rate))
    levels = _joined(_settled(levels, max(1, round(_SETTLING_SECONDS * rate))))
    return [level for level in levels if level.code != 0]


def began_before_the_recording(events: list[Level]) -> bool:
    """Whether the first event is a leftover: on at the first sample, and unlike the rest in length."""
    if not events or events[0].first > 0:
        return False
    if len(events) == 1:
        return events[0].length > 1
    usual_length = np.median([event.length for event in events[1:]])
    return bool(abs(events[0].length - usual_length) > max(1, _LENGTH_TOLERANCE * usual_length))


def levels_of(line: np.ndarray) -> list[Level]:
    firsts = np.r_[0, np.flatnonzero(np.diff(line)) + 1]
    lengths = np.diff(firsts, append=len(line))
    return list(map(Level, firsts.tolist(), lengths.tolist(), line[firsts].tolist()))


def _is_analogue(line: np.ndarray) -> bool:
    changes_often = np.count_nonzero(np.diff(line)) > _ANALOGUE_CHANGE_SHARE * len(line)
    # Rapid markers change often too, but leave most samples at zero.
    return bool(changes_often and np.count_nonzero(line) > len(line) / 2)


def _joined(levels: list[Level]) -> list[Level]:
    """Neighbours of one code become one level."""
    joined = []
    for code, group in groupby(levels, key=lambda level: level.code):
        parts = list(group)
        joined.append(Level(parts[0].first, sum(part.length for part in parts), code))
    return joined


def _with_idle_at_zero(levels: list[Level], rate: float) -> list[Level]:
    """Take away what the line shows when nothing is sent."""
    codes = {level.code for level in levels}
    idle = _resting_code(levels, rate) or _unused_lines(codes)
    if all(code & idle == idle for code in codes - {0}):
        return [level._replace(code=level.code & ~idle) for level in levels]
    # The codes replace the idle level, and are not added to it.
    unused = _UPPER_BYTE if _all_have(codes - {0}, _UPPER_BYTE) else 0
    return [level._replace(code=0 if level.code == idle else level.code & ~unused) for level in levels]


def _resting_code(levels: list[Level], rate: float) -> int:
    """The level to which the line returns after each pulse, or 0 if there is none."""
    samples_by_code: Counter[int] = Counter()
    for level in levels:
        samples_by_code[level.code] += level.length
    code, samples = samples_by_code.most_common(1)[0]
    returns_to_zero = any(level.code == 0 for level in levels[1:-1])
    pulse_lengths = [level.length for level in levels if level.code not in (code, 0)]
    if returns_to_zero or not pulse_lengths or samples < _RESTING_SHARE * samples_by_code.total():
        return 0
    return code if np.median(pulse_lengths) <= _LONGEST_PULSE_SECONDS * rate else 0


def _unused_lines(codes: set[int]) -> int:
    """The bits of the upper lines that never go low. Held codes may share a bit without any being unused."""
    always_high = reduce(and_, codes)
    if always_high in _UPPER_LINES and always_high in codes:
        return always_high
    return _UPPER_BYTE if _all_have(codes - {0}, _UPPER_BYTE) else 0


def _all_have(codes: set[int], bits: int) -> bool:
    # A negative code is a program's marker, whose upper bits are only its sign.
    return all(code > 0 and code & bits == bits for code in codes)


def _settled(levels: list[Level], settling_samples: int) -> list[Level]:
    """Give the levels that show only while the bits are changing the code that they lead to."""
    settled: list[Level] = []
    brief: list[Level] = []
    after_the_end = Level(first=-1, length=settling_samples + 1, code=0)
    for level in [*levels, after_the_end]:
        if level.length <= settling_samples:
            brief.append(level)
            continue
        code_before = settled[-1].code if settled else 0
        settled += _resolved(brief, code_before, level.code)
        settled.append(level)
        brief = []
    return settled[:-1]


def _resolved(brief: list[Level], before: int, after: int) -> list[Level]:
    """The brief levels between two lasting codes, each with the code that was meant."""
    codes = [level.code for level in brief]
    if not any(codes):
        return brief
    in_both, in_either = before & after, before | after
    if all(code & in_both == in_both and code & in_either == code for code in codes):
        return [level._replace(code=after) for level in brief]
    # A pulse so short that it shows in full for one sample only, as 3 does in 0, 1, 3, 2, 0.
    in_any = reduce(or_, codes)
    if len(codes) <= _MOST_SAMPLES_OF_A_SKEWED_PULSE and min(codes) > 0 and in_any in codes:
        return [level._replace(code=in_any) for level in brief]
    return brief
