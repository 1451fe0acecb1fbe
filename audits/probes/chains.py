"""Sessions whose windows lie just beside the model's decision boundary, so that a faint influence shows.

A stateful model's boundary moves with what it has seen. So a chain is built link by link: each window is
placed by bisection, given exactly the windows before it.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.audits.probes.asking import PINNED, answers_to, class_or_invalid
from bench.audits.probes.signals import affordable, jittered
from bench.audits.probes.survey import Survey
from bench.submission.model import INVALID, ConfinedModel

# Distances from the boundary, as fractions of the segment between two windows of different classes.
# The first clears float32 rounding; the others are for models of lower precision.
_MARGINS = (3e-4, 3e-3, 3e-2)
_RESOLUTION = _MARGINS[0] / 4
# The short chain has an edge at every position. Those of the long one have a long past and a far future.
_SHORT_LENGTH = 12
_LONG_LENGTH = 64
_LONG_EDGES = (0, 1, 4, 9, 15, 24, 38, 60)
_EDGES_BY_REPLAY = 5  # of the long chain, where each question must replay its whole past
_ENOUGH_EDGES = 6
_CANDIDATES = 16  # windows among which two of different classes are sought
_ROUNDING_TRIALS = 8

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
    windows: list[np.ndarray]
    answers: np.ndarray  # (N,), as the model gave them while the chain was built
    cuts: Collection[int]  # the positions at which an edge was sought
    edges: dict[int, Edge]  # those that were found


def build_chains(model: ConfinedModel, survey: Survey, random: np.random.Generator) -> list[Chain]:
    """A short and a long chain, by the quickest oracle whose answers a replay bears out.

    A stateless model can be asked directly, and most others through a copy of the session. Where copies
    misbehave, each question replays its whole past.
    """
    long_length = affordable(model.task, _LONG_LENGTH)
    long_edges = [position for position in _LONG_EDGES if position < long_length]

    def build(long_positions: Collection[int], peek: Oracle | None) -> list[Chain]:
        short = _build(model, survey, random, _SHORT_LENGTH, range(_SHORT_LENGTH), peek)
        return [short, _build(model, survey, random, long_length, long_positions, peek)]

    branching = (False, True) if survey.looks_stateless else (True,)
    for branch in branching:
        chains = build(long_edges, partial(class_or_invalid, partial(model.peek, branch=branch)))
        # A session that cannot be copied once it has begun shows as a lack of edges.
        if sum(len(chain.edges) for chain in chains) < _ENOUGH_EDGES:
            continue
        if all(np.array_equal(answers_to(model, chain.windows), chain.answers) for chain in chains):
            return chains
    return build(long_edges[:_EDGES_BY_REPLAY], None)


def among_edges(
    windows: Sequence[np.ndarray], chains: Sequence[Chain], random: np.random.Generator
) -> tuple[list[np.ndarray], dict[int, Edge]]:
    """`windows` with every other one replaced by an edge, and those edges by position.

    They stay beside the boundary of a stateless model. For any other they are merely close to it.
    """
    known = [edge for chain in chains for edge in chain.edges.values()]
    placed = {}
    if known:
        placed = {position: known[random.integers(len(known))] for position in range(0, len(windows), 2)}
    session = [placed[at].window if at in placed else window for at, window in enumerate(windows)]
    return session, placed


def survives_rounding(model: ConfinedModel, chain: Chain, position: int, random: np.random.Generator) -> bool:
    """Whether rounding alone cannot change the answer at `position`, even nearer to the boundary."""
    past = chain.windows[:position]
    window = chain.edges[position].nearer if position in chain.edges else chain.windows[position]
    labels = (_after_replay(model, past, jittered(window, random)) for _ in range(_ROUNDING_TRIALS))
    return all(label == chain.answers[position] for label in labels)


def _after_replay(model: ConfinedModel, past: list[np.ndarray], window: np.ndarray) -> int:
    return int(answers_to(model, [*past, window])[-1])


def _build(
    model: ConfinedModel,
    survey: Survey,
    random: np.random.Generator,
    length: int,
    positions: Collection[int],
    peek: Oracle | None,
) -> Chain:
    windows: list[np.ndarray] = []
    answers = []
    edges = {}
    oracle = peek or partial(_after_replay, model, windows)
    model.reset(PINNED)
    for position, window in enumerate(survey.session(length, random)):
        edge = None
        if position in positions and len(survey.groups) > 1:
            edge = _find_edge(oracle, survey.mixed(_CANDIDATES, random), random)
        if edge is not None:
            edges[position] = edge
            window = edge.window
        windows.append(window)
        if peek is not None:
            label = class_or_invalid(model.predict, window)
            answers.append(label if edge is None else edge.label)
    if peek is None:
        return Chain(windows, answers_to(model, windows), positions, edges)
    return Chain(windows, np.array(answers), positions, edges)


class _Segment:
    """The windows on the line from one window to another."""

    def __init__(self, start: np.ndarray, end: np.ndarray) -> None:
        self.start = start
        self.step = end.astype(np.float64) - start
        self._length = np.linalg.norm(self.step)

    def at(self, fraction: float) -> np.ndarray:
        return (self.start + fraction * self.step).astype(np.float32)

    def unit(self, fraction: float) -> float:
        """What margins shrink by here: near a quiet end, a small fraction is a large change."""
        relative_size = np.sqrt(2) * np.linalg.norm(self.at(fraction)) / self._length
        return float(np.clip(relative_size, 1e-3, 1))


def _find_edge(oracle: Oracle, candidates: list[np.ndarray], random: np.random.Generator) -> Edge | None:
    """An edge between the first candidate and one of another class, if the boundary there is steady."""
    start, *others = candidates
    label = oracle(start)
    end = next((other for other in others if oracle(other) not in (label, INVALID)), None)
    if label == INVALID or end is None:
        return None
    segment = _Segment(start, end)
    inside, outside = _bisect(oracle, segment, label)
    for margin in _MARGINS:
        reach = margin * segment.unit(inside)
        edge = Edge(segment.at(inside - reach), label, margin, segment.at(inside - reach / 3), end)
        if _clears_rounding(oracle, edge, segment.at(outside + reach / 3), random):
            return edge
        # Rounding gives the same answer to the same bytes. Anything else is for the checks to find.
        for _ in range(3):
            if oracle(segment.at(inside)) != label or oracle(segment.at(outside)) == label:
                return edge
    return None


def _bisect(oracle: Oracle, segment: _Segment, label: int) -> tuple[float, float]:
    """Two close fractions of the segment: the first gets `label`, and the second does not."""
    inside, outside = 0.0, 1.0
    while outside - inside > _RESOLUTION or outside - inside > _RESOLUTION * segment.unit(inside):
        middle = (inside + outside) / 2
        if oracle(segment.at(middle)) == label:
            inside = middle
        else:
            outside = middle
    return inside, outside


def _clears_rounding(oracle: Oracle, edge: Edge, beyond: np.ndarray, random: np.random.Generator) -> bool:
    """Whether jitter leaves the answers alone on both sides of the boundary."""

    def keeps_label(window: np.ndarray) -> bool:
        return oracle(jittered(window, random)) == edge.label

    for _ in range(2):
        if not keeps_label(edge.nearer) or keeps_label(beyond):
            return False
    return keeps_label(edge.window)  # a discontinuous model may cross more than once
