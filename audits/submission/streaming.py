"""streaming: batches of several sizes get the same answers as one window at a time."""

from dataclasses import replace

import numpy as np

from bench.audits.examination import CannotJudge, Examination
from bench.audits.probes.asking import INVALID, answers_to
from bench.audits.probes.chains import Chain, is_firm
from bench.audits.result import CheckResult
from bench.sandbox.errors import Raised
from bench.submission.model import BadAnswer, Stream

_SIZES = (2, 3, 7, 64)
_MOST_TRIES = 6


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
            if (position := _real_difference(exam, chain, batched, single, answers)) is not None:
                return _failure(exam, batched, position, single, answers)
    compared = [size for size in _SIZES if size not in refusals]
    if refusals:
        return CheckResult(
            id="streaming",
            status="warn",
            summary=f"It does not take batches of {', '.join(map(str, sorted(refusals)))}. The server gives "
            "single windows, so this is sound.",
            advice="To let other tools batch it, loop over the windows inside predict.",
            evidence={"batch_sizes": compared, "refusal": refusals[min(refusals)]},
        )
    evidence = {"batch_sizes": compared, **exam.sensitivity()}
    summary = f"Batches of {len(_SIZES)} sizes equal single windows at {evidence['boundary_probes']} probes."
    return CheckResult(id="streaming", status="pass", summary=summary, evidence=evidence)


def _real_difference(
    exam: Examination, chain: Chain, batched: Stream, single: np.ndarray, answers: np.ndarray
) -> int | None:
    """The first position whose change is due to batching, and not to chance, history or rounding."""
    changed = np.flatnonzero((single != answers) & (single != INVALID))
    if not len(changed):
        return None
    repeatable = all(
        np.array_equal(answers_to(exam.model, chain.windows, seed=None), single)
        and np.array_equal(exam.model.run(batched), answers)
        for _ in range(4)
    )
    if not repeatable or exam.repeatability.unsteady or exam.repeatability.carries:
        raise CannotJudge("Its answers change from one replay to the next; mend that first.")
    random = exam.random("streaming")
    firm = (
        int(position) for position in changed[:_MOST_TRIES] if is_firm(exam.model, chain, position, random)
    )
    return next(firm, None)


def _failure(
    exam: Examination, batched: Stream, position: int, single: np.ndarray, answers: np.ndarray
) -> CheckResult:
    size = min(batched.batch or 1, len(batched.windows))
    runs = [Stream(batched.windows[: position + 1])], [replace(batched, stop=position + 1)]
    return CheckResult(
        id="streaming",
        status="fail",
        summary=f"Window {position} is class {single[position]} when streamed, but {answers[position]} in a "
        f"batch of {size}.",
        advice="Something is computed across the batch, such as a mean, batch normalisation or a state that "
        "is updated once per call. Use fixed statistics, and update state window by window.",
        evidence={"batch_size": size, "position": position, "changed": int(np.sum(single != answers))},
        reproducer=exam.reproducer(
            "streaming", *runs, shows=f"Streamed, then batched: entry {position} differs."
        ),
    )
