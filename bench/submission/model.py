"""A submission's model, seen from outside its process: windows in, checked labels out."""

import time
from dataclasses import dataclass
from typing import Self

import numpy as np

from bench.sandbox.launcher import Limits
from bench.sandbox.process import Answer, Process, SubmissionError
from bench.submission.task import Task


class BadAnswer(SubmissionError):
    """`predict` returned something other than one in-range class per window."""


@dataclass(frozen=True, eq=False)
class Session:
    """Windows for one fresh copy of the model, and how they are handed to it."""

    windows: np.ndarray  # (N, C, T) microvolts
    # None: each window arrives alone, after the answer to the last, so that later ones cannot be seen.
    # Otherwise calls get slices of this many windows, from one tensor that holds them all.
    batch: int | None = None
    stop: int | None = None  # only windows[:stop] need answers
    # If set, the global random generators restart from seed + position before every call.
    seed: int | None = None


class Model:
    """A loaded model. Close it, or use it as a context manager."""

    def __init__(self, process: Process, task: Task, limits: Limits, load_seconds: float) -> None:
        self.process, self.task, self.load_seconds = process, task, load_seconds
        self.position = 0  # windows that the current session has been given
        self.latencies: list[float] = []  # seconds per single window, measured from outside
        self.answer_shapes: set[tuple[int, ...]] = set()  # of the answers to single windows
        self.watch_layers = False
        self._limits = limits
        self._seed: int | None = None

    def reset(self, seed: int | None = None) -> None:
        """Start a session: a deep copy of the loaded model, with `reset_state` called on it."""
        self.position, self._seed = 0, seed
        self.process.ask("starting a session", self._limits.load_seconds, {"do": "reset", "seed": seed})

    def predict(self, window: np.ndarray) -> int:
        """The class of the session's next (C, T) window."""
        started = time.perf_counter()
        self.position += 1
        (label,) = self._ask(window[None], 1, 1, self.position - 1)
        self.latencies.append(time.perf_counter() - started)
        return label

    def peek(self, window: np.ndarray, branch: bool = True) -> int:
        """The class of `window` if it came next. `branch` asks a copy, so that no state is spoilt."""
        return self._ask(window[None], 1, 1, self.position, branch)[0]

    def run(self, session: Session) -> np.ndarray:
        """(N,) classes of a whole session."""
        self.reset(session.seed)
        windows = session.windows[: session.stop]
        if session.batch is None:
            return np.array([self.predict(window) for window in windows], dtype=np.int64)
        return np.array(self._ask(session.windows, session.batch, len(windows), 0)[: len(windows)])

    def stream(self, windows: np.ndarray) -> np.ndarray:
        """(N,) classes of (N, C, T) windows, delivered to a new session as the server delivers them."""
        return self.run(Session(windows))

    def _ask(self, windows: np.ndarray, size: int, stop: int, at: int, branch: bool = False) -> list[int]:
        seed = None if self._seed is None else self._seed + at
        message = {"do": "predict", "size": size, "stop": stop, "seed": seed, "branch": branch}
        doing = f"predicting window {at}" if len(windows) == 1 else f"predicting in slices of {size}"
        seconds = self._limits.window_seconds * stop
        X = np.asarray(windows, dtype=np.float32)
        answers = self.process.ask(doing, seconds, message | {"watch": self.watch_layers}, X=X).answers
        counts = [min(size, len(windows) - start) for start in range(0, stop, size)]
        if len(answers) != len(counts):
            raise BadAnswer(f"It gave {len(answers)} answers to {len(counts)} calls.")
        if size == 1:
            self.answer_shapes.update(answer.shape for answer in answers)
        pairs = zip(answers, counts, strict=True)
        return [label for answer, count in pairs for label in _labels(answer, count, self.task.n_classes)]

    def close(self) -> None:
        self.process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _labels(answer: Answer, count: int, n_classes: int) -> list[int]:
    windows = "one window" if count == 1 else f"{count} windows"
    if not answer.shape:
        raise BadAnswer(f"It returned a bare scalar or None for {windows}, where shape ({count},) is due.")
    if answer.shape[0] != count or any(length != 1 for length in answer.shape[1:]):
        raise BadAnswer(f"It returned shape {answer.shape[:8]} for {windows}, where ({count},) is due.")
    if len(answer.values) != count:
        raise BadAnswer(f"It returned values of type {answer.dtype[:40]}, where class numbers are due.")
    for value in answer.values:
        if not (0 <= value < n_classes and value.is_integer()):
            raise BadAnswer(f"It returned {value:g}, which is not a class from 0 to {n_classes - 1}.")
    return [int(value) for value in answer.values]
