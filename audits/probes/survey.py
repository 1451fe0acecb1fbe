"""The search for windows to which a model gives different answers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from bench.audits.probes import signals
from bench.audits.probes.asking import answers_to
from bench.audits.probes.recorded import RecordedWindows
from bench.submission.model import INVALID, ConfinedModel
from bench.submission.task import Task

_ENOUGH = 4  # windows outside the commonest class
_WIDE_ROUNDS = 7
_RECORDED_ROUNDS = 4
_LEAST_CHANGES = 8  # from one answer to the next, before a sequence is called a schedule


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
        return bool(changes >= _LEAST_CHANGES and len(self.differences) == 0)


@dataclass(frozen=True, eq=False)
class Survey:
    task: Task
    sweeps: list[Sweep]

    @cached_property
    def groups(self) -> dict[int, list[np.ndarray]]:
        """Windows by the class that they got. A class keeps only its most EEG-like few dozen."""
        groups: dict[int, list[np.ndarray]] = {}
        for sweep in self.sweeps:
            for label in set(sweep.forward.tolist()) - {INVALID}:
                group = groups.setdefault(label, [])
                if len(group) < _ENOUGH:
                    group += [sweep.windows[row] for row in np.flatnonzero(sweep.forward == label)]
        return dict(sorted(groups.items()))

    @property
    def looks_stateless(self) -> bool:
        return all(np.array_equal(sweep.forward, sweep.backward[::-1]) for sweep in self.sweeps)

    def mixed(self, count: int, random: np.random.Generator) -> list[np.ndarray]:
        """Windows that take the classes in turn, in a new order for each round. They are not copied."""
        groups = list(self.groups.values())
        rounds = count // len(groups) + 1
        turns = np.concatenate([random.permutation(len(groups)) for _ in range(rounds)])
        return [groups[turn][random.integers(len(groups[turn]))] for turn in turns[:count]]

    def varied(self, count: int, random: np.random.Generator) -> np.ndarray:
        """`mixed` windows, as one (count, C, T) array."""
        return np.array(self.mixed(count, random))

    def session(self, count: int, random: np.random.Generator) -> list[np.ndarray]:
        """Windows for a session: a stretch as it was recorded, if the survey is of recordings."""
        first = self.sweeps[0]
        if first.kind != "recorded":
            return self.mixed(count, random)
        stretch = list(first.windows[first.forward != INVALID][:count])
        if len(stretch) < count:
            stretch += self.mixed(count - len(stretch), random)
        return stretch


def survey_synthetic(
    model: ConfinedModel, random: np.random.Generator, recorded: RecordedWindows | None = None
) -> Survey:
    """Try ever stranger windows until the model has changed its answer often enough."""
    return _survey(model, _synthetic_windows(model.task, random, recorded))


def survey_recorded(model: ConfinedModel, random: np.random.Generator, recorded: RecordedWindows) -> Survey:
    """Try a stretch of a recording, and then windows from all over the source."""
    count = signals.affordable(model.task, 64)
    stretch = recorded.finite(recorded.stretch(count, random))
    scattered = (_scattered(recorded, random) for _ in range(_RECORDED_ROUNDS))
    return _survey(model, (("recorded", windows) for windows in chain([stretch], scattered)))


def _survey(model: ConfinedModel, candidates: Iterable[tuple[str, np.ndarray]]) -> Survey:
    sweeps: list[Sweep] = []
    differences = 0
    for kind, windows in candidates:
        sweep = Sweep(kind, windows, answers_to(model, windows), answers_to(model, windows[::-1]))
        sweeps.append(sweep)
        differences += len(sweep.differences)
        # Each odd window makes two differences, one in each direction.
        if sweep.is_schedule or differences >= 2 * _ENOUGH:
            break
    return Survey(model.task, sweeps)


def _synthetic_windows(
    task: Task, random: np.random.Generator, recorded: RecordedWindows | None
) -> Iterator[tuple[str, np.ndarray]]:
    yield "ordinary", signals.ordinary(task, 48, random)
    for _ in range(_WIDE_ROUNDS):
        yield "wide", signals.wide(task, 96, random)
        yield "even", signals.even(task, 32, random)
    if recorded is not None:  # late, because reproducers would then hold the user's data
        yield "recorded", _scattered(recorded, random)
    yield "extreme", signals.extreme(task, 128, random)


def _scattered(recorded: RecordedWindows, random: np.random.Generator) -> np.ndarray:
    rows = random.permutation(len(recorded.data))
    return recorded.finite(rows[: signals.affordable(recorded.task, 128)])
