"""Whether the chains get the same answers after other sessions, and in other processes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bench.audits.probes.asking import PINNED, answers_to
from bench.audits.probes.chains import Chain
from bench.audits.probes.signals import LOUD, affordable, drawn
from bench.audits.probes.survey import Survey
from bench.submission.model import ConfinedModel, Stream

History = list[Stream]  # the sessions of one fresh process
Answers = list[list[int]]  # to each of some sessions

_LOUD_LENGTH = 12
_ONE_CLASS_LENGTH = 24
_MOST_CLASSES = 3
_REPEATS = 2


@dataclass(frozen=True, eq=False)
class Repeatability:
    """With the global random generators pinned, a sound model has all the flags false."""

    noisy: bool = False  # fresh processes disagree after the same history
    unsteady: bool = False  # one process disagrees with itself
    carries: bool = False  # fresh processes agree, but only after the same history
    carries_signal: bool = False  # what the earlier sessions held matters, and not just how long they were
    example: tuple[History, History] | None = None  # these end in the same session, but not the same answers

    @property
    def is_steady(self) -> bool:
        return not (self.noisy or self.unsteady or self.carries)


def disturbances(survey: Survey, random: np.random.Generator) -> list[np.ndarray]:
    """Sessions that pull leftover state in different directions: a loud one, then one for each class."""
    length = affordable(survey.task, _ONE_CLASS_LENGTH)
    groups = list(survey.groups.values())[:_MOST_CLASSES]
    sessions = [np.array(drawn(group, length, random)) for group in groups]
    return [LOUD * survey.varied(_LOUD_LENGTH, random), *sessions]


def answers_along(model: ConfinedModel, history: Sequence[Stream]) -> Answers:
    return [answers_to(model, stream.windows, stream.seed).tolist() for stream in history]


def measure_repeatability(
    model: ConfinedModel,
    load: Callable[[int], ConfinedModel],
    chains: Sequence[Chain],
    disturbing: Sequence[np.ndarray],
) -> Repeatability:
    """`model` built the chains, and has a long history by now. `load(variant)` gives a fresh process."""
    plain = [Stream(chain.windows, seed=PINNED) for chain in chains]
    disturbed = _interleaved(disturbing, plain)

    def in_fresh_process(history: History, variant: int = 0) -> Answers:
        """The answers to the chains among the sessions of `history`."""
        with load(variant) as fresh:
            answers = answers_along(fresh, history)
        return [given for stream, given in zip(history, answers, strict=True) if stream in plain]

    as_built = [chain.answers.tolist() for chain in chains]
    unsteady = answers_along(model, plain) != as_built
    after_plain = in_fresh_process(plain)
    after_disturbed = in_fresh_process(disturbed)
    example = _example(plain, after_plain, disturbed, after_disturbed)
    if not unsteady and example is None and after_plain == as_built:
        return Repeatability()

    for _ in range(_REPEATS):
        if in_fresh_process(plain) != after_plain or in_fresh_process(disturbed) != after_disturbed:
            return Repeatability(noisy=True, unsteady=unsteady)

    # Sessions of the same lengths, each with the windows of the one before it.
    swapped = [np.resize(disturbing[index - 1], windows.shape) for index, windows in enumerate(disturbing)]
    after_swapped = in_fresh_process(_interleaved(swapped, plain))
    carries_signal = after_swapped != after_disturbed
    if not carries_signal and in_fresh_process(plain, variant=1) != after_plain:
        return Repeatability(noisy=True, unsteady=unsteady)  # an unseeded generator, which carries nothing
    return Repeatability(unsteady=unsteady, carries=True, carries_signal=carries_signal, example=example)


def _interleaved(disturbing: Sequence[np.ndarray], plain: History) -> History:
    """The long chain after the first disturbance, and the short one after each of the others."""
    short, long = plain
    history = []
    for index, windows in enumerate(disturbing):
        history.append(Stream(windows, seed=PINNED))
        history.append(long if index == 0 else short)
    return history


def _example(
    plain: History, after_plain: Answers, disturbed: History, after_disturbed: Answers
) -> tuple[History, History] | None:
    """The two histories up to the first chain that got other answers when it was disturbed."""
    chain_places = range(1, len(disturbed), 2)
    for place, answers in zip(chain_places, after_disturbed, strict=True):
        plain_place = plain.index(disturbed[place])
        if answers != after_plain[plain_place]:
            return plain[: plain_place + 1], disturbed[: place + 1]
    return None
