"""Test windows reach a fitted decoder as they would live: in order, with fresh state for each session."""

import copy
from collections.abc import Sequence

import numpy as np

from bench.core.hashing import derive_seed
from bench.data.metadata import Metadata
from bench.models.base import Predictor, Rows

ORDERS = ("recorded", "shuffled", "reversed-blocks")
_BATCH = 64


def delivery_order(order: str, label: np.ndarray, seed: int) -> np.ndarray:
    """The indices of one session's windows, which are given in recorded order, as they are delivered."""
    index = np.arange(len(label))
    if order == "shuffled":
        return np.random.default_rng(seed).permutation(index)
    if order == "reversed-blocks":
        return np.concatenate(np.split(index, np.flatnonzero(np.diff(label)) + 1)[::-1])
    return index


def sessions_in_order(metadata: Metadata, rows: np.ndarray, order: str, seed: int) -> list[np.ndarray]:
    """`rows` by session, each in delivery order."""
    return [
        own[
            delivery_order(
                order,
                metadata.label[own],
                derive_seed(seed, metadata.subject[own[0]], metadata.session[own[0]]),
            )
        ]
        for own in metadata.streams(rows)
    ]


def replay(predictor: Predictor, sessions: Sequence[Rows], batch: int = _BATCH) -> list[np.ndarray]:
    """Each session's (N, classes) probabilities, from a fresh copy of the predictor."""
    answers = []
    for session in sessions:
        live = copy.deepcopy(predictor)
        live.reset()
        answers.append(
            np.vstack([live.predict_proba(session.take(block)) for block in session.blocks(batch)])
        )
    return answers
