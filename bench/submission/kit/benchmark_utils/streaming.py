"""The streaming evaluator."""

import copy
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np

from .data import to_numpy

STREAM_KEYS = ("stream_id", "record_id", "onset")


def fresh_model(model: Any) -> Any:
    try:
        fresh = copy.deepcopy(model)
    except MemoryError:
        raise
    except Exception as error:
        raise TypeError(f"the model cannot be deep-copied: {error}") from error
    if callable(getattr(fresh, "reset_state", None)):
        fresh.reset_state()
    return fresh


def predict_streams(model: Any, loader: Iterable[Any]) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """Truth, answers and info in loader order: one call per window, and a fresh model per stream."""
    truths, answers, columns = [], [], defaultdict(list)
    stream = session = None
    for X, y, info in loader:
        missing = [key for key in STREAM_KEYS if key not in info]
        if missing:
            raise KeyError(f"the loader's info lacks {', '.join(missing)}")
        for key, values in info.items():
            columns[key].append(to_numpy(values).reshape(-1))
        truths.append(to_numpy(y))
        for row, stream_id in enumerate(columns["stream_id"][-1]):
            if session is None or stream_id != stream:
                stream = stream_id
                session = fresh_model(model)
            answer = to_numpy(session.predict(X[row : row + 1]))
            if answer.shape[:1] != (1,):
                raise ValueError(f"predict returned shape {answer.shape} for one window")
            answers.append(answer[0])  # not a copy: of a (1, 1) answer, this is a view
    if not answers:
        raise ValueError("the loader is empty")
    joined = {key: np.concatenate(parts) for key, parts in columns.items()}
    _check_order(*(joined[key] for key in STREAM_KEYS))
    return np.concatenate(truths), np.stack(answers), joined


def _check_order(stream: np.ndarray, record: np.ndarray, onset: np.ndarray) -> None:
    streams = [key for key, _ in groupby(stream.tolist())]
    records = [key[1] for key, _ in groupby(zip(stream.tolist(), record.tolist(), strict=True))]
    for name, ids in (("stream", streams), ("recording", records)):
        if len(set(ids)) < len(ids):
            raise ValueError(f"a {name} resumes after another began")
    if np.any((np.diff(onset) < 0) & (record[1:] == record[:-1])):
        raise ValueError("onsets decrease inside a recording")
