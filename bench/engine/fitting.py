"""One fold's fit: select parameters, then train. Only the fold's development rows are ever handed over."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.metadata import Metadata
from bench.engine.delivery import replay
from bench.models.base import Decoder, Layout, Predictor, Rows, Training
from bench.protocols.folds import Fold
from bench.stats.cells import cell_mean, count_cells
from bench.stats.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Fitted:
    predictor: Predictor
    selected: dict[str, Any]
    curve: dict[str, list[float]]


@dataclass(frozen=True, eq=False)
class Workbench:
    """A decoder with the (N, ...) features of a whole source, ready to be fitted on any fold."""

    decoder: Decoder
    layout: Layout
    features: Mapping[str, np.ndarray]
    metadata: Metadata
    device: str = "cpu"

    def labelled(self, rows: np.ndarray) -> Rows:
        """`rows` in recorded order, for fitting."""
        rows = self.metadata.in_time_order(rows)
        return Rows(self.features, rows, self.metadata.select(rows))

    def unlabelled(self, rows: np.ndarray) -> Rows:
        """`rows` in the order given, for predicting."""
        return Rows(self.features, rows)

    def _training(self, train: np.ndarray, validation: np.ndarray, seed: int) -> Training:
        validation = validation if self.decoder.stops_early else validation[:0]
        classes = len(self.metadata.classes)
        return Training(
            self.labelled(train), self.labelled(validation), classes, self.layout, seed, self.device
        )

    def _score(self, predictor: Predictor, rows: np.ndarray) -> float:
        sessions = self.metadata.streams(rows)
        probability = np.vstack(replay(predictor, [self.unlabelled(session) for session in sessions]))
        return cell_mean(
            count_cells(Predictions.of(self.metadata, np.concatenate(sessions), probability.argmax(axis=1)))
        )

    def _fit_with(self, selected: dict[str, Any], fold: Fold, seed: int) -> Fitted:
        training = self._training(
            fold.train if self.decoder.stops_early else fold.development, fold.validation, seed
        )
        return Fitted(self.decoder.model_copy(update=selected).fit(training), selected, training.curve)

    def fit(self, fold: Fold, seed: int) -> Fitted:
        """Fit the setting with the best mean score on the fold's held-out subjects; the earliest if tied."""
        candidates = self.decoder.candidates()
        if not fold.selection or len(candidates) == 1:
            return self._fit_with({}, fold, seed)
        decoders = [self.decoder.model_copy(update=candidate) for candidate in candidates]
        if any(decoder.features(self.layout) != self.decoder.features(self.layout) for decoder in decoders):
            raise InputError(
                "A decoder's grid must not change its features. Search only the estimator's parameters."
            )
        first, *others = fold.selection
        if (
            self.decoder.stops_early
            and not others
            and all(map(np.array_equal, first, (fold.train, fold.validation)))
        ):
            # The final fit would only repeat the winner's.
            fits = (self._fit_with(candidate, fold, seed) for candidate in candidates)
            return max(fits, key=lambda fit: self._score(fit.predictor, fold.validation))
        scores = [
            [
                self._score(fit, held)
                for fit in self.decoder.fit_each(decoders, self._training(train, held, seed))
            ]
            for train, held in fold.selection
        ]
        return self._fit_with(candidates[int(np.mean(scores, axis=0).round(12).argmax())], fold, seed)
