"""Whether a model reads past its window, at any distance, into the array that the window is a slice of.

Every later place of that array holds a decoy, and gets its true window only when its turn comes. So two
passes with different decoys test all positions and all distances at once. They give the model the same
bytes at the same offsets, so rounding cannot make them differ.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bench.audits.probes.asking import PINNED, tells_apart
from bench.audits.probes.signals import LOUD, affordable, drawn
from bench.audits.probes.survey import Survey
from bench.sandbox.errors import Raised
from bench.submission.model import INVALID, BadAnswer, Stream

_REACH = 1024  # windows past the last one that is answered
_MOST_BYTES = 96 * 2**20  # of the decoys, which only the model's process holds
_DISTINCT_DECOYS = 4
_MOST_TRIES = 2


@dataclass(frozen=True, eq=False)
class Leak:
    """Two streams with the same windows up to `cut`, and different answers at `position`."""

    original: Stream
    changed: Stream
    cut: int
    position: int


def find_look_ahead(
    run: Callable[[Stream], np.ndarray],
    windows: list[np.ndarray],
    survey: Survey,
    random: np.random.Generator,
) -> Leak | None:
    """`run` gives a stream's answers, from the same state each time."""
    length = affordable(survey.task, len(windows) + _REACH, _MOST_BYTES)
    windows = windows[: length // 2]
    # One future is of one class, for a leak of features or votes. The other is of another class, loud
    # and of the other sign, for a leak of the raw signal.
    groups = list(survey.groups.values())
    usual = groups[0][:_DISTINCT_DECOYS]
    loud = [-LOUD * window for window in groups[-1][:_DISTINCT_DECOYS]]
    original = Stream(windows, seed=PINNED, decoys=drawn(usual, length, random))
    changed = Stream(windows, seed=PINNED, decoys=drawn(loud, length, random))

    def answer(stream: Stream, position: int) -> int:
        try:
            return int(run(replace(stream, stop=position + 1))[position])
        except (Raised, BadAnswer):
            return INVALID

    try:
        first, second = run(original), run(changed)
    except (Raised, BadAnswer):
        return None
    for position in np.flatnonzero(first != second)[:_MOST_TRIES].tolist():
        questions = partial(answer, original, position), partial(answer, changed, position)
        if tells_apart(questions, (int(first[position]), int(second[position])), random):
            stop = position + 1
            return Leak(replace(original, stop=stop), replace(changed, stop=stop), position, position)
    return None
