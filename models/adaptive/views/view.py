"""What a view is: a feature of one window, and a way to fit classifiers to it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bench.models.adaptive.scaling import Scaling
from bench.models.adaptive.stacking import Targets
from bench.models.base import Feature, Rows


class Scorer:
    """A view's part of the blend, as a dataclass of arrays. It may learn from its session, without labels."""

    def reset(self, memory: int) -> None:
        """Forget the session. From now on, adapt to about `memory` recent windows."""

    def scores(self, x: np.ndarray) -> np.ndarray:
        """(B, K) scores that sum to zero, for the feature of the session's next B windows."""
        raise NotImplementedError

    def primed(self, x: np.ndarray, label: np.ndarray) -> "Scorer":
        """A scorer that begins each session with what a person's labelled windows show, if it adapts."""
        return self


@dataclass(frozen=True, eq=False)
class Regression:
    """A part of a feature to which a linear classifier can be fitted."""

    columns: np.ndarray  # (d,)
    grid: np.ndarray  # places among those columns, laid out as a matrix such as bands × channels
    scaling: Scaling


@dataclass(frozen=True, eq=False)
class ViewFit:
    # (N, K, V) scores of its V classifiers, from fits that did not see the window's fold.
    held_out: np.ndarray
    blended: Callable[[np.ndarray], Scorer]  # of their (V,) weights


@dataclass(frozen=True, eq=False)
class View:
    feature: Feature  # all zero for a window with no signal
    # Of the training rows and the feature's name there. None if the training data show nothing in this view.
    fit: Callable[[Rows, str, Targets], ViewFit | None]
    # Others that only `fit` reads. In the training rows, each one's name follows the view's and a space.
    training_features: dict[str, Feature] = field(default_factory=dict)
    regressions: list[Regression] = field(default_factory=list)  # to fit to a new person's own trials


def has_signal(x: np.ndarray) -> np.ndarray:
    """(B,) whether each of (B, ...) windows or features is other than all zero."""
    return np.asarray(x.reshape(len(x), -1).any(axis=1))


def zero_if_silent(x: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(B, ...) values as (B, D) float32, with zeros for each window of `x` that is all zero."""
    return np.where(has_signal(x)[:, None], values.reshape(len(x), -1), 0).astype(np.float32)
