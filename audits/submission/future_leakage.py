"""future-leakage: changing later windows, near or far, never changes earlier answers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bench.audits.examination import Examination
from bench.audits.probes.asking import INVALID, PINNED, tells_apart
from bench.audits.probes.chains import Chain, is_firm
from bench.audits.result import CheckResult
from bench.sandbox.errors import Raised
from bench.submission.model import BadAnswer, Stream

_MOST_TRIES = 12  # differences to follow up for each kind of delivery; in a noisy model, most are chance


@dataclass(frozen=True, eq=False)
class _Leak:
    original: Stream
    changed: Stream  # has other windows after `cut`
    cut: int
    position: int  # of an answer that changed; at most `cut`


def check(exam: Examination) -> CheckResult:
    deliveries = []
    for delivery in ("slices", "batches"):
        chains = [(chain, _session(chain, delivery)) for chain in exam.chains]
        usable = [(chain, session) for chain, session in chains if _answers(exam, session) is not None]
        deliveries += [delivery] * bool(usable)
        if leak := _find_leak(exam, usable):
            return _failure(exam, leak, delivery)
    evidence = {"deliveries": deliveries, **exam.sensitivity()}
    if exam.repeatability.unsteady or "slices" not in deliveries:
        summary = "No leak was found, but its answers do not repeat, so only a blatant one would have shown."
        return CheckResult(id="future-leakage", status="warn", summary=summary, evidence=evidence)
    summary = (
        f"Other futures changed none of {evidence['boundary_probes']} probes, in {' or '.join(deliveries)}."
    )
    return CheckResult(id="future-leakage", status="pass", summary=summary, evidence=evidence)


def _session(chain: Chain, delivery: str) -> Stream:
    """Single windows sliced from a tensor that holds the later ones, or the whole session as one batch."""
    return Stream(chain.windows, batch=1 if delivery == "slices" else len(chain.windows), seed=PINNED)


def _answers(exam: Examination, session: Stream) -> np.ndarray | None:
    try:
        return exam.model.run(session)
    except (Raised, BadAnswer):
        return None


def _other_futures(
    exam: Examination, chain: Chain, random: np.random.Generator
) -> Iterator[tuple[int, np.ndarray]]:
    """(cut, windows) that differ in every window after the cut.

    One future lies across the boundary, for a leak of features or votes. The other is loud and of either
    sign, for a leak of the raw signal.
    """
    length = len(chain.windows)
    cuts = [cut for cut in chain.cuts if cut < length - 1]
    loud = 8 * exam.survey.varied(length, random)
    for cut in cuts:
        opposite = chain.edges[cut].opposite if cut in chain.edges else loud[0] / 8
        for future in (opposite, int(random.choice([-1, 1])) * loud[: length - cut - 1]):
            windows = chain.windows.copy()
            windows[cut + 1 :] = future
            yield cut, windows


def _find_leak(exam: Examination, chains: list[tuple[Chain, Stream]]) -> _Leak | None:
    random = exam.random("future-leakage")
    tries = 0
    for chain, original in chains:
        expected = _answers(exam, original)
        for cut, windows in _other_futures(exam, chain, random):
            changed = replace(original, windows=windows, stop=cut + 1)
            answers = _answers(exam, changed)
            if answers is None or expected is None or np.array_equal(answers, expected[: cut + 1]):
                continue
            position = int(np.argmax(answers != expected[: cut + 1]))
            leak = _Leak(replace(original, stop=cut + 1), changed, cut, position)
            if _is_real(exam, chain, leak, (int(expected[position]), int(answers[position])), random):
                return leak
            if (tries := tries + 1) == _MOST_TRIES:
                return None
    return None


def _is_real(
    exam: Examination, chain: Chain, leak: _Leak, labels: tuple[int, int], random: np.random.Generator
) -> bool:
    def answer(session: Stream) -> int:
        answers = _answers(exam, replace(session, stop=leak.position + 1))
        return INVALID if answers is None else int(answers[leak.position])

    if not tells_apart((partial(answer, leak.original), partial(answer, leak.changed)), labels, random):
        return False
    return exam.repeatability.unsteady or is_firm(exam.model, chain, leak.position, random)


def _failure(exam: Examination, leak: _Leak, delivery: str) -> CheckResult:
    sliced = delivery == "slices"
    how = "given alone, as a slice of a longer tensor" if sliced else "in a batch"
    return CheckResult(
        id="future-leakage",
        status="fail",
        summary=f"The answer to window {leak.position}, {how}, changed when only the windows after "
        f"{leak.cut} did.",
        advice="It reads past its input, through the tensor's storage or base. Use only the window given."
        if sliced
        else "Something runs across the batch axis, such as a mean, a filter or attention. Let each answer "
        "use only its own window and earlier ones.",
        evidence={"delivery": delivery, "cut": leak.cut, "position": leak.position},
        reproducer=exam.reproducer(
            "future-leakage",
            [leak.original],
            [leak.changed],
            shows=f"The same first {leak.cut + 1} windows with two futures: entry {leak.position} differs.",
        ),
    )
