"""session-isolation: nothing carries from one session to the next. Adaptation within one is reported."""

from functools import partial

import numpy as np

from bench.audits.examination import Examination
from bench.audits.probes.asking import PINNED, answers_to, tells_apart
from bench.audits.probes.repeatability import History, answers_along
from bench.audits.result import CheckResult
from bench.submission.model import Stream

_MOST_TRIES = 3


def check(exam: Examination) -> CheckResult:
    found = exam.repeatability
    example = _example_through_noise(exam) if found.noisy else found.example
    if found.carries or example:
        return CheckResult(
            id="session-isolation",
            status="fail",
            summary="The same session got other answers after other sessions had gone before it.",
            advice="State outlives the session's copy, in a global, a class attribute, a closure, a random "
            "generator, a file or a custom __deepcopy__. Keep it on the model, and clear it in reset_state.",
            reproducer=_reproducer(exam, example),
        )
    evidence = exam.sensitivity()
    if found.noisy:
        summary = "No carry-over was found, but its answers do not repeat, so only a blatant one would show."
        return CheckResult(id="session-isolation", status="warn", summary=summary, evidence=evidence)
    adapts = _adapts(exam)
    kind = "It adapts within a session, which is legal." if adapts else "It showed no state within a session."
    return CheckResult(
        id="session-isolation",
        status="pass",
        summary=f"Earlier sessions changed none of {evidence['boundary_probes']} probes. {kind}",
        evidence=evidence | {"adapts_within_session": adapts},
    )


def _reproducer(exam: Examination, example: tuple[History, History] | None) -> str:
    if example is None:  # it shows only after many sessions
        return exam.audit_again("session-isolation")
    shows = "The same last session after two histories: the lines should match."
    return exam.reproducer("session-isolation", *example, shows=shows)


def _adapts(exam: Examination) -> bool:
    """Whether the probes get other answers when their session has a longer past, or when they open one.

    Each seed is such that a probe meets the global random generators in the state that it was built with.
    """
    short = exam.chains[0]
    past = [window for session in exam.disturbances for window in session]
    answers = answers_to(exam.model, past + short.windows, seed=PINNED - len(past))
    if not np.array_equal(answers[len(past) :], short.answers):
        return True
    for chain in exam.chains:
        for position in chain.edges:
            (alone,) = answers_to(exam.model, [chain.windows[position]], seed=PINNED + position)
            if alone != chain.answers[position]:
                return True
    return False


def _example_through_noise(exam: Examination) -> tuple[History, History] | None:
    """Two histories whose effect on an answer is larger than the model's own noise."""
    random = exam.random("session-isolation")
    probe = Stream(exam.chains[0].windows, seed=PINNED)
    first = [Stream(exam.disturbances[-2], seed=PINNED), probe]
    second = [Stream(exam.disturbances[-1], seed=PINNED), probe]

    def answer(history: History, position: int) -> int:
        return answers_along(exam.model, history)[-1][position]

    after_first = answers_along(exam.model, first)[-1]
    after_second = answers_along(exam.model, second)[-1]
    for position in np.flatnonzero(np.not_equal(after_first, after_second))[:_MOST_TRIES]:
        questions = partial(answer, first, position), partial(answer, second, position)
        if tells_apart(questions, (after_first[position], after_second[position]), random):
            return first, second
    return None
