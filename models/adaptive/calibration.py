"""What `adaptive` learns from a new person's labelled trials.

Each view fits classifiers to those trials alone. A few trials cannot tell how far such classifiers are to be
trusted, but the training subjects can: each stands in for the new person, with as many of their own trials,
and the rest of their windows show which blend is best. Where people are alike, that leaves the other
subjects' model as it is. Where each has patterns of their own, it replaces that model.

Below, V counts the candidates: the shared scores, their offset in this person, then the personal classifiers.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from bench.data.metadata import Metadata, natural_codes, split_by
from bench.models.adaptive.personal import CalibratedScorer, PersonalClassifiers, fit_personal, real_columns
from bench.models.adaptive.session_offset import OffsetModel, fit_offset_model, less_session_means
from bench.models.adaptive.stacking import CENTRING_OF_BLEND, class_targets, nonnegative_least_squares
from bench.models.adaptive.views.view import Scorer, View
from bench.models.base import Rows, balanced_weights

Item = TypeVar("Item")

_SHARED, _OFFSET, _FIRST_CLASSIFIER = 0, 1, 2  # places among the V candidates
_STAND_INS = 12
_MOST_TURNS = 3  # where there are few subjects, each stands in again with other trials
_MOST_CALIBRATION_SHARE = 0.7  # of a stand-in's windows of a class; the rest must judge
_JUDGING_WINDOWS = 64  # of each stand-in, roughly
# Hundreds of classifiers are judged, so some help by luck. Each must help by this many standard errors.
_LEAST_EVIDENCE = 1.0
_PULL = 0.3  # a ridge penalty on their weights, as a share of their variance
# Of the shared model's squared error. Luck alone removes less, and a blend that gains nothing can still lose.
_LEAST_IMPROVEMENT = 0.05


class ScoredRows(NamedTuple):
    rows: Rows
    shared: np.ndarray  # (N, K) scores from a model of other subjects

    def subset(self, index: np.ndarray) -> "ScoredRows":
        return ScoredRows(self.rows.subset(index), self.shared[index])


@dataclass(frozen=True, eq=False)
class PersonalBlend:
    """The fields of an `AdaptivePredictor` that calibration changes."""

    scorers: dict[str, Scorer]
    bias: np.ndarray
    offset: OffsetModel


@dataclass(frozen=True, eq=False)
class _Candidates:
    """What one person's trials offer to the blend."""

    offset: np.ndarray  # (K,) of the shared scores, with the classes weighed equally
    classifiers: dict[str, list[PersonalClassifiers]]  # by view

    def scores(self, later: ScoredRows) -> np.ndarray:
        """(N, K, V)"""
        correction = np.broadcast_to(-self.offset, later.shared.shape)
        parts = [np.stack([later.shared, correction], axis=-1)]
        for name, of_view in self.classifiers.items():
            x = real_columns(later.rows.get(name))
            parts += [classifiers.scores(x) for classifiers in of_view]
        return np.concatenate(parts, axis=-1, dtype=np.float32)


def personal_blend(
    views: Mapping[str, View],
    scorers: Mapping[str, Scorer],
    bias: np.ndarray,
    train: ScoredRows,
    trials: ScoredRows,
) -> PersonalBlend | None:
    """`scorers` and `bias` give the shared scores. None if the stand-ins show nothing better than those."""
    counts = np.bincount(trials.rows.label, minlength=len(bias))
    stand_ins = _stand_ins(train.rows.metadata, counts) if counts.all() else []
    if not stand_ins:
        return None
    scale = _target_scale(train)
    by_stand_in = [
        _fit_candidates(views, train.subset(calibration), scale).scores(train.subset(judging))
        for calibration, judging in stand_ins
    ]
    scores = np.concatenate(by_stand_in)
    rows = np.concatenate([judging for _, judging in stand_ins])
    label = train.rows.label[rows]
    sessions = _judging_sessions(train.rows.metadata, stand_ins)

    shares = _candidate_shares(scores, label, sessions, independent=len(np.unique(rows)))
    if shares is None:
        return None
    offset, noise = fit_offset_model(scores @ shares, label, sessions)
    shares /= noise
    candidates = _fit_candidates(views, trials, scale)
    blended = _blended_scorers(candidates, shares, scorers, trials.rows)
    blended_bias = shares[_SHARED] * bias - shares[_OFFSET] * candidates.offset
    return PersonalBlend(blended, blended_bias, offset)


