"""A stream's answers at the price of batches.

A user's own code is still given one window at a time, since it may read its batch or keep state only late,
or on a rare window. Libraries' steps are given batches, and in each batch some windows are given again alone.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.models.adapters.inspection import is_library_code
from bench.models.base import Predictor

Method = Callable[[np.ndarray], Any]

# Batches and single windows round differently. These are relative to the largest value.
_DOUBLE_TOLERANCE = 1e-7
_SINGLE_TOLERANCE = 1e-4
_SMALLEST_BATCH = 4  # a smaller one saves less than its check costs


class ReadsItsBatch(Exception):
    """A window got another value alone than it had in a batch."""


class QuickPredictor(Predictor):
    """Answers a batch as a user's model answers those windows one at a time, or raises."""

    @property
    def streams_users_code(self) -> bool:
        """If it does, the model may keep state, and the order of the windows may matter."""
        return False


@dataclass(eq=False)
class BatchesWherePossible(Predictor):
    """A model of libraries' steps that gives a batch a stream's answers, by the quick way if that holds."""

    quick: QuickPredictor
    plain: Predictor

    def reset(self) -> None:
        self.plain.reset()

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        signal = features["signal"]
        if len(signal) >= _SMALLEST_BATCH:
            trial = copy.deepcopy(self.quick)  # a batch that fails must leave no trace
            with suppress(Exception):
                probability = trial.predict_proba(features)
                self.predicted = trial.choose_classes(probability)
                return probability
        probability, self.predicted = answer_singly(self.plain, "signal", signal)
        return probability

    def choose_classes(self, probability: np.ndarray) -> np.ndarray:
        return self.predicted


def answer_singly(predictor: Predictor, feature: str, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (B, classes) probabilities and (B,) classes of `x`, given as `feature` one row at a time."""
    probabilities, predicted = [], []
    for row in range(len(x)):
        probability = predictor.predict_proba({feature: x[row : row + 1]})
        probabilities.append(probability)
        predicted.append(predictor.choose_classes(probability))
    return np.vstack(probabilities), np.concatenate(predicted)


def same_values(first: np.ndarray, second: np.ndarray) -> bool:
    if first.shape != second.shape:
        return False
    if not np.issubdtype(first.dtype, np.inexact):
        return np.array_equal(first, second)
    if np.array_equal(first, second):
        return True
    tolerance = _DOUBLE_TOLERANCE if np.finfo(first.dtype).bits >= 64 else _SINGLE_TOLERANCE
    within_window = tuple(range(1, first.ndim))
    largest = np.abs(first).max(axis=within_window, keepdims=True, initial=0, where=np.isfinite(first))
    return bool(np.isclose(first, second, rtol=0, atol=tolerance * largest, equal_nan=True).all())


def checked_batch(method: Method, x: np.ndarray) -> np.ndarray:
    """`method(x)`, if its first and last windows get the same values alone."""
    probes = {row: x[row : row + 1].copy() for row in (0, len(x) - 1)}  # a step may work in place
    together = _rows(method(x), len(x))
    for row, window in probes.items():
        if not same_values(_rows(method(window), 1), together[row : row + 1]):
            raise ReadsItsBatch
    return together


def one_at_a_time(method: Method, x: np.ndarray) -> np.ndarray:
    return np.concatenate([_rows(method(x[row : row + 1]), 1).copy() for row in range(len(x))])


def _rows(value: Any, count: int) -> np.ndarray:
    if type(value) is not np.ndarray or value.shape[:1] != (count,):
        raise ValueError("a step must give an array with one row for each window")
    return value


def pipeline_steps(estimator: Any) -> list[Any]:
    """The steps of a plain `Pipeline`, with those of any within it. Anything else is one step."""
    if type(estimator).__module__ != "sklearn.pipeline" or type(estimator).__name__ != "Pipeline":
        return [estimator]
    steps = []
    for _, step in estimator.steps:
        if step is not None and not isinstance(step, str):  # "passthrough"
            steps += pipeline_steps(step)
    return steps


def through(steps: Sequence[Any], x: Any) -> Any:
    for step in steps:
        x = step.transform(x)
    return x


@dataclass(frozen=True, eq=False)
class Stages:
    """Consecutive steps. Those from the first of the user's own to the last are streamed as one."""

    before: list[Any]
    streamed: list[Any]
    after: list[Any]

    def transform(self, x: np.ndarray) -> np.ndarray:
        for step in self.before:
            x = checked_batch(step.transform, x)
        if self.streamed:
            x = one_at_a_time(lambda window: through(self.streamed, window), x)
        for step in self.after:
            x = checked_batch(step.transform, x)
        return x


def stages_of(steps: Sequence[Any]) -> Stages:
    users = [index for index, step in enumerate(steps) if not is_library_code(step)]
    if not users:
        return Stages([], [], list(steps))
    first, end = users[0], users[-1] + 1
    return Stages(list(steps[:first]), list(steps[first:end]), list(steps[end:]))
