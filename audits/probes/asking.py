"""Questions that several probes put to a model."""

from collections.abc import Callable

import numpy as np

from bench.sandbox.errors import Raised
from bench.submission.model import INVALID, BadAnswer, ConfinedModel, WindowSeries

# Probes restart the global random generators at each window, from this seed. A model that draws from them,
# as one with active dropout does, then fails `determinism` alone, and can be judged on everything else.
PINNED = 1000

_MOST_TRIALS = 30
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
    trials: tuple[Callable[[], int], Callable[[], int]], labels: tuple[int, int], random: np.random.Generator
) -> bool:
    """Whether each of two trials keeps giving its own label, when they are run in random order.

    The order rules out schedules and leftover state. If the two trials are really alike, this is true about
    once in 10,000 times.
    """
    misses = 0
    for done, choice in enumerate(random.integers(2, size=_MOST_TRIALS), start=1):
        if trials[choice]() != labels[choice]:
            misses += 1
        if misses > _MOST_MISSES:
            return False
        if done == _ENOUGH_WITHOUT_A_MISS and misses == 0:
            return True
    return True


def sign_test(more: int, fewer: int) -> float:
    """The probability that two equally likely outcomes come out at least this lopsided."""
    trials = more + fewer
    ways = 1  # in which `count` of the trials can fall on one side
    total = 0
    for count in range(fewer + 1):
        total += ways
        ways = ways * (trials - count) // (count + 1)
    return total / 2**trials


def variety(answers: np.ndarray) -> float:
    """The share of answers that lie outside their commonest class."""
    _, counts = np.unique(answers, return_counts=True)
    return float(1 - counts.max() / len(answers))
