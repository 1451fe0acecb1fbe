"""New windows that are sums of recorded ones. They carry the signal of a class, but are in no table."""

from dataclasses import dataclass

import numpy as np

from bench.audits.probes.recorded import RecordedWindows
from bench.data.metadata import split_by

_FEWEST_IN_A_CROWD = 6
_MOST_IN_A_CROWD = 16
_GUEST_POWER = 0.3  # a window with this share is outvoted by the crowd, and is yet the nearest of all


@dataclass(frozen=True, eq=False)
class Blend:
    """Windows of one subject and class, and one window of that subject from another class."""

    crowd: np.ndarray  # rows
    guest: int  # a row

    def plain(self, recorded: RecordedWindows) -> np.ndarray:
        """The crowd's sum, at the power of one window."""
        return self._sum(recorded, self.crowd, np.full(len(self.crowd), 1 / len(self.crowd)))

    def with_guest(self, recorded: RecordedWindows) -> np.ndarray:
        powers = np.full(len(self.crowd), (1 - _GUEST_POWER) / len(self.crowd))
        return self._sum(recorded, np.append(self.crowd, self.guest), np.append(powers, _GUEST_POWER))

    def _sum(self, recorded: RecordedWindows, rows: np.ndarray, powers: np.ndarray) -> np.ndarray:
        """Each channel's offset is averaged, as adding it would make it several times too large."""
        parts = {}
        for modality, windows in recorded.task.split(recorded.finite(rows)).items():
            offsets = windows.mean(axis=2, keepdims=True)
            blend = np.tensordot(np.sqrt(powers), windows - offsets, 1) + np.tensordot(powers, offsets, 1)
            parts[modality] = blend[None].astype(np.float32)
        return recorded.task.joined(parts)[0]


def draw_blends(
    recorded: RecordedWindows, rows: np.ndarray, count: int, random: np.random.Generator
) -> list[Blend]:
    """Blends of `rows`, as many for each class as the data allows, in order of subject."""
    label = recorded.metadata.label
    _, subject_codes = np.unique(recorded.metadata.subject[rows], return_inverse=True)
    choices = []  # (a crowd's rows, the guests' rows)
    for of_subject in split_by(rows, subject_codes):
        for crowd in split_by(of_subject, label[of_subject]):
            guests = of_subject[label[of_subject] != label[crowd[0]]]
            if len(crowd) >= _FEWEST_IN_A_CROWD and len(guests):
                choices.append((crowd, guests))
    # A class that shows as a burst wins as a guest in any sound decoder, so it must be a crowd as well.
    if len({label[crowd[0]] for crowd, _ in choices}) < 2:
        return []
    blends = []
    for turn in np.resize(random.permutation(len(choices)), count):
        crowd, guests = choices[turn]
        blends.append(Blend(random.permutation(crowd)[:_MOST_IN_A_CROWD], int(random.choice(guests))))
    return sorted(blends, key=lambda blend: str(recorded.metadata.subject[blend.guest]))
