"""Whether the chains get the same answers after other sessions, and in other processes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bench.audits.probes.asking import PINNED, answers_to
from bench.audits.probes.chains import Chain
from bench.audits.probes.survey import Survey
from bench.submission.model import ConfinedModel, Stream

History = list[Stream]  # the sessions of one fresh process


@dataclass(frozen=True, eq=False)
class Repeatability:
    """With the global random generators pinned, a sound model has all the flags false."""

    noisy: bool = False  # fresh processes disagree after the same history
    unsteady: bool = False  # one process disagrees with itself
    carries: bool = False  # fresh processes agree, but only after the same history
    carries_signal: bool = False  # what the earlier sessions held matters, and not just how long they were
    witness: tuple[History, History] | None = None  # these end in the same session, but not the same answers


def disturbances(survey: Survey, random: np.random.Generator) -> list[np.ndarray]:
    """Sessions that pull leftover state in different directions: a loud one, then one for each class."""
    groups = list(survey.groups.values())[:3]
    alike = [np.array([group[row] for row in random.integers(len(group), size=24)]) for group in groups]
    return [8 * survey.varied(12, random), *alike]


def answers_along(model: ConfinedModel, history: Sequence[Stream]) -> list[np.ndarray]:
    return [answers_to(model, session.windows, session.seed) for session in history]


def study(
    model: ConfinedModel,
    load: Callable[[int], ConfinedModel],
    chains: Sequence[Chain],
    disturbing: Sequence[np.ndarray],
) -> Repeatability:
    """`model` built the chains, and has a long history by now. `load(variant)` gives a fresh process."""
    calm = [Stream(chain.windows, seed=PINNED) for chain in chains]

    def probed(history: History, variant: int = 0) -> np.ndarray:
        """The answers to the chains among a fresh process's sessions."""
        with load(variant) as fresh:
            pairs = zip(history, answers_along(fresh, history), strict=True)
        return np.concatenate([answers for session, answers in pairs if session in calm])

    disturbed = _interleaved(disturbing, calm)
    recorded = np.concatenate([chain.answers for chain in chains])
    unsteady = not np.array_equal(np.concatenate(answers_along(model, calm)), recorded)
    after_calm, after_disturbed = probed(calm), probed(disturbed)
    witness = _witness(calm, after_calm, disturbed, after_disturbed)
    if not unsteady and witness is None and np.array_equal(after_calm, recorded):
        return Repeatability()
    repeats = [(calm, after_calm), (disturbed, after_disturbed)] * 2
    if not all(np.array_equal(probed(history), answers) for history, answers in repeats):
        return Repeatability(noisy=True, unsteady=unsteady)
    swapped = [np.resize(disturbing[index - 1], windows.shape) for index, windows in enumerate(disturbing)]
    signal = not np.array_equal(probed(_interleaved(swapped, calm)), after_disturbed)
    if not signal and not np.array_equal(probed(calm, variant=1), after_calm):
        return Repeatability(noisy=True, unsteady=unsteady)  # an unseeded generator, which carries nothing
    return Repeatability(unsteady=unsteady, carries=True, carries_signal=signal, witness=witness)


def _interleaved(disturbing: Sequence[np.ndarray], calm: History) -> History:
    """The long chain after the first disturbance, and the short one after each of the others."""
    short, long = calm
    first, *others = (Stream(windows, seed=PINNED) for windows in disturbing)
    return [first, long, *(session for other in others for session in (other, short))]


def _witness(
    calm: History, after_calm: np.ndarray, disturbed: History, after_disturbed: np.ndarray
) -> tuple[History, History] | None:
    def by_session(sessions: History, answers: np.ndarray) -> list[np.ndarray]:
        return np.split(answers, np.cumsum([len(session.windows) for session in sessions[:-1]]))

    expected = by_session(calm, after_calm)
    for turn, answers in enumerate(by_session(disturbed[1::2], after_disturbed)):
        place = calm.index(disturbed[2 * turn + 1])
        if not np.array_equal(answers, expected[place]):
            return calm[: place + 1], disturbed[: 2 * turn + 2]
    return None
