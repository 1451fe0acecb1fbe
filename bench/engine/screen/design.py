"""What a study's design gives away: how well the label can be told without any signal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.data.metadata import Metadata, natural_codes

_SHUFFLES = 60
_LEAST_Z = 4.5  # standard deviations above the shuffles' median


@dataclass(frozen=True)
class Clue:
    """The balanced accuracy that one piece of metadata reaches, against the same with labels shuffled."""

    name: str
    score: float
    shuffled: float
    telling: bool

    def evidence(self) -> dict[str, float | bool]:
        return {"score": round(self.score, 4), "shuffled": round(self.shuffled, 4), "telling": self.telling}


def _clue(
    name: str, score: Callable[[np.ndarray], float], label: np.ndarray, within: np.ndarray, least: float
) -> Clue:
    """Telling if well beyond the shuffles, and by `least` of the way from them to a perfect score."""
    random, places = np.random.default_rng(0), np.argsort(within, kind="stable")
    null, shuffled = np.empty(_SHUFFLES), label.copy()
    for draw in range(_SHUFFLES):
        shuffled[places] = label[np.argsort(within + random.random(len(label)))]
        null[draw] = score(shuffled)
    # Leaving a group out can push a shuffle far below chance, so only the upper half gives the spread.
    observed, usual = score(label), float(np.median(null))
    gain, spread = observed - usual, np.sqrt(np.mean((null[null >= usual] - usual) ** 2))
    # A perfect score that no shuffle reaches counts too, for designs with few blocks.
    beyond = gain > (3 if observed > 0.999 else _LEAST_Z) * spread
    return Clue(name, observed, usual, bool(beyond and observed > null.max() and gain >= least * (1 - usual)))


def _counts(key: np.ndarray, label: np.ndarray, classes: int) -> np.ndarray:
    """(N, classes): how often each class occurs with each entry's key."""
    return np.bincount(key * classes + label, minlength=(key.max() + 1) * classes).reshape(-1, classes)[key]


def _balanced_accuracy(counts: np.ndarray, label: np.ndarray) -> float:
    """Of guessing the class that is most over-represented in each entry's `counts`; ties share the credit."""
    totals = np.bincount(label, minlength=counts.shape[1])
    votes = counts.T / np.maximum(totals, 1)[:, None]
    best = votes >= votes.max(axis=0) - 1e-12
    credit = best[label, np.arange(len(label))] / best.sum(axis=0)
    return float((credit / totals[label]).sum() / np.count_nonzero(totals))


def coincidences(metadata: Metadata) -> list[Clue]:
    """How well a window's subject, session or recording gives its class, for each that is a new division."""
    units = {
        "subject": natural_codes(metadata.subject),
        "session": metadata.stream,
        "recording": metadata.recording,
    }

    def told_by(unit: np.ndarray, label: np.ndarray) -> float:
        return _balanced_accuracy(_counts(unit, label, len(metadata.classes)), label)

    clues, coarser = [], 0
    for name, unit in units.items():
        if coarser < unit.max() < len(metadata) - 1:
            clues.append(
                _clue(name, partial(told_by, unit), metadata.label, np.zeros(len(metadata)), least=0.3)
            )
        coarser = unit.max()
    return clues


def _trials(metadata: Metadata) -> np.ndarray:
    """One row per trial, in time order: a chain of overlapping windows with one label counts once."""
    rows = metadata.in_time_order(np.arange(len(metadata)))
    same = (np.diff(metadata.recording[rows]) == 0) & (np.diff(metadata.label[rows]) == 0)
    return rows[np.r_[True, ~(same & (np.diff(metadata.onset[rows]) < metadata.reach))]]


def _position(unit: np.ndarray) -> np.ndarray:
    return np.arange(len(unit)) - np.searchsorted(unit, unit)


def order_clues(metadata: Metadata) -> list[Clue]:
    """How well position and the previous label give a trial's class, learnt from the other subjects."""
    rows, classes = _trials(metadata), len(metadata.classes)
    label, session = metadata.label[rows], metadata.stream[rows]
    if not (np.diff(label) != 0)[np.diff(session) == 0].any():
        return []
    position, context = _position(session), natural_codes(metadata.context[rows])
    # With one subject, other sessions stand in for other subjects; with one session, other trials.
    group = next(g for g in (natural_codes(metadata.subject[rows]), session, np.arange(len(rows))) if g.any())

    def told_by(key: np.ndarray, label: np.ndarray) -> float:
        own = np.unique(group * (key.max() + 1) + key, return_inverse=True)[1]
        return _balanced_accuracy(_counts(key, label, classes) - _counts(own, label, classes), label)

    def previous(label: np.ndarray) -> np.ndarray:
        return np.where(position > 0, np.roll(label, 1), classes) + context * (classes + 1)

    keys = {
        "position in the session": position,
        "stage of the session": 10 * position // np.bincount(session)[session],
        "position in the run": _position(metadata.recording[rows]) * (context.max() + 1) + context,
    }
    scores: dict[str, Callable[[np.ndarray], float]] = {
        name: partial(told_by, key) for name, key in keys.items()
    }
    scores["the previous label"] = lambda label: told_by(previous(label), label)
    return [_clue(name, score, label, session, least=0.1) for name, score in scores.items()]


def order_finding(clues: list[Clue], classes: int) -> str:
    """A sentence on the telling clues, or "" if there is none."""
    telling = [clue for clue in clues if clue.telling]
    positional = [clue for clue in telling if "label" not in clue.name]
    shown = [max(positional, key=lambda clue: clue.score)] if positional else []
    shown += [clue for clue in telling if clue not in positional]
    ways = " and ".join(f"{clue.score:.2f} from {clue.name}" for clue in shown)
    return ways and (
        f"Order predicts the label without any signal: balanced accuracy is {ways}, where chance is "
        f"{1 / classes:.2f}. Drift or fatigue may pass for the task."
    )


def coincidence_finding(clues: list[Clue]) -> str:
    """A sentence on the widest unit that coincides with the classes, or "" if none does."""
    clue = next((clue for clue in clues if clue.telling), None)
    if clue is None:
        return ""
    return (
        f"Classes coincide with {clue.name}s: a window's {clue.name} gives its label with balanced accuracy "
        f"{clue.score:.2f}. Any difference between {clue.name}s may pass for the task."
    )
