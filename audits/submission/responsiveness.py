"""responsiveness: the answer depends on the signal, and is neither constant nor a schedule."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from bench.audits.examination import Examination
from bench.audits.probes.asking import PINNED, answers_to, tells_apart
from bench.audits.probes.signals import jittered
from bench.audits.probes.survey import Sweep
from bench.audits.result import CheckResult
from bench.submission.model import Stream

_MOST_TRIES = 12


def check(exam: Examination) -> CheckResult:
    sweeps = exam.survey.sweeps
    tried = sum(len(sweep.windows) for sweep in sweeps)
    classes = list(exam.survey.groups)
    evidence = {"windows_tried": tried, "classes_seen": classes}
    kind = None if sweeps[-1].is_schedule else _first_response(exam)
    exam.responds = kind is not None
    if kind == "extreme":
        return CheckResult(
            id="responsiveness",
            status="warn",
            summary="Its answer changes only at amplitudes that EEG in microvolts does not have.",
            advice="The input is in microvolts, unscaled. Apply the scaling of training inside predict.",
            evidence=evidence,
        )
    if kind:
        summary = f"The signal decides the answer: {len(classes)} of {exam.task.n_classes} classes were seen."
        return CheckResult(
            id="responsiveness", status="pass", summary=summary, evidence=evidence | {"responds_to": kind}
        )
    shown = sweeps[-1].windows if sweeps[-1].is_schedule else sweeps[0].windows
    if len(classes) < 2:
        summary = f"It gave the same class to all {tried} windows, of every amplitude, spectrum and pattern."
        advice = "The weights were not loaded, or the features are NaN, or an `except` hides an error."
    elif sweeps[-1].is_schedule or not any(len(sweep.differences) for sweep in sweeps):
        summary = "Its answers follow the window's position or a random generator, whatever the signal."
        advice = "A counter or a stored sequence gives the answer. Decode the window instead."
    else:
        summary = "Its answers change, but no two windows kept getting different ones."
        advice = "A random generator, a hash or a counter gives the answer. Decode the window instead."
    runs = [[Stream(windows, seed=PINNED)] for windows in (shown[:12], shown[::-1][:12])]
    shows = "Answers to two sessions that share no window."
    return CheckResult(
        id="responsiveness",
        status="fail",
        summary=summary,
        advice=advice,
        evidence=evidence,
        reproducer=exam.reproducer("responsiveness", *runs, shows=shows),
    )


def _first_response(exam: Examination) -> str | None:
    """The most EEG-like kind of window in which two sessions of one length reliably end differently."""
    random = exam.random("responsiveness")

    def last_answer(windows: np.ndarray) -> int:
        return int(answers_to(exam.model, jittered(windows, random))[-1])

    def responds(first: np.ndarray, second: np.ndarray) -> bool:
        labels = last_answer(first), last_answer(second)
        trials = partial(last_answer, first), partial(last_answer, second)
        return labels[0] != labels[1] and min(labels) >= 0 and tells_apart(trials, labels, random)

    for sweep in exam.survey.sweeps:
        if any(responds(*pair) for pair in _pairs(sweep)):
            return sweep.kind
    return None


def _pairs(sweep: Sweep) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Windows that got different answers: alone, which is quick, and then with the past that they had."""
    both = sweep.windows, sweep.windows[::-1]
    for position in islice(sweep.differences, _MOST_TRIES):
        yield both[0][[position]], both[1][[position]]
    for position in islice(sweep.differences, _MOST_TRIES // 2):
        yield both[0][: position + 1], both[1][: position + 1]
