"""future-leakage: changing later windows, near or far, never changes earlier answers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bench.audits.examination import Examination
from bench.audits.probes.asking import PINNED, tells_apart
from bench.audits.probes.chains import Chain, among_edges, survives_rounding
from bench.audits.probes.look_ahead import Leak, find_look_ahead
from bench.audits.probes.signals import LOUD
from bench.audits.result import CheckResult
from bench.sandbox.errors import Raised
from bench.submission.model import INVALID, BadAnswer, Stream

_MOST_TRIES = 12  # differences to follow up for each kind of delivery; in a noisy model, most are chance
_LOOK_AHEAD_SESSION = 128
_DISTINCT_LOUD = 12
_STORAGE_ADVICE = "It reads past its input, through the array's storage or base. Use only the window given."
_BATCH_ADVICE = (
    "Something runs across the batch axis, such as a mean, a filter or attention. Let each answer use only "
    "its own window and earlier ones."
)


def check(exam: Examination) -> CheckResult:
    deliveries = []
    for delivery in ("slices", "batches"):
        streams = [(chain, _stream(chain, delivery)) for chain in exam.chains]
        usable = [(chain, stream) for chain, stream in streams if _answers(exam, stream) is not None]
        if usable:
            deliveries.append(delivery)
        leak = _find_leak(exam, usable)
        if leak:
            return _failure(exam, leak, delivery)
    failure = _far_or_late(exam)
    if failure:
        return failure
    evidence = {"deliveries": deliveries, **exam.sensitivity()}
    if exam.repeatability.unsteady or "slices" not in deliveries:
        summary = "No leak was found, but its answers do not repeat, so only a blatant one would have shown."
        return CheckResult(id="future-leakage", status="warn", summary=summary, evidence=evidence)
    summary = (
        f"Other futures changed none of {evidence['boundary_probes']} probes, in {' or '.join(deliveries)}."
    )
    return CheckResult(id="future-leakage", status="pass", summary=summary, evidence=evidence)


def _far_or_late(exam: Examination) -> CheckResult | None:
    """A leak that the chains are too short to show."""
    random = exam.random("look ahead")
    windows, _ = among_edges(exam.survey.session(_LOOK_AHEAD_SESSION, random), exam.chains, random)
    leak = find_look_ahead(exam.model.run, windows, exam.survey, random)
    if leak:
        return _failure(exam, leak, "slices")
    chain = exam.long_batch.chain
    if chain.cuts and exam.repeatability.is_steady:
        leak = _find_leak(exam, [(chain, _stream(chain, "batches"))])
        if leak:
            return _failure(exam, leak, "batches")
    exam.close()  # its process would only idle while the long run ends
    position = exam.long_run.leak_at
    if position is None:
        return None
    return CheckResult(
        id="future-leakage",
        status="fail",
        summary=f"After {position:,} windows of a session, its answers changed when only later ones did.",
        advice=_STORAGE_ADVICE,
        evidence={"delivery": "slices", "position": position},
        reproducer=exam.audit_again("future-leakage"),
    )


def _stream(chain: Chain, delivery: str) -> Stream:
    """Single windows sliced from an array that holds the later ones, or the whole session as one batch."""
    return Stream(chain.windows, batch=1 if delivery == "slices" else len(chain.windows), seed=PINNED)


def _answers(exam: Examination, stream: Stream) -> np.ndarray | None:
    try:
        return exam.model.run(stream)
    except (Raised, BadAnswer):
        return None


def _other_futures(
    exam: Examination, chain: Chain, answers: np.ndarray, random: np.random.Generator
) -> Iterator[tuple[int, list[np.ndarray]]]:
    """(cut, windows) that differ in every window after the cut. `answers` are those with the true future.

    One future lies across the boundary, for a leak of features or votes. The other is loud and of either
    sign, for a leak of the raw signal.
    """
    usual = exam.survey.mixed(_DISTINCT_LOUD, random)
    loud = {sign: [sign * LOUD * window for window in usual] for sign in (-1, 1)}
    for cut in chain.cuts:
        past = chain.windows[: cut + 1]
        later = len(chain.windows) - len(past)
        if later == 0:
            continue
        alone = int(chain.answers[cut])
        if answers[cut] != alone and alone in exam.survey.groups:
            # The true future has pulled it across the boundary already, so this one pulls it back.
            yield cut, past + [exam.survey.groups[alone][0]] * later
        opposite = chain.edges[cut].opposite if cut in chain.edges else usual[0]
        yield cut, past + [opposite] * later
        signed = loud[int(random.choice([-1, 1]))]
        yield cut, past + [signed[index % len(signed)] for index in range(later)]


def _find_leak(exam: Examination, chains: list[tuple[Chain, Stream]]) -> Leak | None:
    random = exam.random("future-leakage")
    tries = 0
    for chain, original in chains:
        expected = _answers(exam, original)
        if expected is None:
            continue
        for cut, windows in _other_futures(exam, chain, expected, random):
            changed = replace(original, windows=windows, stop=cut + 1)
            answers = _answers(exam, changed)
            if answers is None or np.array_equal(answers, expected[: cut + 1]):
                continue
            position = int(np.argmax(answers != expected[: cut + 1]))
            leak = Leak(replace(original, stop=cut + 1), changed, cut, position)
            if _is_real(exam, chain, leak, (int(expected[position]), int(answers[position])), random):
                return leak
            tries += 1
            if tries == _MOST_TRIES:
                return None
    return None


def _is_real(
    exam: Examination, chain: Chain, leak: Leak, labels: tuple[int, int], random: np.random.Generator
) -> bool:
    def answer(stream: Stream) -> int:
        answers = _answers(exam, replace(stream, stop=leak.position + 1))
        return INVALID if answers is None else int(answers[leak.position])

    if not tells_apart((partial(answer, leak.original), partial(answer, leak.changed)), labels, random):
        return False
    return exam.repeatability.unsteady or survives_rounding(exam.model, chain, leak.position, random)


def _failure(exam: Examination, leak: Leak, delivery: str) -> CheckResult:
    sliced = delivery == "slices"
    how = "given alone, as a slice of a longer array" if sliced else "in a batch"
    shows = f"The same first {leak.cut + 1} windows with two futures: entry {leak.position} differs."
    return CheckResult(
        id="future-leakage",
        status="fail",
        summary=f"The answer to window {leak.position}, {how}, changed when only the windows after "
        f"{leak.cut} did.",
        advice=_STORAGE_ADVICE if sliced else _BATCH_ADVICE,
        evidence={"delivery": delivery, "cut": leak.cut, "position": leak.position},
        reproducer=exam.reproducer("future-leakage", [leak.original], [leak.changed], shows=shows),
    )
