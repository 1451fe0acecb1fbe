"""The search for windows to which a model gives different answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.audits.probes import signals
from bench.audits.probes.asking import INVALID, answers_to
from bench.submission.model import ConfinedModel

_ENOUGH = 4  # windows outside the commonest class
_WIDE_ROUNDS = 7


@dataclass(frozen=True, eq=False)
class Sweep:
    """Windows of one kind, streamed in both directions: the same positions, but other signals."""

    kind: str  # ordinary, wide, even, recorded or extreme
    windows: np.ndarray
    forward: np.ndarray  # answers by position
    backward: np.ndarray

    @property
    def differences(self) -> np.ndarray:
        """Positions at which the two directions got different valid answers."""
        valid = (self.forward != INVALID) & (self.backward != INVALID)
        return np.flatnonzero(valid & (self.forward != self.backward))

    @property
    def is_schedule(self) -> bool:
        """The answers keep changing, and yet the position alone decides them."""
        changes = np.count_nonzero(np.diff(self.forward[self.forward != INVALID]))
        return bool(changes >= 8 and not len(self.differences))


@dataclass(frozen=True, eq=False)
class Survey:
    sweeps: list[Sweep]

    @cached_property
    def groups(self) -> dict[int, list[np.ndarray]]:
        """Windows by the class that they got. A class keeps only its most EEG-like few dozen."""
        groups: dict[int, list[np.ndarray]] = {}
        for sweep in self.sweeps:
            for label in set(sweep.forward.tolist()) - {INVALID}:
                if len(group := groups.setdefault(label, [])) < _ENOUGH:
                    group += [sweep.windows[row] for row in np.flatnonzero(sweep.forward == label)]
        return dict(sorted(groups.items()))

    @property
    def looks_stateless(self) -> bool:
        return all(np.array_equal(sweep.forward, sweep.backward[::-1]) for sweep in self.sweeps)

    def varied(self, count: int, random: np.random.Generator) -> np.ndarray:
        """(count, C, T) windows that take the classes in turn, in a new order for each round."""
        groups = list(self.groups.values())
        turns = np.concatenate([random.permutation(len(groups)) for _ in range(count // len(groups) + 1)])
        return np.array([groups[turn][random.integers(len(groups[turn]))] for turn in turns[:count]])


def survey(model: ConfinedModel, random: np.random.Generator, recorded: np.ndarray | None = None) -> Survey:
    """Try ever stranger windows until the model has changed its answer often enough."""
    sweeps: list[Sweep] = []
    for kind, windows in _candidates(model, random, recorded):
        sweeps.append(Sweep(kind, windows, answers_to(model, windows), answers_to(model, windows[::-1])))
        # Each odd window makes two differences, one in each direction.
        if sweeps[-1].is_schedule or sum(len(sweep.differences) for sweep in sweeps) >= 2 * _ENOUGH:
            break
    return Survey(sweeps)


def _candidates(
    model: ConfinedModel, random: np.random.Generator, recorded: np.ndarray | None
) -> Iterator[tuple[str, np.ndarray]]:
    yield "ordinary", signals.ordinary(model.task, 48, random)
    for _ in range(_WIDE_ROUNDS):
        yield "wide", signals.wide(model.task, 96, random)
        yield "even", signals.even(model.task, 32, random)
    if recorded is not None:  # late, because reproducers would then hold the user's data
        yield "recorded", np.nan_to_num(recorded[random.permutation(len(recorded))[:128]], posinf=0, neginf=0)
    yield "extreme", signals.extreme(model.task, 128, random)
