"""A blend of linear views of EEG and fNIRS, which adapts to each new session without labels."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from bench.models.adaptive.ridge import fit_ridge
from bench.models.adaptive.session_offset import OffsetModel, fit_offset_model
from bench.models.adaptive.stacking import blend_weights, stacking_targets
from bench.models.adaptive.views.registry import all_views
from bench.models.base import Decoder, Feature, Layout, Predictor, Rows, Training
from bench.models.solvers.linear import spread


@dataclass(eq=False)
class AdaptivePredictor(Predictor):
    weights: dict[str, np.ndarray]  # (D, K) for each feature
    biases: dict[str, np.ndarray]  # (K,)
    offset: OffsetModel
    memory: int

    def reset(self) -> None:
        self.recent: deque[np.ndarray] = deque(maxlen=self.memory)

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        scores = sum(self._scores(name, features[name]) for name in self.weights)
        return np.array([self._answer(score) for score in np.asarray(scores)])

    def _scores(self, name: str, x: np.ndarray) -> np.ndarray:
        """(B, K); zeros for a window with no signal."""
        has_signal = x.any(axis=1, keepdims=True)
        return np.where(has_signal, x @ self.weights[name] + self.biases[name], 0)

    def _answer(self, score: np.ndarray) -> np.ndarray:
        if not score.any():
            return np.full(len(score), 1 / len(score))
        self.recent.append(score)
        return self.offset.probabilities(np.array(self.recent))


class Adaptive(Decoder, frozen=True):
    """Filter-bank covariances, spectra, slow waves and fNIRS, blended, and adapted to each session."""

    memory: int = Field(256, ge=1, le=10_000)  # windows from which a session's offset is inferred

    modalities = ("eeg", "fnirs")
    threaded = True

    @property
    def stateful(self) -> bool:
        return self.memory > 1

    def features(self, layout: Layout) -> dict[str, Feature]:
        return {name: view.feature for name, view in all_views(layout).items()}

    def fit(self, training: Training) -> Predictor:
        train = training.train
        targets = stacking_targets(train.metadata, training.classes)
        places, fits = [], []  # of each classifier: its feature, columns and their scale; and its fit
        for name, view in all_views(training.layout).items():
            for grid in view.grids:
                columns, local_grid = np.unique(grid, return_inverse=True)
                x = _view_values(train, name, columns)
                scale = spread(x) if view.standardise else np.ones(len(columns))
                for fit in fit_ridge(x / scale.astype(np.float32), local_grid, targets):
                    places.append((name, columns, scale))
                    fits.append(fit)

        held_out = np.stack([fit.held_out for fit in fits], axis=-1)
        blend = blend_weights(held_out, targets)
        offset, noise = fit_offset_model(held_out @ blend, train.label, targets.sessions)
        # Every classifier is linear, so the blend folds into one set of weights.
        widths = {name: train.get(name, slice(1)).shape[1] for name in train.names}
        weights = {name: np.zeros((width, training.classes)) for name, width in widths.items()}
        biases = {name: np.zeros(training.classes) for name in widths}
        for (name, columns, scale), fit, share in zip(places, fits, blend / noise, strict=True):
            weights[name][columns] += share * fit.weights / scale[:, None]
            biases[name] += share * fit.bias
        return AdaptivePredictor(weights, biases, offset, self.memory)


def _view_values(rows: Rows, name: str, columns: np.ndarray) -> np.ndarray:
    """(N, D) values, read in bounded memory. Windows with no signal take the others' mean."""
    x = np.vstack([rows.get(name, block).take(columns, axis=1) for block in rows.blocks(64)])
    silent = ~x.any(axis=1)
    if silent.any() and not silent.all():
        x[silent] = x[~silent].mean(axis=0)
    return x
