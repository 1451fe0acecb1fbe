"""Whether the chains get the same answers after other sessions, and in other processes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bench.audits.probes.asking import PINNED, answers_to
from bench.audits.probes.chains import Chain
from bench.audits.probes.survey import Survey
from bench.submission.model import Model, Session

History = list[Session]  # the sessions of one fresh process


@dataclass(frozen=True, eq=False)
class Repeatability:
    """With the global random generators pinned, a sound model has all three flags false."""

    noisy: bool = False  # fresh processes disagree after the same history
    unsteady: bool = False  # one process disagrees with itself
    carries: bool = False  # fresh processes agree, but only after the same history
    witness: tuple[History, History] | None = None  # these end in the same session, but not the same answers


def disturbances(survey: Survey, random: np.random.Generator) -> list[np.ndarray]:
    """Sessions that pull leftover state in different directions: a loud one, then one for each class."""
    groups = list(survey.groups.values())[:3]
    alike = [np.array([group[row] for row in random.integers(len(group), size=24)]) for group in groups]
    return [8 * survey.varied(12, random), *alike]


def answers_along(model: Model, history: Sequence[Session]) -> list[np.ndarray]:
    return [answers_to(model, session.windows, session.seed) for session in history]


def study(
    model: Model, load: Callable[[], Model], chains: Sequence[Chain], disturbing: Sequence[np.ndarray]
) -> Repeatability:
    """`model` built the chains, and has a long history by now; `load` gives a fresh process."""

    def in_fresh_process(history: History) -> np.ndarray:
        with load() as fresh:
            return np.concatenate(answers_along(fresh, history))

    short, long = (Session(chain.windows, seed=PINNED) for chain in chains)
    first, *others = (Session(windows, seed=PINNED) for windows in disturbing)
    calm = [short, long]
    disturbed = [first, long, *(session for other in others for session in (other, short))]
    recorded = np.concatenate([chain.answers for chain in chains])
    unsteady = not np.array_equal(np.concatenate(answers_along(model, calm)), recorded)
    after_calm, after_disturbed = in_fresh_process(calm), in_fresh_process(disturbed)
    witness = _witness(calm, after_calm, disturbed, after_disturbed)
    if not unsteady and witness is None and np.array_equal(after_calm, recorded):
        return Repeatability()
    repeats = [(calm, after_calm), (disturbed, after_disturbed)] * 2
    if all(np.array_equal(in_fresh_process(history), answers) for history, answers in repeats):
        return Repeatability(unsteady=unsteady, carries=True, witness=witness)
    return Repeatability(noisy=True, unsteady=unsteady)


def _witness(
    calm: History, after_calm: np.ndarray, disturbed: History, after_disturbed: np.ndarray
) -> tuple[History, History] | None:
    def by_session(history: History, answers: np.ndarray) -> list[np.ndarray]:
        return np.split(answers, np.cumsum([len(session.windows) for session in history[:-1]]))

    expected = by_session(calm, after_calm)
    for index, answers in enumerate(by_session(disturbed, after_disturbed)):
        if disturbed[index] in calm:
            place = calm.index(disturbed[index])
            if not np.array_equal(answers, expected[place]):
                return calm[: place + 1], disturbed[: index + 1]
    return None
