"""determinism: the same stream gives the same answers, in a fresh process too."""

from dataclasses import replace
from typing import Any

from bench.audits.examination import Examination
from bench.audits.probes.repeatability import Answers, answers_along
from bench.audits.reproduce import Replay
from bench.audits.result import CheckResult
from bench.submission.model import Stream

_LONG_SESSION = 200  # windows, for randomness that is rare rather than faint
_ADVICE = (
    "Call eval() on networks, load every weight, seed any generator in reset_state, and do not depend on "
    "the clock, on hash() or on the order of a set."
)


def check(exam: Examination) -> CheckResult:
    # Unpinned this time, in processes that differ in their random state and in how they hash text.
    once = [Stream(chain.windows) for chain in exam.chains]
    once.append(Stream(exam.survey.session(_LONG_SESSION, exam.random("determinism"))))
    one_process = Replay(once + once, variant=1)
    other_process = Replay(once, variant=2, interpreter=1)
    answers = _answers(exam, one_process)
    other_answers = _answers(exam, other_process)
    first_play, second_play = answers[: len(once)], answers[len(once) :]
    windows = sum(map(len, first_play))
    between = _count_changes(first_play, other_answers)
    within = _count_changes(first_play, second_play)
    evidence: dict[str, Any] = {
        "windows": windows,
        "changed_in_fresh_process": between,
        "changed_on_replay": within,
    }

    pinned = exam.repeatability
    if between or pinned.noisy:
        extent = f", for {between} of {windows} windows" if between else ""
        summary = f"The same stream got other answers in a fresh process{extent}."
        sessions = _first_change(first_play, other_answers) + 1
        return _failure(exam, summary, evidence, _cut(one_process, sessions), _cut(other_process, sessions))
    if pinned.carries and (pinned.carries_signal or not within):
        summary = "Fresh processes agree, but earlier sessions change the answers: see session-isolation."
        return CheckResult(id="determinism", status="warn", summary=summary, evidence=evidence)
    if within:
        summary = f"The same stream got other answers when played again, for {within} windows."
        sessions = _first_change(first_play, second_play) + 1
        shown = _cut(one_process, sessions), _cut(one_process, len(once) + sessions)
        return _failure(exam, summary, evidence, *shown)
    summary = f"{windows} windows got the same answers when played again and in a fresh process."
    return CheckResult(
        id="determinism", status="pass", summary=summary, evidence=evidence | exam.sensitivity()
    )


def _answers(exam: Examination, replay: Replay) -> Answers:
    with exam.load(replay.variant, interpreter=replay.interpreter) as model:
        return answers_along(model, replay.streams)


def _count_changes(first: Answers, second: Answers) -> int:
    sessions = zip(first, second, strict=True)
    return sum(a != b for one, other in sessions for a, b in zip(one, other, strict=True))


def _first_change(first: Answers, second: Answers) -> int:
    """The index of the first session whose answers differ, or 0 if none does."""
    changed = [one != other for one, other in zip(first, second, strict=True)]
    return changed.index(True) if any(changed) else 0


def _cut(replay: Replay, sessions: int) -> Replay:
    return replace(replay, streams=replay.streams[:sessions])


def _failure(exam: Examination, summary: str, evidence: dict[str, Any], *shown: Replay) -> CheckResult:
    shows = "The same windows twice: the lines should match."
    return CheckResult(
        id="determinism",
        status="fail",
        summary=summary,
        advice=_ADVICE,
        evidence=evidence,
        reproducer=exam.reproducer("determinism", *shown, shows=shows),
    )
