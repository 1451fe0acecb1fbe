"""A blend of linear views of EEG and fNIRS, which adapts to each new session without labels."""

import copy
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from bench.core.threads import map_in_threads
from bench.models.adaptive.calibration import ScoredRows, personal_blend
from bench.models.adaptive.session_offset import OffsetModel, fit_offset_model
from bench.models.adaptive.stacking import Targets, blend_weights, stacking_targets
from bench.models.adaptive.views.registry import all_views
from bench.models.adaptive.views.view import Scorer, ViewFit, has_signal
from bench.models.base import Decoder, Feature, Layout, Predictor, Rows, Training

# A view that adds less of the variance of the blend is dropped, and its feature is never computed again.
_LEAST_VARIANCE_SHARE = 0.01
_HELD_OUT = "held-out scores"  # of the training windows, which a fit keeps for calibration


@dataclass(eq=False)
class AdaptivePredictor(Predictor):
    scorers: dict[str, Scorer]  # of the views that count, by their feature's name
    bias: np.ndarray  # (K,)
    offset: OffsetModel
    memory: int

    def reset(self) -> None:
        self.recent: deque[np.ndarray] = deque(maxlen=self.memory)
        for scorer in self.scorers.values():
            scorer.reset(self.memory)

    def reads(self, feature: str) -> bool:
        return feature in self.scorers

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.array([self._answer(score) for score in self.scores(features)])

    def scores(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        """(B, K) sums over the views, without the bias. They are zero for a window with no signal."""
        count = len(next(iter(features.values())))
        scores = np.zeros((count, len(self.bias)))
        for name, scorer in self.scorers.items():
            readable = has_signal(features[name])
            if readable.any():
                scores[readable] += scorer.scores(features[name][readable])
        return scores

    def _answer(self, score: np.ndarray) -> np.ndarray:
        if not score.any():
            return np.full(len(score), 1 / len(score))
        self.recent.append(score + self.bias)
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
        features = {}
        for name, view in all_views(layout).items():
            features[name] = view.feature
            features |= {f"{name} {key}": feature for key, feature in view.training_features.items()}
        return features

    def fit(self, training: Training) -> Predictor:
        train = training.train
        targets = stacking_targets(train.metadata, training.classes, self.memory, training.seed)
        views = all_views(training.layout)
        each_fit = map_in_threads(lambda name: views[name].fit(train, name, targets), views)
        fits = {name: fit for name, fit in zip(views, each_fit, strict=True) if fit is not None}
        shares, scores = _blend(fits, targets)
        bias = -np.average(scores, axis=0, weights=targets.weight)
        offset, noise = fit_offset_model(scores + bias, train.label, targets.sessions)
        scorers = {name: fits[name].blended(weights / noise) for name, weights in shares.items()}
        training.kept[_HELD_OUT] = (scores + bias) / noise
        return AdaptivePredictor(scorers, bias / noise, offset, self.memory)

    def calibrate(self, predictor: Predictor, training: Training, trials: Rows) -> Predictor:
        assert isinstance(predictor, AdaptivePredictor)
        live = copy.deepcopy(predictor)
        live.reset()
        scored_trials = ScoredRows(trials, live.scores(trials.take(slice(None))) + predictor.bias)
        scored_train = ScoredRows(training.train, training.kept[_HELD_OUT])
        primed = {
            name: scorer.primed(trials.get(name), trials.label) for name, scorer in predictor.scorers.items()
        }
        blend = personal_blend(
            all_views(training.layout), primed, predictor.bias, scored_train, scored_trials
        )
        if blend is None:
            return replace(predictor, scorers=primed)
        # The stand-ins' windows were chosen class by class, so they do not show how rare a class is.
        offset = replace(blend.offset, mixes=predictor.offset.mixes)
        return AdaptivePredictor(blend.scorers, blend.bias, offset, self.memory)


def _blend(fits: dict[str, ViewFit], targets: Targets) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The weights of the classifiers of each view that counts, and the blend's (N, K) held-out scores."""
    weights = blend_weights(np.concatenate([fit.held_out for fit in fits.values()], axis=-1), targets)
    ends = np.cumsum([fit.held_out.shape[-1] for fit in fits.values()])
    shares = dict(zip(fits, np.split(weights, ends[:-1]), strict=True))
    parts = {name: fits[name].held_out @ shares[name] for name in fits}
    variances = {name: part.var(axis=0).sum() for name, part in parts.items()}
    least = min(_LEAST_VARIANCE_SHARE * sum(variances.values()), max(variances.values()))
    counting = [name for name in fits if variances[name] >= least]
    scores = np.sum([parts[name] for name in counting], axis=0)
    return {name: shares[name] for name in counting}, scores
