"""Whether the signal, and nothing else, can change a model's answer."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bench.audits.probes.asking import answers_to, tells_apart
from bench.audits.probes.signals import jittered
from bench.audits.probes.survey import Survey, Sweep
from bench.submission.model import INVALID, ConfinedModel

_MOST_TRIES = 12  # for each sweep


def first_response(model: ConfinedModel, survey: Survey, random: np.random.Generator) -> str | None:
    """The most EEG-like kind of window in which two sessions of one length reliably end differently."""
    if survey.sweeps[-1].is_schedule:
        return None

    def last_answer(windows: np.ndarray) -> int:
        return int(answers_to(model, jittered(windows, random))[-1])

    def responds(first: np.ndarray, second: np.ndarray) -> bool:
        labels = last_answer(first), last_answer(second)
        if labels[0] == labels[1] or INVALID in labels:
            return False
        return tells_apart((partial(last_answer, first), partial(last_answer, second)), labels, random)

    for sweep in survey.sweeps:
        if any(responds(first, second) for first, second in _pairs(sweep)):
            return sweep.kind
    return None


def _pairs(sweep: Sweep) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Windows that got different answers: alone, which is quick, and then with the past that they had."""
    forward = sweep.windows
    backward = sweep.windows[::-1]
    for position in sweep.differences[:_MOST_TRIES]:
        yield forward[[position]], backward[[position]]
    for position in sweep.differences[: _MOST_TRIES // 2]:
        yield forward[: position + 1], backward[: position + 1]
