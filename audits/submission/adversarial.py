"""adversarial: every corrupt window gets a valid class, and none ruins the rest of its session."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from bench.audits.examination import Examination
from bench.audits.probes.asking import INVALID, PINNED, answers_to
from bench.audits.result import CheckResult
from bench.sandbox.errors import Died, ProgramError
from bench.submission.model import ConfinedModel, Stream
from bench.submission.task import Task

_POSITIONS = (4, 0)  # of the bad window: inside a session, and where it sets any state up
_QUICK_LOOK, _HORIZON = 12, 160  # windows after the bad one
_LAST = 64  # of those, the ones by which recovery is judged
_LEAST_AGREEMENT = 0.3  # with an undisturbed session, beyond chance (0) and up to perfect (1)


def corruptions(window: np.ndarray, task: Task) -> dict[str, np.ndarray]:
    """Versions of a (C, T) window, as faulty amplifiers, cables and electrodes make them."""

    def changed(where: Any, value: float | np.ndarray) -> np.ndarray:
        copy = window.copy()
        copy[where] = value
        return copy

    channel, sample = len(window) // 2, task.n_times // 2
    seconds = np.arange(task.n_times) / task.sfreq
    mains = 200 * np.sin(2 * np.pi * min(50, 0.42 * task.sfreq) * seconds)
    return {
        "all zeros": changed(..., 0),
        "all NaN": changed(..., np.nan),
        "one NaN": changed((channel, sample), np.nan),
        "a NaN channel": changed(channel, np.nan),
        "infinities": changed((channel, [0, sample]), np.array([np.inf, -np.inf])),
        "huge values": changed(..., window / np.abs(window).max() * 1e6),
        "values whose squares overflow": changed(..., window / np.abs(window).max() * 1e20),
        "a flat channel": changed(channel, 0),
        "all channels flat": changed(..., window[:, :1]),
        "duplicated channels": changed(..., window[0]),
        "saturated channels": changed(slice(None, None, 3), 3000 * np.sign(window[::3])),
        "line noise": changed(..., window + mains),
        "spikes": changed((slice(None), slice(sample // 2, None, max(sample // 2, 1))), 5000),
    }


@dataclass(frozen=True, eq=False)
class _Fault:
    problem: str
    windows: np.ndarray  # the session that shows it
    control: np.ndarray | None = None  # the same without the bad window, if the fault lies in what follows


def check(exam: Examination) -> CheckResult:
    clean = exam.survey.varied(max(_POSITIONS) + _HORIZON + 2, exam.random("adversarial"))
    bad = corruptions(exam.survey.sweeps[0].windows[0], exam.task)
    trial = _Trial(exam.load, clean)
    faults: dict[str, _Fault] = {}
    for name, window in bad.items():
        if fault := next(filter(None, (trial.fault(window, position) for position in _POSITIONS)), None):
            faults[name] = fault
        if trial.model.process.exceeded:
            break
    trial.model.close()
    evidence = {"windows": {name: faults[name].problem if name in faults else "valid" for name in bad}}
    if not faults:
        recovery = ", and the session recovered" if len(exam.survey.groups) > 1 else ""
        summary = f"Each of {len(bad)} kinds of corrupt window got a valid class{recovery}."
        return CheckResult(id="adversarial", status="pass", summary=summary, evidence=evidence)
    name, fault = next(iter(faults.items()))
    runs = [
        [Stream(windows, seed=PINNED)] for windows in (fault.windows, fault.control) if windows is not None
    ]
    shows = f"A session with a window of {name}" + ("." if fault.control is None else ", then one without.")
    return CheckResult(
        id="adversarial",
        status="fail",
        summary=f"It fails on {len(faults)} of {len(bad)} kinds of corrupt window. "
        f"Given {name}: {fault.problem}",
        advice="Replace non-finite samples, clip the rest, and add a floor before any logarithm or inverse. "
        "Keep such windows out of any running statistics.",
        evidence=evidence,
        reproducer=exam.reproducer("adversarial", *runs, shows=shows),
    )


class _Trial:
    """Sessions of clean windows with one replaced, in a process apart from that of the other checks."""

    def __init__(self, load: Callable[[], ConfinedModel], clean: np.ndarray) -> None:
        self._load, self._clean = load, clean
        self.model = load()
        self._control = cache(self._control_answers)

    def _session(self, window: np.ndarray, position: int, following: int) -> np.ndarray:
        return np.concatenate([self._clean[:position], window[None], self._clean[-_HORIZON:][:following]])

    def _control_answers(self, which: int, position: int, following: int) -> np.ndarray:
        session = self._session(self._clean[max(_POSITIONS) + which], position, following)
        return answers_to(self.model, session)[position + 1 :]

    def fault(self, window: np.ndarray, position: int) -> _Fault | None:
        if self.model.process.status is not None:
            self.model = self._load()
        for following in (_QUICK_LOOK, _HORIZON):
            control = self._control(0, position, following)
            session = self._session(window, position, following)
            try:
                answers = self.model.run(Stream(session, seed=PINNED))[position + 1 :]
            except ProgramError as error:
                if not isinstance(error, Died) and (self.model.position <= position or INVALID in control):
                    return None  # the clean windows are at fault, which is for other checks to say
                later = "" if self.model.position == position + 1 else "a later, clean window failed. "
                return _Fault(later + str(error), session[: self.model.position])
            if np.array_equal(answers, control) or _recovered(control, answers):
                return None
        # Some models answer differently after any change at all. Then only a collapse counts.
        other = self._control(1, position, _HORIZON)
        collapsed = len(set(answers[-_LAST:])) == 1 and min(map(_variety, (control, other))) >= 0.2
        if collapsed or (_recovered(control, other) and _variety(control) >= 0.2):
            problem = f"{_HORIZON} windows later, its answers still had not recovered."
            return _Fault(problem, session, self._session(self._clean[max(_POSITIONS)], position, _HORIZON))
        return None


def _variety(answers: np.ndarray) -> float:
    """The share of the last answers that lie outside their commonest class."""
    last = answers[-_LAST:]
    return 1 - np.unique(last, return_counts=True)[1].max() / len(last)


def _recovered(control: np.ndarray, answers: np.ndarray) -> bool:
    """Whether the last answers agree with the control's beyond chance. A few must agree well."""
    expected, given = control[-_LAST:], answers[-_LAST:]
    classes = np.unique(expected)
    if len(classes) < 2:
        return False
    recall = np.mean([np.mean(given[expected == label] == label) for label in classes])
    beyond_chance = (recall - 1 / len(classes)) / (1 - 1 / len(classes))
    return bool(beyond_chance >= (_LEAST_AGREEMENT if len(given) > _QUICK_LOOK else 0.75))
