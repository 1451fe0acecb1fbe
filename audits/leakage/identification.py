"""How well channel powers identify the subject and the session that a window came from."""

import math
from dataclasses import dataclass

import numpy as np

from bench.data.metadata import natural_codes
from bench.data.windows import Windows, finite

_WINDOWS_PER_HALF = 24  # of each session, at most
_LEAST_POWER = 1e-30  # keeps the logarithm of a flat channel finite
_LEAST_SPREAD = 1e-6


@dataclass(frozen=True, eq=False)
class _Halves:
    """The (windows, D) fingerprints of one session."""

    subject: str
    early: np.ndarray
    late: np.ndarray


def identification(windows: Windows) -> dict[str, dict[str, float]]:
    """By unit, the accuracy and the chance level of nearest-centroid guesses.

    The centroids come from each session's first half, and the guesses are made of its second.
    """
    sessions = _halved_sessions(windows)
    if len(sessions) < 2:
        return {}
    person = natural_codes(np.array([session.subject for session in sessions]))
    sessions_of_person = np.bincount(person)[person]
    variances = [session.early.var(axis=0) for session in sessions]
    spread = np.sqrt(np.median(variances, axis=0)) + _LEAST_SPREAD
    centroids = np.array([session.early.mean(axis=0) for session in sessions]) / spread

    right_subject = np.zeros(len(sessions))
    right_session = np.zeros(len(sessions))
    for index, session in enumerate(sessions):
        # Squared distances, less each window's squared length, which is the same for all centroids.
        distance = (centroids**2).sum(axis=1) - 2 * session.late / spread @ centroids.T
        right_subject[index] = np.mean(person[distance.argmin(axis=1)] == person[index])
        same_person = np.flatnonzero(person == person[index])
        right_session[index] = np.mean(same_person[distance[:, same_person].argmin(axis=1)] == index)

    identified = {}
    if person.any():
        identified["subject"] = _summary(right_subject, sessions_of_person / len(sessions))
    several = sessions_of_person > 1
    if several.any():
        chance = 1 / sessions_of_person[several]
        identified["session within a subject"] = _summary(right_session[several], chance)
    return identified


def _summary(accuracy: np.ndarray, chance: np.ndarray) -> dict[str, float]:
    return {"accuracy": round(float(accuracy.mean()), 4), "chance": round(float(chance.mean()), 4)}


def _halved_sessions(windows: Windows) -> list[_Halves]:
    metadata = windows.metadata
    sessions = []
    for rows in metadata.streams(np.arange(len(metadata))):
        early, late = np.array_split(np.arange(len(rows)), 2)
        late = late[~metadata.select(rows).overlaps(late, early)]
        if len(late):
            subject = str(metadata.subject[rows[0]])
            early_prints = _fingerprints(windows, rows[early])
            late_prints = _fingerprints(windows, rows[late])
            sessions.append(_Halves(subject, early_prints, late_prints))
    return sessions


def _fingerprints(windows: Windows, rows: np.ndarray) -> np.ndarray:
    """Of some of `rows`, the log power of each channel and of its slope, which tell caps and heads apart."""
    stride = math.ceil(len(rows) / _WINDOWS_PER_HALF)
    powers = []
    for modality in windows.geometry:
        data = finite(windows.signal(modality)[rows[::stride]]).astype(float)
        powers.append(data.var(axis=2))
        powers.append(np.diff(data, axis=2).var(axis=2))
    return np.log(np.hstack(powers) + _LEAST_POWER)
