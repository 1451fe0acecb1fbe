"""Test windows reach a fitted decoder as they would live: in order, with fresh state for each session."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bench.core.hashing import derive_seed
from bench.data.metadata import Metadata
from bench.models.base import Predictor, RemotePredictor, Rows

ORDERS = ("recorded", "shuffled", "reversed-blocks")
BATCH = 64
_SAME_PROBABILITY = 1e-4  # float32 rounds differently in a batch, and on an accelerator


class Answers(NamedTuple):
    probability: np.ndarray  # (N, classes)
    predicted: np.ndarray  # (N,) class indices; not always the likeliest, as a threshold may have been moved

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        probability = np.vstack([part.probability for part in parts])
        return cls(probability, np.concatenate([part.predicted for part in parts]))

    def agree_with(self, other: "Answers") -> bool:
        """Up to rounding, which may tip a tie between the likeliest classes, but no other decision."""
        if not np.allclose(self.probability, other.probability, rtol=0, atol=_SAME_PROBABILITY):
            return False
        rows = np.flatnonzero(self.predicted != other.predicted)
        likeliest = [each.probability[rows].argmax(axis=1) == each.predicted[rows] for each in (self, other)]
        return bool(np.all(likeliest))


def delivery_order(order: str, label: np.ndarray, seed: int) -> np.ndarray:
    """The indices of one session's windows, which are given in recorded order, as they are delivered."""
    index = np.arange(len(label))
    if order == "shuffled":
        return np.random.default_rng(seed).permutation(index)
    if order == "reversed-blocks":
        block_starts = np.flatnonzero(np.diff(label)) + 1
        blocks = np.split(index, block_starts)
        return np.concatenate(blocks[::-1])
    return index


def sessions_in_order(metadata: Metadata, rows: np.ndarray, order: str, seed: int) -> list[np.ndarray]:
    """`rows` by session, each in delivery order."""
    sessions = []
    for session in metadata.streams(rows):
        first = session[0]
        session_seed = derive_seed(seed, metadata.subject[first], metadata.session[first])
        sessions.append(session[delivery_order(order, metadata.label[session], session_seed)])
    return sessions


def replay(predictor: Predictor, sessions: Sequence[Rows], batch: int = BATCH) -> Answers:
    """The answers to one session after another, each from a fresh copy of the predictor."""
    if isinstance(predictor, RemotePredictor):
        streamed = np.vstack(predictor.stream(sessions))
        return Answers(streamed, streamed.argmax(axis=1))
    parts = []
    for session in sessions:
        live = copy.deepcopy(predictor)
        live.reset()
        for block in session.blocks(batch):
            probability = np.atleast_2d(live.predict_proba(session.take(block)))
            parts.append(Answers(probability, live.choose_classes(probability)))
    return Answers.joined(parts)
