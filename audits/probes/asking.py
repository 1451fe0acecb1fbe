"""Questions that several probes put to a model."""

from collections.abc import Callable

import numpy as np

from bench.sandbox.errors import Raised
from bench.submission.model import INVALID, BadAnswer, ConfinedModel, WindowSeries

# Probes restart the global random generators at each window, from this seed. A model that draws from them,
# as one with active dropout does, then fails `determinism` alone, and can be judged on everything else.
PINNED = 1000

_LEAST_VARIETY = 0.2  # share of answers outside the commonest class, from which they count as varied
_MOST_REPEATS = 30
_MOST_MISSES = 4  # these allow for a model that is noisy as well
_ENOUGH_WITHOUT_A_MISS = 14


def class_or_invalid(ask: Callable[[np.ndarray], int], window: np.ndarray) -> int:
    try:
        return ask(window)
    except (Raised, BadAnswer):
        return INVALID


def answers_to(model: ConfinedModel, windows: WindowSeries, seed: int | None = PINNED) -> np.ndarray:
    """(N,) classes of a new session, a window at a time, going on past any that are INVALID."""
    model.reset(seed)
    return model.predict_each(windows, keep_going=True)


def tells_apart(
    questions: tuple[Callable[[], int], Callable[[], int]],
    labels: tuple[int, int],
    random: np.random.Generator,
) -> bool:
    """Whether each of two questions keeps getting its own label, when they are asked in random order.

    The order rules out schedules and leftover state. If the two are really alike, this is true about
    once in 10,000 times.
    """
    misses = 0
    for done, choice in enumerate(random.integers(2, size=_MOST_REPEATS), start=1):
        if questions[choice]() != labels[choice]:
            misses += 1
        if misses > _MOST_MISSES:
            return False
        if done == _ENOUGH_WITHOUT_A_MISS and misses == 0:
            return True
    return True


def sign_test(more: int, fewer: int) -> float:
    """The probability that two equally likely outcomes come out at least this lopsided."""
    outcomes = more + fewer
    ways = 1  # in which `count` of the outcomes can fall on one side
    total = 0
    for count in range(fewer + 1):
        total += ways
        ways = ways * (outcomes - count) // (count + 1)
    return total / 2**outcomes


def are_varied(answers: np.ndarray) -> bool:
    _, counts = np.unique(answers, return_counts=True)
    return bool(1 - counts.max() / len(answers) >= _LEAST_VARIETY)


def are_one_class(answers: np.ndarray) -> bool:
    return len(np.unique(answers)) == 1
