"""Whether a scikit-learn pipeline was fitted on EEG in volts, as MNE gives it. No label is needed."""

import copy
from typing import Any

import numpy as np

# Steps whose output is of modest size for windows like those that they were fitted on.
_NORMALISERS = {"StandardScaler", "RobustScaler", "MinMaxScaler", "Scaler", "CSP", "TangentSpace", "MDM"}
_LEAST_SHIFT = 1.0  # of a feature that depends on the unit
_LEAST_SPREAD = 0.01  # over windows; a signal that is a million times too small leaves none
_LEAST_RATIO = 3.0  # a log power in the wrong unit is off by 28, and by only a few in the right one


def fitted_on_volts(model: Any, in_microvolts: Any, in_volts: Any) -> bool:
    """True if only volts give ordinary values after its last normalising step; False if it cannot be told.

    The two inputs are the same windows.
    """
    try:
        large = _normalised(model, in_microvolts)
        small = _normalised(model, in_volts)
    except Exception:  # it is no pipeline, has no such step, or refuses these windows
        return False
    depends = np.median(np.abs(large - small), axis=0) > _LEAST_SHIFT
    if not depends.any():
        return False
    large, small = large[:, depends], small[:, depends]
    still_varies = np.median(small.std(axis=0)) > _LEAST_SPREAD
    return bool(still_varies and np.median(np.abs(large)) > _LEAST_RATIO * np.median(np.abs(small)))


def _normalised(model: Any, windows: Any) -> np.ndarray:
    """(windows, features) that a pipeline's last normalising step gives."""
    steps = _steps(model)
    last = max(place for place, step in enumerate(steps) if type(step).__name__ in _NORMALISERS)
    features = windows
    for step in steps[: last + 1]:
        features = copy.deepcopy(step).transform(features)  # a step may keep state
    return np.asarray(features, float).reshape(len(windows), -1)


def _steps(model: Any) -> list[Any]:
    """The steps in order, with those of inner pipelines and of a search's winner."""
    model = getattr(model, "best_estimator_", model)
    if not hasattr(model, "steps"):
        return [] if model in (None, "passthrough") else [model]
    return [step for _, part in model.steps for step in _steps(part)]
