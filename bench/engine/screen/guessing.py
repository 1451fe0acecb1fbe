"""How well labels can be guessed from metadata alone, and whether that is more than luck."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from bench.data.metadata import split_by

_SHUFFLES = 60
# With so many labels of every class, shuffles vary by under a tenth of any gain that matters.
_MANY_LABELS = 5000
_SHUFFLES_OF_MANY = 10
# Standard deviations above the shuffles' median. Several predictors are tried on every dataset, and the
# spread is itself an estimate, hence more than the usual 3.
_LEAST_Z = 4.5
_LEAST_Z_IF_PERFECT = 3  # a design with few blocks cannot lie further from its shuffles
_PERFECT = 0.999
_TIED = 1e-12

# From (N,) labels to the balanced accuracy with which one piece of metadata predicts them.
Scorer = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Guess:
    """The balanced accuracy that one piece of metadata reaches, and the same with shuffled labels."""

    predictor: str  # such as "subject" or "position in the run"
    score: float
    shuffled: float
    confounded: bool  # the score is beyond luck, and high enough to matter

    def evidence(self) -> dict[str, float | bool]:
        """As audit.json holds it, where `confounded` was released as `telling`."""
        return {
            "score": round(self.score, 4),
            "shuffled": round(self.shuffled, 4),
            "telling": self.confounded,
        }


def against_shuffles(
    scorers: Mapping[str, Scorer], label: np.ndarray, within: np.ndarray, least_gain: float
) -> list[Guess]:
    """Each predictor's score, beside its scores on labels shuffled among rows with the same code `within`.

    To matter, a score must cover `least_gain` of the way from the shuffles to a perfect score.
    """
    random = np.random.default_rng(0)
    groups = split_by(np.arange(len(label)), within)
    shuffled = label.copy()
    draws = _SHUFFLES if np.bincount(label).min() < _MANY_LABELS else _SHUFFLES_OF_MANY
    null = {predictor: np.empty(draws) for predictor in scorers}
    for draw in range(draws):
        for rows in groups:
            shuffled[rows] = random.permutation(label[rows])
        for predictor, scorer in scorers.items():
            null[predictor][draw] = scorer(shuffled)
    return [
        _judged(predictor, scorer(label), null[predictor], least_gain)
        for predictor, scorer in scorers.items()
    ]


def _judged(predictor: str, score: float, null: np.ndarray, least_gain: float) -> Guess:
    median = float(np.median(null))
    # Leaving a group out can push a shuffle far below chance, so only the upper half gives the spread.
    upper_half = null[null >= median]
    spread = np.sqrt(np.mean((upper_half - median) ** 2))
    least_z = _LEAST_Z_IF_PERFECT if score > _PERFECT else _LEAST_Z
    gain = score - median
    beyond_luck = gain > least_z * spread and score > null.max()
    matters = gain >= least_gain * (1 - median)
    return Guess(predictor, score, median, bool(beyond_luck and matters))


def class_counts(code: np.ndarray, label: np.ndarray, classes: int, codes: int) -> np.ndarray:
    """(classes, codes): how many rows have each class and each code."""
    return np.bincount(label * codes + code, minlength=classes * codes).reshape(classes, codes)


def vote_accuracy(learnt: np.ndarray, tested: np.ndarray) -> float:
    """The balanced accuracy on `tested` of guessing the class that is most over-represented in `learnt`.

    Both are (classes, codes) counts. Classes that tie share the credit.
    """
    totals = tested.sum(axis=1)
    votes = learnt / np.maximum(totals, 1)[:, None]
    winners = votes >= votes.max(axis=0) - _TIED
    credit = winners / winners.sum(axis=0)
    correct = np.einsum("kc,kc->k", credit, tested)
    present = totals > 0
    return float(np.mean(correct[present] / totals[present]))
