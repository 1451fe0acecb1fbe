"""Classifiers that are linear in a feature's columns, so that their blend is one matrix."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.models.adaptive.ridge import fit_ridge
from bench.models.adaptive.scaling import Scaling, unscaled
from bench.models.adaptive.stacking import Targets, class_difference_z, in_blocks, regression_scale
from bench.models.adaptive.views.view import Regression, Scorer, View, ViewFit, has_signal
from bench.models.base import Feature, Rows


@dataclass(frozen=True)
class Screen:
    """A regression at least this large is skipped if its class means differ by under `z` standard errors."""

    z: float
    windows: int = 0
    columns: int = 0


# Lenient, and only where a fit takes time: with fewer windows it would miss what the blend can use.
WHEN_LARGE = Screen(z=1.0, windows=500, columns=100)
NEVER = Screen(z=-np.inf)


@dataclass(eq=False)
class LinearScorer(Scorer):
    weights: np.ndarray  # (D, K)
    bias: np.ndarray  # (K,)

    def scores(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights + self.bias


@dataclass(frozen=True, eq=False)
class Classifier:
    columns: np.ndarray  # (d,) those of the feature that it reads
    weights: np.ndarray  # (d, K)
    bias: np.ndarray  # (K,)
    held_out: np.ndarray  # (N, K)


def linear_view(
    feature: Feature, grids: list[np.ndarray], scaling: Scaling = unscaled, screen: Screen = WHEN_LARGE
) -> View:
    """Each grid holds one regression's column numbers, laid out as a matrix such as bands × channels."""

    def fit(train: Rows, name: str, targets: Targets) -> ViewFit | None:
        classifiers = []
        for grid in grids:
            classifiers += regressions(train, name, targets, grid, scaling, screen)
        if not classifiers:
            return None
        (width,) = train.shape(name)
        return ViewFit(held_out_scores(classifiers), partial(linear_blend, classifiers, width))

    return View(feature, fit, regressions=[_regression_of(grid, scaling) for grid in grids])


def _regression_of(grid: np.ndarray, scaling: Scaling) -> Regression:
    columns, local_grid = np.unique(grid, return_inverse=True)
    return Regression(columns, local_grid, scaling)


def column_grid(rows: int, channels: int) -> np.ndarray:
    """The column numbers of a feature that is a flattened (rows, channels) matrix."""
    return np.arange(rows * channels).reshape(rows, channels)


def regressions(
    train: Rows,
    name: str,
    targets: Targets,
    grid: np.ndarray,
    scaling: Scaling = unscaled,
    screen: Screen = WHEN_LARGE,
) -> list[Classifier]:
    """The ridge classifiers of one grid; none if it is large and shows nothing."""
    part = _regression_of(grid, scaling)
    columns = part.columns
    x, to_original_weights = scaling(_column_values(train, name, columns), grid.shape[1])
    is_large = len(x) >= screen.windows and len(columns) >= screen.columns
    if is_large and class_difference_z(x, targets) < screen.z:
        return []
    fits = fit_ridge(x, part.grid, targets)
    return [Classifier(columns, to_original_weights(fit.weights), fit.bias, fit.held_out) for fit in fits]


def scaled_votes(x: np.ndarray, votes: list[np.ndarray], targets: Targets) -> list[Classifier]:
    """A classifier for each (d, K) matrix, which reads the next d of the (N, D) held-out values."""
    classifiers = []
    first = 0
    for vote in votes:
        columns = np.arange(first, first + len(vote))
        scores = x[:, columns] @ vote
        gain, bias = regression_scale(scores, targets)
        classifiers.append(Classifier(columns, gain * vote, bias, gain * scores + bias))
        first += len(vote)
    return classifiers


def held_out_scores(classifiers: list[Classifier]) -> np.ndarray:
    return np.stack([classifier.held_out for classifier in classifiers], axis=-1, dtype=np.float32)


def linear_blend(classifiers: list[Classifier], width: int, shares: np.ndarray) -> LinearScorer:
    """The weighted sum of classifiers of a feature with `width` columns."""
    classes = len(classifiers[0].bias)
    weights, bias = np.zeros((width, classes)), np.zeros(classes)
    for classifier, share in zip(classifiers, shares, strict=True):
        weights[classifier.columns] += share * classifier.weights
        bias += share * classifier.bias
    return LinearScorer(weights, bias)


def _column_values(rows: Rows, name: str, columns: np.ndarray) -> np.ndarray:
    """(N, D) values, read in bounded memory. Windows with no signal take the others' mean."""
    blocks = in_blocks(np.arange(len(rows)))
    x = np.vstack([rows.get(name, block).take(columns, axis=1) for block in blocks])
    silent = ~has_signal(x)
    if silent.any() and not silent.all():
        x[silent] = x[~silent].mean(axis=0)
    return x
