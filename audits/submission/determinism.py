"""determinism: the same stream gives the same answers, in a fresh process too."""

import numpy as np

from bench.audits.examination import Examination
from bench.audits.probes.repeatability import answers_along
from bench.audits.reproduce import Run
from bench.audits.result import CheckResult
from bench.submission.model import Stream

_LONG_SESSION = 200  # windows, for randomness that is rare rather than faint
_ADVICE = (
    "Call eval() on networks, load every weight, seed any generator in reset_state, and do not depend on "
    "the clock, on hash() or on the order of a set."
)


def check(exam: Examination) -> CheckResult:
    # Unpinned this time, in processes that differ in their random state and in how they hash text.
    long = exam.survey.varied(_LONG_SESSION, exam.random("determinism"))
    history = [*(Stream(chain.windows) for chain in exam.chains), Stream(long)] * 2
    runs = [Run(history, variant=1), Run(history, variant=2, interpreter=1)]
    answers = []
    for run in runs:
        with exam.load(run.variant, run.interpreter) as model:
            answers.append(np.concatenate(answers_along(model, history)))
    between = int(np.sum(answers[0] != answers[1]))
    within = int(np.sum(np.not_equal(*np.split(answers[0], 2))))
    evidence = {"windows": len(answers[0]), "changed_in_fresh_process": between, "changed_on_replay": within}

    if between or exam.repeatability.noisy:
        summary = "The same stream got other answers in a fresh process"
        summary += f", for {between} of {len(answers[0])} windows." if between else "."
        shown = _first_difference(runs, answers)
    elif exam.repeatability.carries and (exam.repeatability.carries_signal or not within):
        summary = "Fresh processes agree, but earlier sessions change the answers: see session-isolation."
        return CheckResult(id="determinism", status="warn", summary=summary, evidence=evidence)
    elif within:
        summary = f"The same stream got other answers when played again, for {within} windows."
        half = len(history) // 2
        changed = _first_session(history, *np.split(answers[0], 2))
        shown = [Run(history[: changed + 1], 1), Run(history[: half + changed + 1], 1)]
    else:
        summary = f"{len(answers[0])} windows got the same answers when played again and in a fresh process."
        return CheckResult(
            id="determinism", status="pass", summary=summary, evidence=evidence | exam.sensitivity()
        )
    return CheckResult(
        id="determinism",
        status="fail",
        summary=summary,
        advice=_ADVICE,
        evidence=evidence,
        reproducer=exam.reproducer(
            "determinism", *shown, shows="The same windows twice: the lines should match."
        ),
    )


def _first_session(history: list[Stream], first: np.ndarray, second: np.ndarray) -> int:
    """The index of the first session in which two joined rows of answers differ."""
    ends = np.cumsum([len(session.windows) for session in history])
    return int(np.searchsorted(ends, np.argmax(first != second), side="right"))


def _first_difference(runs: list[Run], answers: list[np.ndarray]) -> list[Run]:
    stop = _first_session(list(runs[0].sessions), *answers) + 1
    return [Run(run.sessions[:stop], run.variant, run.interpreter) for run in runs]
