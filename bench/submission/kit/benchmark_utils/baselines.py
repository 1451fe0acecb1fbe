"""The organisers' baseline models."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .data import gather, to_numpy

if TYPE_CHECKING:  # a model's own Python may be 3.10
    from typing import Self


def standardised(estimator: Any) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), estimator)


class _Untrained:
    def fit(self, train_loader: Any) -> Self:
        return self


class ConstantClassifier(_Untrained):
    def predict(self, X: Any) -> np.ndarray:
        return np.zeros(len(X), dtype=np.int64)


class MeanLogReg:
    """Logistic regression on each channel's mean. Unfitted, it answers class 0."""

    def __init__(self, estimator: Any = None) -> None:
        from sklearn.linear_model import LogisticRegression

        self.fitted = estimator is not None
        self.clf = estimator if self.fitted else standardised(LogisticRegression(max_iter=1000))

    @staticmethod
    def _means(X: Any) -> np.ndarray:
        return to_numpy(X).mean(axis=-1)

    def fit(self, train_loader: Any) -> Self:
        self.clf.fit(*gather(train_loader, self._means))
        self.fitted = True
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.clf.predict(self._means(X)) if self.fitted else ConstantClassifier().predict(X)


class ConstantEmbedder(_Untrained):
    def __init__(self, n_outputs: int) -> None:
        self.n_outputs = n_outputs

    def predict(self, X: Any) -> np.ndarray:
        return np.zeros((len(X), self.n_outputs), dtype=np.float32)


class ConstantPose(_Untrained):
    def __init__(self, n_joints: int) -> None:
        self.n_joints = n_joints

    def predict(self, X: Any) -> np.ndarray:
        return np.zeros((len(X), self.n_joints, X.shape[-1]), dtype=np.float32)


class MedianRegressor:
    def __init__(self, value: float = 0.0) -> None:
        self.value = value

    def fit(self, train_loader: Any) -> Self:
        self.value = float(np.median(np.concatenate([to_numpy(y) for _, y, *_ in train_loader])))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.full(len(X), self.value, dtype=np.float32)
