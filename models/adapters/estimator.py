"""Any object with scikit-learn's `fit` and `predict`."""

import copy
import random
import sys
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.data.metadata import Metadata
from bench.models.adapters.batching import (
    QuickPredictor,
    Stages,
    answer_singly,
    checked_batch,
    pipeline_steps,
    stages_of,
)
from bench.models.adapters.inspection import is_library_code
from bench.models.adapters.wrapper import Wrapper
from bench.models.base import Predictor, Training


@dataclass(eq=False)
class EstimatorPredictor(Predictor):
    estimator: Any
    classes: int
    flatten: bool

    def reset(self) -> None:
        if hasattr(self.estimator, "reset_state"):
            self.estimator.reset_state()
        # `predict` need not follow `predict_proba`. Each has a copy of its own, in case calls adapt it.
        self.twin = copy.deepcopy(self.estimator) if hasattr(self.estimator, "predict_proba") else None

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        """The estimator's probabilities. Where it has none, its decisions as rows of 0 and 1."""
        x = self.inputs(features)
        self.predicted = self.class_indices(self.estimator.predict(x.copy()), len(x))
        return self.completed(None if self.twin is None else self.twin.predict_proba(x), self.predicted)

    def choose_classes(self, probability: np.ndarray) -> np.ndarray:
        return self.predicted

    def inputs(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        x = features["signal"].astype(float)
        return x.reshape(len(x), -1) if self.flatten else x

    def completed(self, probability: Any, predicted: np.ndarray) -> np.ndarray:
        one_hot = np.eye(self.classes)[predicted]
        if probability is None:
            return one_hot
        probability = np.asarray(probability)
        finite = np.isfinite(probability).all(axis=1, keepdims=True)
        return np.where(finite, probability, one_hot)

    def class_indices(self, predicted: Any, windows: int) -> np.ndarray:
        label = np.ravel(predicted)
        if len(label) != windows or not np.isin(label, np.arange(self.classes)).all():
            raise ValueError(
                f"predict must give one class from 0 to {self.classes - 1} per window, not {label[:5]}"
            )
        return label.astype(np.int64)


@dataclass(eq=False)
class LaterStepsPredictor(EstimatorPredictor):
    """The steps of a pipeline that follow those which all folds share."""

    feature: str

    def inputs(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return features[self.feature]


@dataclass(eq=False)
class _BatchedLastStep(QuickPredictor):
    plain: EstimatorPredictor
    leading: Stages
    last: Any

    @property
    def streams_users_code(self) -> bool:
        return bool(self.leading.streamed)

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        x = self.leading.transform(self.plain.inputs(features))
        self.predicted = self.plain.class_indices(checked_batch(self.last.predict, x.copy()), len(x))
        if hasattr(self.last, "decision_function"):
            checked_batch(self.last.decision_function, x.copy())  # shows a change that tips no decision yet
        probability = (
            checked_batch(self.last.predict_proba, x) if hasattr(self.last, "predict_proba") else None
        )
        return self.plain.completed(probability, self.predicted)

    def choose_classes(self, probability: np.ndarray) -> np.ndarray:
        return self.predicted


@dataclass(eq=False)
class _StreamedLastSteps(QuickPredictor):
    plain: EstimatorPredictor
    leading: Stages
    later: LaterStepsPredictor

    @property
    def streams_users_code(self) -> bool:
        return True

    def reset(self) -> None:
        self.later.reset()

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        x = self.leading.transform(self.plain.inputs(features))
        probability, self.predicted = answer_singly(self.later, self.later.feature, x)
        return probability

    def choose_classes(self, probability: np.ndarray) -> np.ndarray:
        return self.predicted


def output_name(steps: int) -> str:
    """The feature that holds the output of a pipeline's first so many steps, where the engine offers it."""
    return f"output of {steps} steps"


def _as_pipeline(steps: Sequence[Any]) -> Any:
    from sklearn.pipeline import make_pipeline

    return make_pipeline(*steps)


class EstimatorDecoder(Wrapper, frozen=True):
    """A user's scikit-learn estimator."""

    changes: dict[str, Any] = {}  # for `set_params`

    def seeded(self, seed: int) -> Any:
        """A new, unfitted estimator, with `seed` as each `random_state` that the user left open."""
        estimator = self._make()
        if not hasattr(estimator, "get_params"):
            return estimator
        from sklearn.base import clone

        estimator = clone(estimator)  # forgets anything that it was fitted to before
        parameters = estimator.get_params()
        unseeded = [key for key in parameters if key.endswith("random_state") and parameters[key] is None]
        estimator.set_params(**(dict.fromkeys(unseeded, seed) | self.changes))
        return estimator

    def _fresh(self, training: Training) -> Any:
        estimator = self.seeded(training.seed)
        if not hasattr(estimator, "get_params"):
            return estimator
        splits = _splits_by_group(estimator.get_params(), training.train.metadata)
        if splits:
            estimator.set_params(**splits)
        return estimator

    def fit(self, training: Training) -> Predictor:
        if len(training.train.names) > 1:
            # Where a later step refuses three axes, even the first must be given flat windows.
            with suppress(ValueError):
                return self._fit_later_steps(training)
        return self._fit_whole(training)

    def _fit_later_steps(self, training: Training) -> Predictor:
        seed_everything(training.seed)
        steps = pipeline_steps(self._fresh(training))
        [shared] = [count for count in range(len(steps)) if output_name(count) in training.train.names]
        later = _as_pipeline(steps[shared:])
        later.fit(training.train.get(output_name(shared)), training.train.label.copy())
        return LaterStepsPredictor(later, training.classes, flatten=False, feature=output_name(shared))

    def _fit_whole(self, training: Training) -> Predictor:
        x = training.train.get("signal").astype(float)
        label = training.train.label.copy()
        seed_everything(training.seed)
        estimator = self._fresh(training)
        try:
            estimator.fit(x, label)
        except ValueError as error:
            if not _refused_three_axes(error) and not _hides_refusal(self._fresh(training), x, label):
                raise
            estimator = self._fresh(training)
            estimator.fit(x.reshape(len(x), -1), label)
            return EstimatorPredictor(estimator, training.classes, flatten=True)
        return EstimatorPredictor(estimator, training.classes, flatten=False)

    def quick_predictor(self, predictor: Predictor) -> QuickPredictor | None:
        if not isinstance(predictor, EstimatorPredictor):
            return None
        steps = pipeline_steps(predictor.estimator)
        if is_library_code(steps[-1]):
            return _BatchedLastStep(predictor, stages_of(steps[:-1]), steps[-1])
        stages = stages_of(steps)
        if not stages.before:
            return None
        later = LaterStepsPredictor(
            _as_pipeline(stages.streamed), predictor.classes, flatten=False, feature="x"
        )
        return _StreamedLastSteps(predictor, stages_of(stages.before), later)


def _splits_by_group(parameters: Mapping[str, Any], metadata: Metadata) -> dict[str, Any]:
    """The splits for each `cv` that needs groups, such as a `GridSearchCV`'s `GroupKFold`, at any depth.

    The groups are the subjects. Where there is one subject, they are the sessions, or else the runs.
    """
    units = (metadata.subject, metadata.stream, metadata.recording)
    groups = next((unit for unit in units if len(np.unique(unit)) > 1), metadata.subject)
    keys = [key for key in parameters if key.rpartition("__")[2] == "cv"]
    splits = {}
    for key in keys:
        # Within another search it is given only some of the rows, to which these splits would not apply.
        inner = any(other != key and key.startswith(other.removesuffix("cv")) for other in keys)
        if not inner and _needs_groups(parameters[key]):
            splits[key] = list(parameters[key].split(metadata.label, metadata.label, groups))
    return splits


def _needs_groups(splitter: Any) -> bool:
    if not hasattr(splitter, "get_metadata_routing"):
        return False
    return bool(splitter.get_metadata_routing().consumes("split", ["groups"]))


def _hides_refusal(estimator: Any, x: np.ndarray, label: np.ndarray) -> bool:
    """A search collects its fits' errors, and a worker process loses their origin. So fit without either."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    plainly: dict[str, Any] = {key: "raise" for key in parameters if key.endswith("error_score")}
    plainly |= {key: 1 for key in parameters if key.endswith("n_jobs") and parameters[key] is not None}
    if not plainly:
        return False
    try:
        estimator.set_params(**plainly).fit(x, label)
    except ValueError as error:
        return _refused_three_axes(error)
    return False


def _refused_three_axes(error: ValueError) -> bool:
    """Whether scikit-learn's input check raised it at a step that takes one row for each window.

    Tags do not tell: pyRiemann's steps, for one, take three axes without declaring so.
    """
    from sklearn.utils import check_array

    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    if frame.f_code is not check_array.__code__:
        return False
    arguments = frame.f_locals
    return np.ndim(arguments["array"]) > 2 and not arguments["allow_nd"]


def seed_everything(seed: int) -> None:
    """Seed the global generators, which a user's code may draw on."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
