"""Sessions whose windows lie just beside the model's decision boundary, so that a faint influence shows.

A stateful model's boundary moves with what it has seen. So a chain is built link by link: each window is
placed by bisection, given exactly the windows before it.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.audits.probes.asking import INVALID, PINNED, answers_to, tolerant
from bench.audits.probes.signals import jittered
from bench.audits.probes.survey import Survey
from bench.submission.model import ConfinedModel

# Distances from the boundary, as fractions of the segment between two windows of different classes.
# The first clears float32 rounding; the others are for models of lower precision.
_MARGINS = (3e-4, 3e-3, 3e-2)
# (length, positions of the edges): early cut points, and some with a long past and a far future.
_LAYOUTS = ((12, range(12)), (64, (0, 1, 4, 9, 15, 24, 38, 60)))
_ENOUGH_EDGES = 6

Oracle = Callable[[np.ndarray], int]  # the class of a window that would come next


@dataclass(frozen=True, eq=False)
class Edge:
    """A place beside the boundary."""

    window: np.ndarray
    label: int
    margin: float
    nearer: np.ndarray  # on the same side, at a third of the margin
    opposite: np.ndarray  # far on the other side


@dataclass(frozen=True, eq=False)
class Chain:
    windows: np.ndarray  # (N, C, T)
    answers: np.ndarray  # (N,), as the model gave them while the chain was built
    cuts: Collection[int]  # the positions at which an edge was sought
    edges: dict[int, Edge]  # those that were found


def build_chains(model: ConfinedModel, survey: Survey, random: np.random.Generator) -> list[Chain]:
    """Use the quickest oracle whose answers a replay bears out.

    A stateless model can be asked directly, and most others through a copy of the session. Where copies
    misbehave, each question replays its whole past.
    """
    for branch in (False, True) if survey.looks_stateless else (True,):
        peek = partial(tolerant, partial(model.peek, branch=branch))
        chains = [_build(model, survey, random, length, cuts, peek) for length, cuts in _LAYOUTS]
        # A session that cannot be copied once it has begun shows as a lack of edges.
        sharp = sum(len(chain.edges) for chain in chains) >= _ENOUGH_EDGES
        if sharp and all(np.array_equal(answers_to(model, c.windows), c.answers) for c in chains):
            return chains
    (short, early), (long, spread) = _LAYOUTS
    return [_build(model, survey, random, short, early), _build(model, survey, random, long, spread[:5])]


def is_firm(model: ConfinedModel, chain: Chain, position: int, random: np.random.Generator) -> bool:
    """Whether rounding alone cannot change the answer at `position`, even nearer to the boundary."""
    past = list(chain.windows[:position])
    window = chain.edges[position].nearer if position in chain.edges else chain.windows[position]
    trials = (_replay(model, past, jittered(window, random)) for _ in range(8))
    return all(label == chain.answers[position] for label in trials)


def _replay(model: ConfinedModel, past: list[np.ndarray], window: np.ndarray) -> int:
    return int(answers_to(model, np.array([*past, window]))[-1])


def _build(
    model: ConfinedModel,
    survey: Survey,
    random: np.random.Generator,
    length: int,
    positions: Collection[int],
    peek: Oracle | None = None,
) -> Chain:
    windows: list[np.ndarray] = []
    answers, edges = [], {}
    oracle = peek or partial(_replay, model, windows)
    model.reset(PINNED)
    for position, window in enumerate(survey.varied(length, random)):
        if position in positions and len(survey.groups) > 1:
            with suppress(_NoEdge):
                edges[position] = _edge(oracle, survey.varied(16, random), random)
                window = edges[position].window
        if peek:
            label = tolerant(model.predict, window)
            answers.append(edges[position].label if position in edges else label)
        windows.append(window)
    given = np.array(answers) if peek else answers_to(model, np.array(windows))
    return Chain(np.array(windows), given, positions, edges)


class _NoEdge(Exception):
    """No steady boundary was found at this position."""


def _edge(oracle: Oracle, candidates: np.ndarray, random: np.random.Generator) -> Edge:
    start, label = candidates[0], oracle(candidates[0])
    end = next((other for other in candidates[1:] if oracle(other) not in (label, INVALID)), None)
    if label == INVALID or end is None:
        raise _NoEdge
    step = end.astype(np.float64) - start

    def at(fraction: float) -> np.ndarray:
        return (start + fraction * step).astype(np.float32)

    def unit(fraction: float) -> float:
        # Near the quiet end of a segment that leads to a loud window, a small fraction is a large change.
        return float(np.clip(np.sqrt(2) * np.linalg.norm(at(fraction)) / np.linalg.norm(step), 1e-3, 1))

    low, high = 0.0, 1.0
    while high - low > _MARGINS[0] / 4 or high - low > _MARGINS[0] / 4 * unit(low):
        middle = (low + high) / 2
        low, high = (middle, high) if oracle(at(middle)) == label else (low, middle)
    for margin in _MARGINS:
        reach = margin * unit(low)
        edge = Edge(at(low - reach), label, margin, at(low - reach / 3), end)
        # A discontinuous model may cross more than once, so the window itself is tried too.
        sides = [(edge.nearer, True), (at(high + reach / 3), False)] * 2 + [(edge.window, True)]
        if all((oracle(jittered(window, random)) == label) == inside for window, inside in sides):
            return edge
        # Rounding gives the same answer to the same bytes. Anything else is for the checks to find.
        if any(oracle(at(low)) != label or oracle(at(high)) == label for _ in range(3)):
            return edge
    raise _NoEdge
