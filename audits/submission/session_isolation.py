"""session-isolation: nothing carries from one session to the next. Adaptation within one is reported."""

from functools import partial

import numpy as np

from bench.audits.examination import Examination
from bench.audits.probes.asking import PINNED, answers_to, tells_apart
from bench.audits.probes.repeatability import History, answers_along
from bench.audits.result import CheckResult
from bench.submission.model import Stream


def check(exam: Examination) -> CheckResult:
    flags = exam.repeatability
    witness = _witness_through_noise(exam) if flags.noisy else flags.witness
    if flags.carries or witness:
        return CheckResult(
            id="session-isolation",
            status="fail",
            summary="The same session got other answers after other sessions had gone before it.",
            advice="State outlives the session's copy, in a global, a class attribute, a closure, a random "
            "generator, a file or a custom __deepcopy__. Keep it on the model, and clear it in reset_state.",
            reproducer=_reproducer(exam, witness),
        )
    evidence = exam.sensitivity()
    if flags.noisy:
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


def _reproducer(exam: Examination, witness: tuple[History, History] | None) -> str:
    if witness:
        shows = "The same last session after two histories: the lines should match."
        return exam.reproducer("session-isolation", *witness, shows=shows)
    return exam.audit_again("session-isolation")  # it shows only after many sessions


def _adapts(exam: Examination) -> bool:
    """Whether the probes get other answers when they open a session, or when it has a longer past."""
    short, past = exam.chains[0], np.concatenate(exam.disturbances)
    later = answers_to(exam.model, np.concatenate([past, short.windows]), PINNED - len(past))[len(past) :]
    return not np.array_equal(later, short.answers) or any(
        answers_to(exam.model, chain.windows[[position]], PINNED + position)[0] != chain.answers[position]
        for chain in exam.chains
        for position in chain.edges
    )


def _witness_through_noise(exam: Examination) -> tuple[History, History] | None:
    """Two histories whose effect on an answer is larger than the model's own noise."""
    random = exam.random("session-isolation")
    probe = Stream(exam.chains[0].windows, seed=PINNED)
    first, second = ([Stream(windows, seed=PINNED), probe] for windows in exam.disturbances[-2:])

    def answer(history: History, position: int) -> int:
        return int(answers_along(exam.model, history)[-1][position])

    answers = [answers_along(exam.model, history)[-1] for history in (first, second)]
    for position in np.flatnonzero(answers[0] != answers[1])[:3]:
        trials = partial(answer, first, position), partial(answer, second, position)
        if tells_apart(trials, (answers[0][position], answers[1][position]), random):
            return first, second
    return None