def _stand_ins(metadata: Metadata, counts: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each one's rows for calibration, with up to `counts` of each class, and their rows that judge it."""
    people = []
    for rows in split_by(np.arange(len(metadata)), natural_codes(metadata.subject)):
        by_class = [rows[metadata.label[rows] == code] for code in range(len(counts))]
        if min(map(len, by_class)) >= 2:
            people.append(by_class)
    people = _evenly_chosen(people, _STAND_INS)
    stand_ins = []
    for by_class in people:
        turns = min(math.ceil(_STAND_INS / len(people)), _MOST_TURNS)
        for turn in range(turns):
            from_later = [np.roll(rows, -(turn * len(rows) // turns)) for rows in by_class]
            calibration, judging = _divided(metadata, from_later, counts)
            if len(np.unique(metadata.label[judging])) == len(counts):
                stand_ins.append((calibration, judging))
    return stand_ins


def _divided(
    metadata: Metadata, by_class: list[np.ndarray], counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first rows of each class, and a sample of the others that shares no signal with them."""
    firsts = [
        rows[: min(count, int(_MOST_CALIBRATION_SHARE * len(rows)))]
        for rows, count in zip(by_class, counts, strict=True)
    ]
    calibration = np.sort(np.concatenate(firsts))
    judging = []
    for rows in by_class:
        apart = rows[~metadata.overlaps(rows, calibration)]
        judging += _evenly_chosen(apart.tolist(), math.ceil(_JUDGING_WINDOWS / len(counts)))
    return calibration, np.array(sorted(judging), dtype=int)


def _judging_sessions(metadata: Metadata, stand_ins: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
    """The places of each stand-in's sessions, among the judging rows of all stand-ins end to end."""
    sessions = []
    first = 0
    for _, judging in stand_ins:
        places = first + np.arange(len(judging))
        sessions += split_by(places, metadata.stream[judging])
        first += len(judging)
    return sessions


def _evenly_chosen(items: list[Item], most: int) -> list[Item]:
    count = min(most, len(items))
    return [items[place * len(items) // count] for place in range(count)]


def _target_scale(train: ScoredRows) -> float:
    """The factor, never negative, with which the shared scores best predict the class targets."""
    label, shared = train.rows.label, train.shared
    weighted = shared * balanced_weights(label)[:, None]
    agreement = np.vdot(weighted, class_targets(label, shared.shape[1]))
    return float(max(agreement, 0) / (np.vdot(weighted, shared) + 1e-30))


def _fit_candidates(views: Mapping[str, View], trials: ScoredRows, scale: float) -> _Candidates:
    label = trials.rows.label
    classifiers = {}
    for name, view in views.items():
        if view.regressions:
            x = real_columns(trials.rows.get(name))
            classifiers[name] = [
                fit_personal(x, label, scale * trials.shared, part) for part in view.regressions
            ]
    return _Candidates(np.average(trials.shared, axis=0, weights=balanced_weights(label)), classifiers)


def _candidate_shares(
    scores: np.ndarray, label: np.ndarray, sessions: list[np.ndarray], independent: int
) -> np.ndarray | None:
    """(V,) weights, none negative, for (N, K, V) scores. None if they hardly improve on the first alone.

    `independent` counts the different windows among the N.
    """
    count, classes, candidates = scores.shape
    weight = balanced_weights(label)
    root_weight = np.sqrt(weight / (count * classes))[:, None]
    goal = less_session_means(class_targets(label, classes), sessions, CENTRING_OF_BLEND, weight)
    goal = (goal * root_weight).ravel()
    design = less_session_means(scores, sessions, CENTRING_OF_BLEND, weight) * root_weight[..., None]
    design = design.reshape(-1, candidates)
    length = np.linalg.norm(design, axis=0) + 1e-30
    design /= length

    # An elastic net that leaves the shared scores free.
    moment = design.T @ goal
    shared_error = max(goal @ goal - max(moment[_SHARED], 0) ** 2, 0)
    standard_error = np.sqrt(shared_error / (independent * (classes - 1)))
    is_personal = np.arange(candidates) != _SHARED
    penalty = np.where(is_personal, _PULL, 1e-9)
    moment[is_personal] -= _LEAST_EVIDENCE * standard_error
    shares = nonnegative_least_squares(design.T @ design + np.diag(penalty), moment)

    error = np.sum((goal - design @ shares) ** 2)
    if error >= (1 - _LEAST_IMPROVEMENT) * shared_error:
        return None
    return shares / length


def _blended_scorers(
    candidates: _Candidates, shares: np.ndarray, shared: Mapping[str, Scorer], trials: Rows
) -> dict[str, Scorer]:
    """Of the views that count. `shares` weighs the candidates."""
    classes = len(candidates.offset)
    scorers: dict[str, Scorer] = {}
    first = _FIRST_CLASSIFIER
    for name in dict.fromkeys([*candidates.classifiers, *shared]):
        width = real_columns(trials.get(name, slice(1))).shape[1]
        weights, bias = np.zeros((width, classes)), np.zeros(classes)
        for classifiers in candidates.classifiers.get(name, []):
            end = first + classifiers.weights.shape[-1]
            blended = classifiers.weights @ shares[first:end]
            weights[classifiers.columns] += blended
            bias -= classifiers.centre @ blended
            first = end
        if name in shared or weights.any():
            scorers[name] = CalibratedScorer(shared.get(name), float(shares[_SHARED]), weights, bias)
    return scorers
