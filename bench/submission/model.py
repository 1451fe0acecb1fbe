"""A model seen from outside its process: windows in, checked classes out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bench.sandbox.errors import ProgramError, Raised
from bench.sandbox.limits import Limits
from bench.sandbox.process import AnyReply, Process, Reply
from bench.submission.replies import Answer, AnswersReply
from bench.submission.task import Task

INVALID = -1  # stands for an exception, or for an answer that is not a class
_MOST_REQUEST_WINDOWS = 256
_MOST_REQUEST_BYTES = 2**24
_SHAPE_ADVICE = "Return one class number per window, with shape (B,): for example logits.argmax(dim=1)."
_RANGE_ADVICE = "Number the classes from 0, and size the model's head by meta['n_classes']."

# Each window has `Task.window_shape`. A list may hold one array many times, which then takes memory once.
WindowSeries = np.ndarray | Sequence[np.ndarray]


class BadAnswer(ProgramError):
    """`predict` returned something other than one in-range class per window."""


@dataclass(frozen=True, eq=False)
class Stream:
    """The windows of one session, and how they are handed to a fresh copy of the model."""

    windows: WindowSeries
    # None: each window arrives alone, after the answer to the last, so that later ones cannot be seen.
    # Otherwise calls get slices of this many windows, from one array that holds them all.
    batch: int | None = None
    stop: int | None = None  # only windows[:stop] need answers
    # If set, the global random generators restart from seed + position before every call.
    seed: int | None = None
    # If set, calls get single slices of an array that holds the true past, and these in every later place.
    decoys: WindowSeries | None = None


class ConfinedModel:
    """A loaded model. Close it, or use it as a context manager."""

    def __init__(self, process: Process, task: Task, limits: Limits) -> None:
        self.process = process
        self.task = task
        self.position = 0  # windows that the current session has been given
        self.answer_shapes: set[tuple[int, ...]] = set()  # of the answers to single windows
        self.watch_layers = False  # note which torch layers run in training mode
        self._limits = limits
        self._seed: int | None = None

    def reset(self, seed: int | None = None) -> None:
        """Start a session: a deep copy of the loaded model, with `reset_state` called on it."""
        self.position = 0
        self._seed = seed
        self.request("reset", "starting a session", Reply, seed=seed)

    def predict(self, window: np.ndarray) -> int:
        """The class of the session's next window."""
        self.position += 1
        return self._class_of(window, self.position - 1, branch=False)

    def peek(self, window: np.ndarray, branch: bool = True) -> int:
        """The class of `window` if it came next. `branch` asks a copy, so that no state is spoilt."""
        return self._class_of(window, self.position, branch)

    def answer(self, windows: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The (B, classes) probabilities and (B,) classes of the session's next windows, from one call.

        Only for a ZIP whose code bench wrote. `windows` are (B, C, T) by modality.
        """
        pool = np.asarray(self.task.joined(windows), dtype=np.float32)
        count, classes = len(pool), self.task.n_classes
        doing = f"predicting window {self.position}"
        if count > 1:
            doing += f" or one of the next {count - 1}"
        self.position += count
        seconds = self._limits.call_seconds * count
        reply = self.process.ask(doing, seconds, {"do": "predict_proba"}, AnswersReply, pool=pool)
        probability, chosen = _exactly(reply.answers, 2)
        if len(probability.values) != count * classes:
            raise BadAnswer(f"It returned shape {probability.shape[:8]}, where {(count, classes)} is due.")
        return np.reshape(probability.values, (count, classes)), np.array(self._labels(chosen, count, doing))

    def stream(self, windows: WindowSeries) -> np.ndarray:
        """(N,) classes of windows, delivered to a new session as the server delivers them."""
        return self.run(Stream(windows))

    def run(self, stream: Stream) -> np.ndarray:
        """(N,) classes of a whole session."""
        self.reset(stream.seed)
        return self.follow(stream)

    def follow(self, stream: Stream, branch: bool = False) -> np.ndarray:
        """(N,) classes of a stream that goes on from the current session, or from a copy of it."""
        count = len(stream.windows[: stream.stop])
        if stream.batch is None and stream.decoys is None and not branch:
            return np.array([self.predict(window) for window in stream.windows[:count]], dtype=np.int64)
        size = stream.batch or 1
        doing = f"predicting in slices of {size}"
        how = {"batch": stream.batch, "stop": count, "branch": branch}
        answers = self._ask(doing, stream.windows, self.position, stream.decoys, **how)
        starts = range(0, count, size)
        labels = []
        for start, answer in zip(starts, answers, strict=False):
            labels += self._labels(answer, min(size, len(stream.windows) - start), doing)
        _exactly(answers, len(starts))
        return np.array(labels[:count], dtype=np.int64)

    def predict_each(self, windows: WindowSeries, keep_going: bool = False) -> np.ndarray:
        """(N,) classes of the session's next windows, each given alone.

        They travel together, which is quick but is not for scored windows. With `keep_going`, a fault gives
        INVALID. Without it, the fault is raised, and `position` counts the window that caused it.
        """
        labels = []
        for part in self._parts(windows):
            doing = f"predicting windows {self.position} to {self.position + len(part) - 1}"
            answers = self._ask(doing, part, self.position, keep_going=keep_going)
            for answer in answers:
                self.position += 1
                try:
                    labels += self._labels(answer, 1, f"predicting window {self.position - 1}")
                except (Raised, BadAnswer):
                    if not keep_going:
                        raise
                    labels.append(INVALID)
            _exactly(answers, len(part))
        return np.array(labels, dtype=np.int64)

    def review(self) -> None:
        """Have the worker note, as events, any answer or scoring code that has changed since it was seen."""
        self.request("review", "being inspected", Reply)

    def request(
        self, name: str, doing: str, reply_type: type[AnyReply], pool: WindowSeries = (), **fields: Any
    ) -> AnyReply:
        """Any other request that the worker knows, with the time that loading may take."""
        arrays = {"pool": [np.asarray(window, np.float32) for window in pool]} if len(pool) else {}
        return self.process.ask(
            doing, self._limits.load_seconds, {"do": name, **fields}, reply_type, **arrays
        )

    def _parts(self, windows: WindowSeries) -> Iterator[WindowSeries]:
        size = windows_in_a_request(self.task)
        for start in range(0, len(windows), size):
            yield windows[start : start + size]

    def _class_of(self, window: np.ndarray, position: int, branch: bool) -> int:
        doing = f"predicting window {position}"
        (answer,) = _exactly(self._ask(doing, [window], position, branch=branch), 1)
        (label,) = self._labels(answer, 1, doing)
        return label

    def _ask(
        self, doing: str, windows: WindowSeries, position: int, decoys: WindowSeries | None = None, **how: Any
    ) -> list[Answer]:
        if decoys is None:
            decoys = []
        pool, order = distinct([*windows, *decoys])
        message = {
            "do": "predict",
            "order": order[: len(windows)],
            "decoys": order[len(windows) :],
            "seed": None if self._seed is None else self._seed + position,
            "watch": self.watch_layers,
            **how,
        }
        seconds = self._limits.call_seconds * len(windows)
        packed = [np.asarray(window, np.float32) for window in pool]
        return self.process.ask(doing, seconds, message, AnswersReply, pool=packed).answers

    def _labels(self, answer: Answer, count: int, doing: str) -> list[int]:
        if answer.failure:
            raise self.process.error_of(answer.failure, doing)
        if count == 1:
            self.answer_shapes.add(answer.shape)
        return _checked_labels(answer, count, self.task.n_classes)

    def close(self) -> None:
        if self.process.status is None:
            self.process.memory()  # a last look, for its peak
        self.process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def windows_in_a_request(task: Task) -> int:
    """The most that are sent at once, so that they take little of the memory that a worker may use."""
    that_fit = max(_MOST_REQUEST_BYTES // task.window_bytes, 1)
    return min(that_fit, _MOST_REQUEST_WINDOWS)


def distinct(windows: list[np.ndarray]) -> tuple[list[np.ndarray], list[int]]:
    """Each array once, and the index there of each of `windows`."""
    pool = {id(window): window for window in windows}
    indexes = {identity: index for index, identity in enumerate(pool)}
    return list(pool.values()), [indexes[id(window)] for window in windows]


def _exactly(answers: list[Answer], calls: int) -> list[Answer]:
    if len(answers) != calls:
        raise BadAnswer(f"It gave {len(answers)} answers to {calls} calls.")
    return answers


def _checked_labels(answer: Answer, count: int, n_classes: int) -> list[int]:
    windows = "one window" if count == 1 else f"{count} windows"
    if not answer.shape:
        message = f"It returned a bare scalar or None for {windows}, where shape ({count},) is due."
        raise BadAnswer(message, advice=_SHAPE_ADVICE)
    if answer.shape[0] != count or any(length != 1 for length in answer.shape[1:]):
        message = f"It returned shape {answer.shape[:8]} for {windows}, where ({count},) is due."
        raise BadAnswer(message, advice=_SHAPE_ADVICE)
    if len(answer.values) != count:
        message = f"It returned values of type {answer.dtype[:40]}, where class numbers are due."
        raise BadAnswer(message, advice=_SHAPE_ADVICE)
    for value in answer.values:
        if not (0 <= value < n_classes and value.is_integer()):
            message = f"It returned {value:g}, which is not a class from 0 to {n_classes - 1}."
            raise BadAnswer(message, advice=_RANGE_ADVICE)
    return [int(value) for value in answer.values]
