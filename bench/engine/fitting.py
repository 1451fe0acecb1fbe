"""One fold's fit: select parameters, then train. Only the fold's development rows are ever handed over."""

import math
import operator
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from bench.core.errors import InputError
from bench.core.processes import can_fork, in_order
from bench.core.threads import given_cores, map_in_threads
from bench.data.metadata import Metadata
from bench.engine.delivery import replay
from bench.models.base import Decoder, Layout, Predictor, Rows, Training
from bench.protocols.folds import Fold, Split
from bench.stats.cells import cell_mean, count_cells
from bench.stats.measurement import USUAL_METRIC, Metric, measure, obstacle
from bench.stats.predictions import Predictions

_TIED_DECIMALS = 12  # equal scores can differ beyond this, by the order of their sums

Value = TypeVar("Value")
Candidate = dict[str, Any]  # one setting of a decoder's grid


@dataclass(frozen=True, eq=False)
class Fitted:
    predictor: Predictor
    selected: Candidate
    training: Training

    @property
    def curve(self) -> dict[str, list[float]]:
        return self.training.curve


@dataclass(frozen=True, eq=False)
class Trainer:
    """A decoder with the (N, ...) features of a whole source, ready to be fitted on any fold."""

    decoder: Decoder
    layout: Layout
    features: Mapping[str, np.ndarray]
    metadata: Metadata
    device: str = "cpu"
    metric: Metric = USUAL_METRIC  # by which settings are selected

    def labelled(self, rows: np.ndarray) -> Rows:
        """`rows` in recorded order, for fitting."""
        rows = self.metadata.in_time_order(rows)
        return Rows(self.features, rows, self.metadata.select(rows))

    def unlabelled(self, rows: np.ndarray) -> Rows:
        """`rows` in the order given, for predicting."""
        return Rows(self.features, rows)

    def fit(self, fold: Fold, seed: int) -> Fitted:
        """Fit the setting with the best mean score on the fold's held-out subjects; the earliest if tied."""
        candidates = self.decoder.candidates()
        if not fold.selection or len(candidates) == 1:
            return self.fit_with({}, fold, seed)
        if self.decoder.stops_early and _selects_on_validation(fold):
            self._require_same_features(candidates)
            return self._best_on_validation(candidates, fold, seed)
        scores = self.mean_scores(candidates, fold.selection, seed)
        return self.fit_with(candidates[best_of(scores)], fold, seed)

    def _best_on_validation(self, candidates: Sequence[Candidate], fold: Fold, seed: int) -> Fitted:
        """The winner's own fit, since a final one would only repeat it."""
        if (given_cores() or 1) == 1 or not can_fork():
            fits = (self.fit_with(candidate, fold, seed) for candidate in candidates)
            return max(fits, key=lambda fit: self._score(fit.predictor, fold.validation))

        def scored(candidate: Candidate) -> tuple[float, bytes | None]:
            fit = self.fit_with(candidate, fold, seed)
            score = self._score(fit.predictor, fold.validation)
            try:
                return score, pickle.dumps((fit.predictor, fit.curve))
            except Exception:  # as with torch's constrained layers
                return score, None

        scores, pickled = zip(*self.side_by_side([partial(scored, each) for each in candidates]), strict=True)
        best = int(np.argmax(scores))
        if pickled[best] is None:
            return self.fit_with(candidates[best], fold, seed)
        predictor, curve = pickle.loads(pickled[best])
        training = self._training(self._rows_to_fit(fold), fold.validation, seed)
        training.curve.update(curve)
        return Fitted(predictor, candidates[best], training)

    def side_by_side(self, calls: Sequence[Callable[[], Value]]) -> list[Value]:
        """The values of independent fits, made on whatever cores other folds leave free."""
        if self.decoder.threaded:
            return list(map_in_threads(operator.call, calls))
        return list(in_order(calls, given_cores() or 1))

    def mean_scores(self, candidates: Sequence[Candidate], splits: Sequence[Split], seed: int) -> list[float]:
        """Each candidate's score on the held-out rows, averaged over the splits."""
        self._require_same_features(candidates)
        decoders = [self.decoder.model_copy(update=candidate) for candidate in candidates]

        def scores_of(train: np.ndarray, held_out: np.ndarray) -> list[float]:
            predictors = self.decoder.fit_each(decoders, self._training(train, held_out, seed))
            return [self._score(predictor, held_out) for predictor in predictors]

        scores = self.side_by_side([partial(scores_of, *split) for split in splits])
        return np.mean(scores, axis=0).tolist()

    def _require_same_features(self, candidates: Sequence[Candidate]) -> None:
        features = self.decoder.features(self.layout)
        for candidate in candidates:
            if candidate and self.decoder.model_copy(update=candidate).features(self.layout) != features:
                raise InputError(
                    "A decoder's own grid must not change its features. Search such parameters with --grid."
                )

    def fit_with(self, selected: Candidate, fold: Fold, seed: int) -> Fitted:
        training = self._training(self._rows_to_fit(fold), fold.validation, seed)
        predictor = self.decoder.model_copy(update=selected).fit(training)
        return Fitted(predictor, selected, training)

    def calibrated(self, fitted: Fitted, fold: Fold, rows: np.ndarray, seed: int) -> Predictor:
        """The fold's fitted model after it has been given the test subject's labelled `rows`."""
        if len(rows) == 0:
            return fitted.predictor
        decoder = self.decoder.model_copy(update=fitted.selected)
        predictor = decoder.calibrate(fitted.predictor, fitted.training, self.labelled(rows))
        if predictor is not None:
            return predictor
        # Repeating rows weighs them in every step of any model, also where nothing takes a `sample_weight`.
        others = self._rows_to_fit(fold)
        repeated = np.repeat(rows, calibration_weight(len(others), len(rows)))
        return decoder.fit(self._training(np.concatenate([others, repeated]), fold.validation, seed))

    def alone(self, fitted: Fitted, rows: np.ndarray, seed: int) -> Predictor:
        """A model with the same parameters that is fitted on `rows` and nothing else."""
        missing = np.setdiff1d(np.arange(len(self.metadata.classes)), self.metadata.label[rows])
        if len(missing):
            raise InputError(f"no trial of class {self.metadata.classes[missing[0]]!r} is left to train on")
        decoder = self.decoder.model_copy(update=fitted.selected)
        return decoder.fit(self._training(rows, rows[:0], seed))

    def _rows_to_fit(self, fold: Fold) -> np.ndarray:
        return fold.train if self.decoder.stops_early else fold.development

    def _training(self, train: np.ndarray, validation: np.ndarray, seed: int) -> Training:
        if not self.decoder.stops_early:
            validation = validation[:0]
        classes = len(self.metadata.classes)
        return Training(
            self.labelled(train), self.labelled(validation), classes, self.layout, seed, self.device
        )

    def _score(self, predictor: Predictor, rows: np.ndarray) -> float:
        sessions = self.metadata.streams(rows)
        answers = replay(predictor, [self.unlabelled(session) for session in sessions])
        probability = answers.probability if self.metric == "auc" else None  # ranking takes time
        predictions = Predictions.of(self.metadata, np.concatenate(sessions), answers.predicted, probability)
        cells = count_cells(predictions)
        if obstacle(cells, self.metric):  # each of these subjects has only one class
            return cell_mean(cells)
        return measure(cells, self.metric).value


def calibration_weight(others: int, calibration: int) -> int:
    """How many windows of other subjects one of the new person's counts for.

    A weight of 1 would drown a few trials, and one that gave both sides the same total would let their noise
    undo a large training set. This is the geometric mean of the two.
    """
    return math.ceil(math.sqrt(others / calibration))


def best_of(scores: Sequence[float]) -> int:
    """The index of the highest score; the first if tied."""
    return int(np.round(scores, _TIED_DECIMALS).argmax())


def _selects_on_validation(fold: Fold) -> bool:
    """Whether the fold's one selection split is its own training and validation rows."""
    if len(fold.selection) != 1:
        return False
    train, held_out = fold.selection[0]
    return np.array_equal(train, fold.train) and np.array_equal(held_out, fold.validation)
