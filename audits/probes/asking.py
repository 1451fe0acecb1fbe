"""Questions that several probes put to a model."""

from collections.abc import Callable

import numpy as np

from bench.sandbox.errors import Raised
from bench.submission.model import BadAnswer, ConfinedModel

INVALID = -1  # an exception, or an answer that is not a class
# Probes restart the global random generators at each window. A model that draws from them, as one with
# active dropout does, then fails `determinism` alone, and can still be judged on everything else.
PINNED = 1000


def tolerant(ask: Callable[[np.ndarray], int], window: np.ndarray) -> int:
    try:
        return ask(window)
    except (Raised, BadAnswer):
        return INVALID


def answers_to(model: ConfinedModel, windows: np.ndarray, seed: int | None = PINNED) -> np.ndarray:
    """(N,) classes of a session, a window at a time, going on past any that are INVALID."""
    model.reset(seed)
    return np.array([tolerant(model.predict, window) for window in windows], dtype=np.int64)


def tells_apart(
    trials: tuple[Callable[[], int], Callable[[], int]], labels: tuple[int, int], random: np.random.Generator
) -> bool:
    """Whether each of two trials keeps giving its own label, when they are run in random order.

    The order rules out schedules and leftover state. A few misses allow for a model that is noisy as well.
    If the two trials are really alike, this is true about once in 10,000 times.
    """
    misses = 0
    for done, choice in enumerate(random.integers(2, size=30), start=1):
        misses += trials[choice]() != labels[choice]
        if misses > 4 or (done == 14 and not misses):
            break
    return misses <= 4
