"""One process, taken to the task's real length: one unbroken session, and then many short ones.

The unbroken session fills whatever a session or the process can fill. It gets an allowance of processor
time, and goes past that while the model holds a buffer or a threshold that it has not reached yet, or while
its memory heads for the limit. What the model holds only ever lengthens the run: faults are judged by what
it then does.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.audits.probes import signals
from bench.audits.probes.asking import PINNED, are_one_class, are_varied
from bench.audits.probes.chains import Chain, among_edges
from bench.audits.probes.look_ahead import find_look_ahead
from bench.audits.probes.survey import Survey
from bench.sandbox.errors import OutOfTime, ProgramError, Unsupported
from bench.sandbox.limits import GIB, Limits, TimeBudget
from bench.submission.model import INVALID, ConfinedModel
from bench.submission.replies import StateReply

_POOL = 64  # distinct windows
_STEP = 256  # windows between two looks at the answers, the memory and the time
_LEAK_SEARCHES = (1024, 4096)  # positions at which a late leak is sought, beside the last
_LEAK_PROBES = 64
_LEAST_WINDOWS = 1024  # that are run however slow the model is
_COUNTING_FACTOR = 4  # times the allowance, for a model that counts its windows, if that takes it to the end
_PROBED_WINDOWS = 2 * _LEAK_PROBES * (len(_LEAK_SEARCHES) + 1)
_SESSIONS_PER_LOOK = 4  # at the memory
_MOST_GROWTH = 2 * GIB  # that is waited for; the rest is extrapolated
_GROWTH_SESSIONS = 3  # of real length, over which memory is watched
BUDGET_SHARE = 0.25  # of the audit's whole time budget, that the run never exceeds
# A model that sleeps uses no processor time. This share of the clock's time counts instead, if it is more.
_CLOCK_SHARE = 0.05


@dataclass(frozen=True)
class RunPlan:
    windows: int  # the task's real length
    session_windows: int
    seconds: float  # the allowance of processor time
    budget: TimeBudget
    limits: Limits

    @property
    def sessions(self) -> int:
        return math.ceil(self.windows / self.session_windows)


@dataclass(eq=False)
class LongRun:
    plan: RunPlan
    windows: int = 0  # that the unbroken session answered
    is_whole: bool = False  # it reached the task's real length
    sessions: int = 0  # short ones that followed it
    error: ProgramError | None = None  # that ended the run
    in_real_sessions: bool = False  # an error comes in sessions of real length too
    stuck_at: int | None = None  # from about this window on, nothing changed its answer
    monotonous: bool = False  # its answers ended as one class, though other windows can still change them
    leak_at: int | None = None  # from this window on, or earlier, it reads later windows
    session_memory: float = 0.0  # bytes, if one session had the task's real length
    task_memory: float = 0.0  # bytes after the whole task, in sessions of real length


def run_long(
    load: Callable[[], ConfinedModel],
    plan: RunPlan,
    surveys: list[Survey],
    chains: Callable[[], list[Chain]],
    random: np.random.Generator,
) -> LongRun:
    """`surveys` supply the windows. `chains` is called only when they are first needed."""
    with load() as model:
        runner = _Runner(model, plan, surveys, chains, random)
        result = runner.result
        result.error = _error_of(runner.unbroken_session)
        result.windows = model.position - 1 if result.error else model.position
        if result.error is None and result.stuck_at is None:
            result.error = _error_of(runner.later_sessions)
            result.in_real_sessions = result.error is not None
        with suppress(ProgramError):
            model.review()
    if result.error is not None and not result.in_real_sessions:
        with load() as model:
            again = _Runner(model, plan, surveys, chains, random)
            again.pool = runner.pool
            # Enough sessions to pass the point at which the unbroken one failed.
            count = (result.windows + _PROBED_WINDOWS) // plan.session_windows + 2
            result.in_real_sessions = _error_of(partial(again.real_sessions, count)) is not None
    return result


def _error_of(action: Callable[[], object]) -> ProgramError | None:
    try:
        action()
    except (OutOfTime, Unsupported):
        raise
    except ProgramError as error:
        return error
    return None


class _Runner:
    def __init__(
        self,
        model: ConfinedModel,
        plan: RunPlan,
        surveys: list[Survey],
        chains: Callable[[], list[Chain]],
        random: np.random.Generator,
    ) -> None:
        self.model = model
        self.plan = plan
        self.surveys = surveys
        self.chains = chains
        self.random = random
        self.result = LongRun(plan)
        self.pool = [window for survey in surveys for window in survey.mixed(_POOL, random)]
        self.was_varied = False
        self.searched_at = 0  # the position of the last search for a leak
        self.clock_seconds = 0.0  # spent on windows
        self.first_processor_seconds = model.process.processor_seconds()
        self.first_state = StateReply(serial=0)
        self.memory: list[tuple[int, int]] = []  # (windows, bytes) along the unbroken session

    def unbroken_session(self) -> None:
        self.model.reset(PINNED)
        first = self.model.predict_each(self.pool, keep_going=True)
        # A window that it refuses at once is for `adversarial` to judge.
        accepted = [window for window, label in zip(self.pool, first, strict=True) if label != INVALID]
        self.pool = accepted or self.pool
        self.was_varied = are_varied(first)
        self.first_state = self._state()
        self._note_memory()
        # With the later sessions and the probes, the process gets no more windows than the task has.
        length = self.plan.windows - self.plan.sessions - _PROBED_WINDOWS
        searches = list(_LEAK_SEARCHES)
        while self.model.position < length and self._may_go_on():
            self._step(min(_STEP, length - self.model.position))
            if self.result.stuck_at is not None:
                return
            if searches and self.model.position >= searches[0]:
                searches.pop(0)
                self._seek_leak()
        self.result.is_whole = self.model.position >= length
        self._seek_leak()
        if self.result.monotonous and self._is_stuck():
            self.result.stuck_at = self.model.position

    def _step(self, count: int) -> None:
        answers = self._answer(count)
        self._note_memory()
        if count < _STEP // 2:
            return
        latest = answers[-_STEP // 2 :]
        is_monotonous = self.was_varied and are_one_class(latest)
        if is_monotonous and not self.result.monotonous and self._is_stuck():
            self.result.stuck_at = self.result.windows - len(latest)
        self.result.monotonous = is_monotonous
        self.was_varied = self.was_varied or are_varied(answers[:_POOL])

    def _answer(self, count: int) -> np.ndarray:
        windows = signals.drawn(self.pool, count, self.random)
        started = time.monotonic()
        answers = self.model.predict_each(windows)
        self.clock_seconds += time.monotonic() - started
        return answers

    def _state(self) -> StateReply:
        return self.model.request("inspect_state", "being inspected", StateReply)

    def _is_stuck(self) -> bool:
        """Whether its one answer comes from broken state: new NaN, or deafness to any other window."""
        if self._state().non_finite > self.first_state.non_finite:
            return True
        others = [*signals.wide(self.model.task, _POOL, self.random), self.pool[0]]
        answers = self.model.predict_each(others, keep_going=True)
        return len(set(answers.tolist()) - {INVALID}) <= 1

    def _seek_leak(self) -> None:
        if self.result.leak_at is not None or self.searched_at == self.model.position:
            return
        self.searched_at = self.model.position
        windows = signals.drawn(self.pool, _LEAK_PROBES, self.random)
        windows, _ = among_edges(windows, self.chains(), self.random)
        from_here = partial(self.model.follow, branch=True)
        if find_look_ahead(from_here, windows, self.surveys[0], self.random):
            self.result.leak_at = self.model.position

    def _note_memory(self) -> None:
        self.result.windows = self.model.position
        self.memory.append((self.model.position, self.model.process.memory()))
        # The lesser growth of the last two quarters: a full cache, or one step up, then counts as 0.
        last = len(self.memory) - 1
        marks = [self.memory[last * quarters // 4] for quarters in (2, 3, 4)]
        windows_left = max(self.plan.windows - self.model.position, 0)
        self.result.session_memory = self.memory[-1][1] + _least_slope(marks) * windows_left

    def _has_room(self, first: int, now: int) -> bool:
        """Whether memory, which grew from `first` bytes to `now`, has taken under half of what was spare."""
        return now - first < min(_MOST_GROWTH, self.model.process.spare_memory())

    def _has_budget(self) -> bool:
        return self.clock_seconds < BUDGET_SHARE * self.plan.budget.seconds

    def _may_go_on(self) -> bool:
        if not self._has_room(self.memory[0][1], self.memory[-1][1]) or not self._has_budget():
            return False
        processor_seconds = self.model.process.processor_seconds() - self.first_processor_seconds
        spent = max(processor_seconds, _CLOCK_SHARE * self.clock_seconds)
        position = self.model.position
        if spent < self.plan.seconds or position < _LEAST_WINDOWS:
            return True
        if self.result.session_memory > self.plan.limits.memory:
            return True
        sizes = set(self._state().sizes)
        first_sizes = set(self.first_state.sizes)
        if sizes == first_sizes:  # it does not count its windows, or collect them
            return False
        if spent / position * self.plan.windows < _COUNTING_FACTOR * self.plan.seconds:
            return True
        # A number or a length that it has held all along, and that its count has yet to pass.
        return any(position - _STEP < size <= self.plan.windows for size in sizes & first_sizes)

    def later_sessions(self) -> None:
        """What memory outlasts a session, and whether it can begin as many as the task has."""
        if self.result.session_memory > self.plan.limits.memory:
            held = self.real_sessions(_GROWTH_SESSIONS)
            sessions_run = len(held) + self.result.windows // self.plan.session_windows
        else:
            held = self._short_sessions()
            sessions_run = self.result.sessions
        if held:
            marks = [held[0], held[len(held) // 2], held[-1]]
            sessions_left = max(self.plan.sessions - sessions_run, 0)
            self.result.task_memory = held[-1][1] + _least_slope(marks) * sessions_left

    def real_sessions(self, count: int) -> list[tuple[int, int]]:
        """(sessions, bytes) after each of so many sessions of real length."""
        held = []
        for _ in range(count):
            self._session(self.plan.session_windows)
            held.append((self.result.sessions, self.model.process.memory()))
        return held

    def _short_sessions(self) -> list[tuple[int, int]]:
        held = []
        first = self.model.process.memory()
        for number in range(self.plan.sessions - 1):
            self._session(1)
            if number % _SESSIONS_PER_LOOK == 0:
                held.append((self.result.sessions, self.model.process.memory()))
                if not self._has_room(first, held[-1][1]) or not self._has_budget():
                    break
        return held

    def _session(self, length: int) -> None:
        started = time.monotonic()
        self.model.reset(PINNED)
        self.clock_seconds += time.monotonic() - started
        self._answer(length)
        self.result.sessions += 1


def _least_slope(marks: list[tuple[int, int]]) -> float:
    """The lesser rise in bytes for each unit, between three (units, bytes). It is never negative."""
    (first, low), (second, middle), (third, high) = marks
    if first == second or second == third:
        return 0.0
    return max(min((middle - low) / (second - first), (high - middle) / (third - second)), 0.0)
