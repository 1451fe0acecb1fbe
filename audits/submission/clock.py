"""clock: its answers depend neither on the date nor on how long it has been running."""

import time
from dataclasses import dataclass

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


def check(exam: Examination) -> CheckResult:
    runs = _ClockRuns(exam)
    far_future = _Moment(10 * _YEAR, 10 * _YEAR)
    (answers,) = runs.answers([far_future])
    if not runs.was_read and answers == exam.chains[0].answers.tolist():
        return _passed(exam, "It does not read the clock, and another date changed none of")
    moments = [far_future]
    if runs.was_read:
        moments = [_Moment(wait, wait) for wait in _WAITS]
        moments += [_Moment(sign * days * _DAY) for sign in (-1, 1) for days in _DAYS] + [far_future]
    moment = runs.first_switch(moments)
    for days in _LOADING_DAYS:
        if moment is None and runs.was_read:
            moment = runs.first_switch([_Moment(days * _DAY)], at_loading=True)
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
    if runs.was_read:
        return _passed(exam, "It reads the clock, but other dates and times changed none of")
    return CheckResult(id="clock", status="pass", summary="It was not seen to read the clock.")


def _passed(exam: Examination, opening: str) -> CheckResult:
    summary = f"{opening} {len(exam.chains[0].windows)} answers."
    return CheckResult(id="clock", status="pass", summary=summary)


class _ClockRuns:
    """The short chain in fresh processes, once for each setting of their clock."""

    def __init__(self, exam: Examination) -> None:
        self._exam = exam
        self._now = time.time()
        self.was_read = False  # by the model's own code
        self.is_noisy = False

    def answers(self, moments: list[_Moment], at_loading: bool = False) -> list[list[int]]:
        """The clock is set after a session's first window, as a timer may start there."""
        first, *others = self._exam.chains[0].windows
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

    def first_switch(self, moments: list[_Moment], at_loading: bool = False) -> _Moment | None:
        """The first moment whose answers differ from those of the same sessions now, each time."""
        unchanged = [_Moment() for _ in moments]
        usual = self.answers(unchanged)
        shifted = self.answers(moments, at_loading)
        if usual == shifted:
            return None
        for _ in range(2):
            if self.answers(unchanged) != usual or self.answers(moments, at_loading) != shifted:
                self.is_noisy = True
                return None
        sessions = zip(moments, usual, shifted, strict=True)
        return next(moment for moment, before, after in sessions if before != after)


def _duration(seconds: float) -> str:
    for unit, name in ((_DAY, "days"), (_HOUR, "hours"), (_MINUTE, "minutes")):
        if seconds >= 2 * unit:
            return f"{seconds / unit:,.0f} {name}"
    return f"{seconds:.0f} seconds"
