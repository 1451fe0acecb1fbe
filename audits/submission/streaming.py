"""streaming: batches of several sizes get the same answers as one window at a time."""

from dataclasses import replace

import numpy as np

from bench.audits.examination import CannotJudge, Examination
from bench.audits.probes.asking import answers_to
from bench.audits.probes.chains import Chain, survives_rounding
from bench.audits.result import CheckResult
from bench.sandbox.errors import Raised
from bench.submission.model import INVALID, BadAnswer, Stream

_SIZES = (2, 3, 7, 64)
_MOST_TRIES = 6
_REPEATS = 4


def check(exam: Examination) -> CheckResult:
    refusals: dict[int, str] = {}
    for chain in exam.chains:
        single = answers_to(exam.model, chain.windows, seed=None)
        for size in _SIZES:
            batched = Stream(chain.windows, batch=size)
            try:
                answers = exam.model.run(batched)
            except (Raised, BadAnswer) as error:
                refusals[size] = str(error)
                continue
            failure = _compare(exam, chain, batched, single, answers)
            if failure:
                return failure
    compared = [size for size in _SIZES if size not in refusals]
    if refusals:
        return CheckResult(
            id="streaming",
            status="warn",
            summary=f"It does not take batches of {', '.join(map(str, sorted(refusals)))}. Live use and the "
            "server give single windows, so this is sound.",
            advice="To let other tools batch it, loop over the windows inside predict.",
            evidence={"batch_sizes": compared, "refusal": refusals[min(refusals)]},
        )
    long = exam.long_batch
    if long.batched is not None and exam.repeatability.is_steady:
        compared.append(len(long.batched))
        batched = Stream(long.chain.windows, batch=len(long.batched))
        failure = _compare(exam, long.chain, batched, long.chain.answers, long.batched)
        if failure:
            return failure
    evidence = {"batch_sizes": compared, **exam.sensitivity()}
    summary = (
        f"Batches of {len(compared)} sizes equal single windows at {evidence['boundary_probes']} probes."
    )
    return CheckResult(id="streaming", status="pass", summary=summary, evidence=evidence)


def _compare(
    exam: Examination, chain: Chain, batched: Stream, single: np.ndarray, answers: np.ndarray
) -> CheckResult | None:
    """The failure, if an answer changed through batching, and not through chance, history or rounding."""
    changed = np.flatnonzero((single != answers) & (single != INVALID))
    if len(changed) == 0:
        return None
    repeats = _repeats(exam, batched, single, answers)
    if not repeats or exam.repeatability.unsteady or exam.repeatability.carries:
        raise CannotJudge("Its answers change from one replay to the next; mend that first.")
    random = exam.random("streaming")
    for position in changed[:_MOST_TRIES].tolist():
        if survives_rounding(exam.model, chain, position, random):
            return _failure(exam, batched, position, single, answers)
    return None


def _repeats(exam: Examination, batched: Stream, single: np.ndarray, answers: np.ndarray) -> bool:
    for _ in range(_REPEATS):
        if not np.array_equal(answers_to(exam.model, batched.windows, batched.seed), single):
            return False
        if not np.array_equal(exam.model.run(batched), answers):
            return False
    return True


def _failure(
    exam: Examination, batched: Stream, position: int, single: np.ndarray, answers: np.ndarray
) -> CheckResult:
    size = min(batched.batch or 1, len(batched.windows))
    streamed = Stream(batched.windows[: position + 1], seed=batched.seed)
    shows = f"Streamed, then batched: entry {position} differs."
    return CheckResult(
        id="streaming",
        status="fail",
        summary=f"Window {position} is class {single[position]} when streamed, but {answers[position]} in a "
        f"batch of {size}.",
        advice="Something is computed across the batch, such as a mean, batch normalisation or a state that "
        "is updated once per call. Use fixed statistics, and update state window by window.",
        evidence={"batch_size": size, "position": position, "changed": int(np.sum(single != answers))},
        reproducer=exam.reproducer(
            "streaming", [streamed], [replace(batched, stop=position + 1)], shows=shows
        ),
    )
