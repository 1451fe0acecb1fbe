"""One long session, as single windows and as one batch, for faults that start late or reach far in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.audits.probes.asking import answers_to
from bench.audits.probes.chains import Chain, among_edges
from bench.audits.probes.signals import affordable
from bench.audits.probes.survey import Survey
from bench.sandbox.errors import OutOfTime, ProgramError
from bench.submission.model import INVALID, ConfinedModel, Stream, distinct

_LENGTH = 512
_MOST_CUTS = 3


@dataclass(frozen=True, eq=False)
class LongBatch:
    chain: Chain  # its answers are to single windows, and its cuts are where the batch's differ
    batched: np.ndarray | None  # None if the model cannot take so large a batch, which is no fault


def run_long_batch(
    model: ConfinedModel, survey: Survey, chains: Sequence[Chain], random: np.random.Generator
) -> LongBatch:
    length = affordable(model.task, _LENGTH)
    windows, edges = among_edges(survey.session(length, random), chains, random)
    try:  # unpinned, as the global generators would restart once for the batch, but at each single window
        batched = model.run(Stream(windows, batch=length))
        single = _single_answers(model, windows, batched, survey.looks_stateless)
    except OutOfTime:
        raise
    except ProgramError:  # what breaks in a long session is for the long run to find
        unanswered = Chain(windows, np.full(length, INVALID), cuts=(), edges=edges)
        return LongBatch(unanswered, batched=None)
    differing = np.flatnonzero((single != batched) & (single != INVALID))
    return LongBatch(Chain(windows, single, differing[:_MOST_CUTS].tolist(), edges), batched)


def _single_answers(
    model: ConfinedModel, windows: list[np.ndarray], batched: np.ndarray, stateless: bool
) -> np.ndarray:
    """A stateless model is asked each distinct window once, unless that disagrees with the batch."""
    if stateless:
        pool, order = distinct(windows)
        answers = answers_to(model, pool, seed=None)[order]
        if np.array_equal(answers, batched):
            return answers
    return answers_to(model, windows, seed=None)
