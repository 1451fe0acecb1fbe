"""A linear head on a frozen encoder."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from .baselines import standardised
from .data import gather, resample_labels, to_numpy

if TYPE_CHECKING:  # a model's own Python may be 3.10
    from typing import Self


class Encoder(ABC):
    @abstractmethod
    def encode(self, X: Any) -> Any:
        """(B, C, T) to (B, T', D)."""


class RandomProjectionEncoder(Encoder):
    def __init__(self, n_chans: int, patch_len: int = 20, d: int = 64, seed: int = 0) -> None:
        size = n_chans * patch_len
        self.patch_len = patch_len
        self.projection = np.random.default_rng(seed).standard_normal((size, d)) / np.sqrt(size)

    def encode(self, X: Any) -> np.ndarray:
        windows = to_numpy(X)
        count, channels, samples = windows.shape
        steps = samples // self.patch_len
        patches = windows[..., : steps * self.patch_len].reshape(count, channels, steps, self.patch_len)
        return patches.transpose(0, 2, 1, 3).reshape(count, steps, -1) @ self.projection


class LinearProbe:
    """`epoched` answers once per window, from the mean over T'; `dense` answers at every step."""

    def __init__(self, encoder: Encoder, estimator: Any = None, mode: str = "epoched") -> None:
        from sklearn.linear_model import RidgeClassifier

        if mode not in ("epoched", "dense"):
            raise ValueError(f"mode must be 'epoched' or 'dense', not {mode!r}")
        self.encoder, self.mode = encoder, mode
        self.head = standardised(RidgeClassifier() if estimator is None else estimator)

    def _features(self, X: Any) -> np.ndarray:
        steps = to_numpy(self.encoder.encode(X))
        return steps if self.mode == "dense" else steps.mean(axis=1)

    def fit(self, train_loader: Any) -> Self:
        features, y = gather(train_loader, self._features)
        if self.mode == "dense":
            y = resample_labels(y, features.shape[1]).reshape(-1)
        self.head.fit(features.reshape(-1, features.shape[-1]), y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        features = self._features(X)
        answers = self.head.predict(features.reshape(-1, features.shape[-1]))
        if self.mode == "dense":
            return resample_labels(answers.reshape(features.shape[:2]), X.shape[-1])
        return answers
