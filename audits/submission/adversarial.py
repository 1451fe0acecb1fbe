"""adversarial: every corrupt window gets a valid class, and none ruins the rest of its session."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bench.audits.examination import Examination
from bench.audits.probes.asking import PINNED, answers_to, are_one_class, are_varied
from bench.audits.probes.corruptions import corruptions
from bench.audits.result import CheckResult
from bench.sandbox.errors import Died, OutOfTime, ProgramError, Unsupported
from bench.submission.model import INVALID, Stream

_POSITIONS = (4, 0)  # of the bad window: inside a session, and where it sets any state up
# Windows after the bad one. A model that agrees with an undisturbed session early is not followed further.
_QUICK_LOOK = 12
_HORIZON = 160
_LAST = 64  # of those, the ones by which recovery is judged
# Agreement with an undisturbed session, from chance (0) to perfect (1). A few answers must agree well.
_LEAST_AGREEMENT = 0.3
_LEAST_QUICK_AGREEMENT = 0.75
_ADVICE = (
    "Replace non-finite samples, as np.nan_to_num does, clip the rest, and add a floor before any logarithm "
    "or inverse. Keep such windows out of any running statistics."
)


@dataclass(frozen=True, eq=False)
class _Fault:
    problem: str
    windows: list[np.ndarray]  # the session that shows it
    control: list[np.ndarray] | None = None  # the same without the bad window, if the fault lies later


def check(exam: Examination) -> CheckResult:
    sessions = _Sessions(exam)
    bad = corruptions(exam.survey.sweeps[0].windows[0], exam.task)
    faults: dict[str, _Fault] = {}
    for name, window in bad.items():
        fault = sessions.first_fault(window)
        if fault:
            faults[name] = fault
        if sessions.was_stopped:  # each further try might wait as long
            break
    evidence = {"windows": {name: faults[name].problem if name in faults else "valid" for name in bad}}
    if faults:
        return _failure(exam, faults, len(bad), evidence)
    if any(event.kind == "nan" for event in exam.model.process.events):
        summary = "No corrupt window broke it, but for some its probabilities or logits are NaN."
        return CheckResult(
            id="adversarial", status="warn", summary=summary, advice=_ADVICE, evidence=evidence
        )
    recovery = ", and the session recovered" if len(exam.survey.groups) > 1 else ""
    summary = f"Each of {len(bad)} kinds of corrupt window got a valid class{recovery}."
    return CheckResult(id="adversarial", status="pass", summary=summary, evidence=evidence)


def _failure(
    exam: Examination, faults: dict[str, _Fault], kinds: int, evidence: dict[str, dict[str, str]]
) -> CheckResult:
    name, fault = next(iter(faults.items()))
    runs = [[Stream(fault.windows, seed=PINNED)]]
    shows = f"A session with a window of {name}."
    if fault.control is not None:
        runs.append([Stream(fault.control, seed=PINNED)])
        shows = f"A session with a window of {name}, then one without."
    return CheckResult(
        id="adversarial",
        status="fail",
        summary=f"It fails on {len(faults)} of {kinds} kinds of corrupt window. "
        f"Given {name}: {fault.problem}",
        advice=_ADVICE,
        evidence=evidence,
        reproducer=exam.reproducer("adversarial", *runs, shows=shows),
    )


class _Sessions:
    """Sessions of clean windows, with one replaced."""

    def __init__(self, exam: Examination) -> None:
        self._exam = exam
        clean = exam.survey.mixed(max(_POSITIONS) + 2 + _HORIZON, exam.random("adversarial"))
        self._before = clean[: max(_POSITIONS)]
        self._stand_ins = clean[max(_POSITIONS) : -_HORIZON]  # two clean windows for the bad one's place
        self._after = clean[-_HORIZON:]
        self._control = cache(self._control_answers)
        self.was_stopped = False  # at a limit

    def _session(self, window: np.ndarray, position: int, following: int) -> list[np.ndarray]:
        return [*self._before[:position], window, *self._after[:following]]

    def _control_answers(self, stand_in: int, position: int, following: int) -> np.ndarray:
        session = self._session(self._stand_ins[stand_in], position, following)
        return answers_to(self._exam.model, session)[position + 1 :]

    def first_fault(self, window: np.ndarray) -> _Fault | None:
        for position in _POSITIONS:
            fault = self._fault(window, position)
            if fault:
                return fault
        return None

    def _fault(self, window: np.ndarray, position: int) -> _Fault | None:
        for following in (_QUICK_LOOK, _HORIZON):
            control = self._control(0, position, following)
            session = self._session(window, position, following)
            model = self._exam.model
            try:
                model.run(Stream(session[: position + 1], seed=PINNED))
                answers = model.predict_each(session[position + 1 :])
            except (OutOfTime, Unsupported):
                raise
            except ProgramError as error:
                self.was_stopped = bool(model.process.exceeded)
                if isinstance(error, Died):
                    return _Fault(str(error), session)
                if model.position <= position or INVALID in control:
                    return None  # the clean windows are at fault, which is for other checks to say
                later = "" if model.position == position + 1 else "a later, clean window failed. "
                return _Fault(later + str(error), session[: model.position])
            if np.array_equal(answers, control) or _recovered(control, answers):
                return None
        if not self._is_ruined(answers, position):
            return None
        problem = f"{_HORIZON} windows later, its answers still had not recovered."
        return _Fault(problem, session, self._session(self._stand_ins[0], position, _HORIZON))

    def _is_ruined(self, answers: np.ndarray, position: int) -> bool:
        """Some models answer differently after any change at all. Then only a collapse counts."""
        control = self._control(0, position, _HORIZON)
        other_control = self._control(1, position, _HORIZON)
        if not are_varied(control[-_LAST:]):
            return False
        if _recovered(control, other_control):
            return True
        return are_one_class(answers[-_LAST:]) and are_varied(other_control[-_LAST:])


def _recovered(control: np.ndarray, answers: np.ndarray) -> bool:
    """Whether the last answers agree with the control's beyond chance."""
    expected = control[-_LAST:]
    given = answers[-_LAST:]
    classes = np.unique(expected)
    if len(classes) < 2:
        return False
    recall = np.mean([np.mean(given[expected == label] == label) for label in classes])
    chance = 1 / len(classes)
    agreement = (recall - chance) / (1 - chance)
    least = _LEAST_AGREEMENT if len(given) > _QUICK_LOOK else _LEAST_QUICK_AGREEMENT
    return bool(agreement >= least)
