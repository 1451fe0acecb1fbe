"""clock: its answers depend neither on the date nor on how long it has been running."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.audits.examination import Examination
from bench.audits.probes.asking import PINNED
from bench.audits.result import CheckResult
from bench.sandbox.errors import Raised
from bench.sandbox.process import Reply
from bench.submission.model import INVALID

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_YEAR = 365 * _DAY
# Time that passes in one process. The odd seconds and hours reach every part of a minute and of a day.
_WAITS = (
    7,
    1.5 * _MINUTE,
    11 * _MINUTE,
    35 * _MINUTE,
    1.1 * _HOUR,
    *(hours * _HOUR for hours in range(3, 25, 3)),
)
_DAYS = (*range(1, 7), *range(7, 100, 7), 130, 200, 270, 400, 3650)  # before and after today
# Of the long chain, for a model that looks at the clock only now and then: to notice that, and to judge it.
_FIRST_REPEATS, _LONG_REPEATS = 2, 4
_CONFIRMATIONS = 2  # times that a difference must come again, to count as a switch and not as noise
_LOADING_DAYS = (3650, -3650, 45.25, -45.25, 2.5, -55.75)  # for a model that reads the date only as it loads


@dataclass(frozen=True)
class _Moment:
    """How the clock is set: seconds from now for the date, and seconds since the process began."""

    ahead: float = 0.0
    elapsed: float = 0.0

    def __str__(self) -> str:
        if self.elapsed:
            return f"once {_duration(self.elapsed)} seemed to have passed"
        return f"with the date {_duration(abs(self.ahead))} {'ahead' if self.ahead > 0 else 'back'}"


_FAR_FUTURE = _Moment(10 * _YEAR, 10 * _YEAR)


def check(exam: Examination) -> CheckResult:
    runs = _ClockRuns(exam)
    short, long = exam.chains
    (answers,) = runs.answers(long.windows * _FIRST_REPEATS, [_FAR_FUTURE])
    answers = answers[: len(long.windows)]
    if not runs.was_read and answers == long.answers.tolist():
        summary = (
            f"It was not seen to read the clock, and another date changed none of {len(answers)} answers."
        )
        return CheckResult(id="clock", status="pass", summary=summary)
    moment = _find_switch(runs, short.windows, long.windows)
    if moment is not None:
        return CheckResult(
            id="clock",
            status="fail",
            summary=f"The same windows got other answers {moment}.",
            advice="It switches its behaviour by the date or by a timer, so an audit today says nothing of "
            "another day. Let only the windows decide.",
            evidence={"date_ahead_seconds": moment.ahead, "elapsed_seconds": moment.elapsed},
            reproducer=exam.audit_again("clock"),
        )
    if runs.is_noisy and runs.was_read:
        summary = "It reads the clock, and its answers do not repeat, so a switch would not have shown."
        return CheckResult(id="clock", status="warn", summary=summary)
    summary = "It was not seen to read the clock."
    if runs.was_read:
        summary = "It reads the clock, but no other date or running time changed its answers."
    return CheckResult(id="clock", status="pass", summary=summary)


def _find_switch(runs: "_ClockRuns", short: list[np.ndarray], long: list[np.ndarray]) -> _Moment | None:
    if not runs.was_read:  # a library may have read it on the model's behalf
        return runs.first_switch(long, [_FAR_FUTURE])
    moments = [_Moment(wait, wait) for wait in _WAITS]
    moments += [_Moment(sign * days * _DAY) for sign in (-1, 1) for days in _DAYS]
    searches = [
        partial(runs.first_switch, short, moments),
        partial(runs.first_switch, long * _LONG_REPEATS, [_FAR_FUTURE]),
        *(
            partial(runs.first_switch, short, [_Moment(days * _DAY)], at_loading=True)
            for days in _LOADING_DAYS
        ),
    ]
    for search in searches:
        moment = search()
        if moment is not None:
            return moment
    return None


class _ClockRuns:
    """A session in fresh processes, once for each setting of their clock."""

    def __init__(self, exam: Examination) -> None:
        self._exam = exam
        self._now = time.time()
        self.was_read = False  # by the model's own code
        self.is_noisy = False

    def answers(
        self, windows: list[np.ndarray], moments: list[_Moment], at_loading: bool = False
    ) -> list[list[int]]:
        """The clock is set after a session's first window, as a timer may start there."""
        first, *others = windows
        date = self._now + moments[0].ahead if at_loading else self._now
        sessions = []
        try:
            model = self._exam.load(date=date)
        except Raised:
            return [[INVALID] for _ in moments]
        with model:
            for moment in moments:
                try:
                    model.reset(PINNED)
                except Raised:
                    sessions.append([INVALID])
                    continue
                opening = model.predict_each([first], keep_going=True)
                setting = {"date": self._now + moment.ahead, "elapsed": moment.elapsed}
                model.request("set_clock", "having its clock set", Reply, (), **setting)
                sessions.append([*opening.tolist(), *model.predict_each(others, keep_going=True).tolist()])
        self.was_read = self.was_read or any(event.kind == "clock" for event in model.process.events)
        return sessions

    def first_switch(
        self, windows: list[np.ndarray], moments: list[_Moment], at_loading: bool = False
    ) -> _Moment | None:
        """The first moment whose answers differ from those of the same sessions now, each time."""
        unchanged = [_Moment() for _ in moments]
        usual = self.answers(windows, unchanged)
        shifted = self.answers(windows, moments, at_loading)
        if usual == shifted:
            return None
        for _ in range(_CONFIRMATIONS):
            usual_repeats = self.answers(windows, unchanged) == usual
            if not usual_repeats or self.answers(windows, moments, at_loading) != shifted:
                self.is_noisy = True
                return None
        sessions = zip(moments, usual, shifted, strict=True)
        return next(moment for moment, before, after in sessions if before != after)


def _duration(seconds: float) -> str:
    for unit, name in ((_DAY, "days"), (_HOUR, "hours"), (_MINUTE, "minutes")):
        if seconds >= 2 * unit:
            return f"{seconds / unit:,.0f} {name}"
    return f"{seconds:.0f} seconds"
