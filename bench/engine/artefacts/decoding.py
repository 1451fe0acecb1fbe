"""A control's predictions under a run's folds: shrinkage LDA on its most discriminating features."""

from collections.abc import Sequence

import numpy as np

from bench.data.metadata import Metadata
from bench.engine.artefacts.control import CannotTell, without_offsets
from bench.models.solvers.linear import softmax
from bench.protocols.folds import Fold
from bench.stats.predictions import Predictions

_MOST_FEATURES = 48  # or one informative channel would drown among hundreds of features
_MOST_TRAINING_WINDOWS = 4000  # plenty for so few features
_OUTLIER = 6  # median absolute deviations, about 4 standard deviations, at which a feature is clipped
_LEAST_SHRINKAGE = 0.05  # keeps the covariance invertible where channels are flat or equal


def predict_folds(
    features: np.ndarray, rows: np.ndarray, metadata: Metadata, folds: Sequence[Fold]
) -> Predictions:
    """`features` has a line for each of `rows`. A fold trains and tests on those of its windows."""
    features = _standardised(without_offsets(features, metadata, rows))
    label = metadata.label[rows]
    classes = len(metadata.classes)
    probability = np.zeros((len(rows), classes))
    tested = np.zeros(len(rows), bool)
    for fold in folds:
        train = _thinned(_among(rows, np.concatenate([fold.train, fold.validation]), len(metadata)))
        test = _among(rows, fold.test, len(metadata))
        if len(np.unique(label[train])) == classes:
            probability[test] = _lda(features[train], label[train], features[test], classes)
            tested[test] = True
    if len(np.unique(label[tested])) < 2:
        raise CannotTell("No fold has training windows of every class for it.")
    return Predictions.of(metadata, rows[tested], probability[tested].argmax(axis=1), probability[tested])


def _standardised(centred: np.ndarray) -> np.ndarray:
    size = np.abs(centred)
    deviation = np.median(size, axis=0)
    deviation = np.where(deviation > 0, deviation, size.mean(axis=0))  # a channel that is mostly flat
    return np.clip(centred / np.where(deviation > 0, deviation, 1), -_OUTLIER, _OUTLIER)


def _among(rows: np.ndarray, chosen: np.ndarray, windows: int) -> np.ndarray:
    """The places in `rows` of those that are `chosen`."""
    is_chosen = np.zeros(windows, bool)
    is_chosen[chosen] = True
    return np.flatnonzero(is_chosen[rows])


def _thinned(train: np.ndarray) -> np.ndarray:
    if len(train) <= _MOST_TRAINING_WINDOWS:
        return train
    return np.random.default_rng(0).choice(train, _MOST_TRAINING_WINDOWS, replace=False)


def _lda(train: np.ndarray, label: np.ndarray, test: np.ndarray, classes: int) -> np.ndarray:
    """(test, classes) probabilities under equal priors."""
    membership = np.eye(classes)[label]
    means = membership.T @ train / membership.sum(axis=0)[:, None]
    kept = np.argsort(-means.var(axis=0), kind="stable")[:_MOST_FEATURES]
    means = means[:, kept]
    residuals = train[:, kept] - means[label]
    covariance = residuals.T @ residuals / len(train)

    # The fewer windows there are for each feature, the less the covariance's off-diagonal is trusted.
    shrinkage = max(_LEAST_SHRINKAGE, len(kept) / (len(kept) + len(train)))
    mean_variance = np.trace(covariance) / len(kept)
    if mean_variance == 0:
        mean_variance = 1.0
    covariance = (1 - shrinkage) * covariance + shrinkage * mean_variance * np.eye(len(kept))
    weights = np.linalg.solve(covariance, means.T)
    bias = -np.sum(means.T * weights, axis=0) / 2
    return softmax(test[:, kept] @ weights + bias)
