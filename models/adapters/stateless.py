"""Which leading steps of a pipeline learn nothing, so that their output is the same in every fold.

Equal fits on two samples would prove nothing: a step that drops flat channels may find none in either. So a
step is fitted on stand-ins for the windows and the labels, and must not so much as look at them.
"""

import random
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from bench.models.adapters.batching import one_at_a_time, pipeline_steps, same_values
from bench.models.adapters.estimator import EstimatorDecoder
from bench.models.adapters.inspection import fingerprint, is_library_code


def _sealed(touches: list[str]) -> object:
    """An object that allows no use. It notes each attempt, in case the error is swallowed."""

    def refuse(*arguments: Any) -> NoReturn:
        touches.append("used")
        raise TypeError("a step that is shared by folds may not read its training data")

    uses = ("getattribute", "len", "iter", "getitem", "bool", "eq", "ne", "hash", "repr")
    return type("Sealed", (), {f"__{use}__": refuse for use in uses})()


def fit_blindly(step: Any) -> bool:
    """Make the step ready to transform, without any data. False if it needs some."""
    if _declared_stateless(step):
        return True
    touches: list[str] = []
    windows, label, output = _sealed(touches), _sealed(touches), object()
    transformed = []

    def stand_in(x: Any) -> object:
        transformed.append(x)
        return output

    try:
        step.transform = stand_in
        returned = fit_transform(step, windows, label)
        del step.transform
    except Exception:
        return False
    only_transforms = returned is output and len(transformed) == 1 and transformed[0] is windows
    # Taking the fingerprint touches whatever the step has kept.
    return only_transforms and fingerprint(step) is not None and not touches


def _declared_stateless(step: Any) -> bool:
    """A library's step, such as `FunctionTransformer`, whose `fit` only checks its input."""
    from sklearn.utils import get_tags

    if not is_library_code(type(step)) or not hasattr(step, "__sklearn_tags__"):
        return False
    return not get_tags(step).requires_fit


def fit_transform(step: Any, x: Any, label: Any) -> Any:
    """As a pipeline does it."""
    if hasattr(step, "fit_transform"):
        return step.fit_transform(x, label)
    return step.fit(x, label).transform(x)


def leading_steps(decoder: EstimatorDecoder, seed: int = 0) -> list[Any]:
    """New, unfitted copies of all steps but the last."""
    return pipeline_steps(decoder.seeded(seed))[:-1]


def fitted_as_usual(steps: Sequence[Any], x: np.ndarray) -> Any:
    """What the steps hand on when a pipeline is fitted. The labels are made up."""
    label = np.arange(len(x)) % 2
    for step in steps:
        x = fit_transform(step, x, label)
    return x


def stateless_steps(decoder: EstimatorDecoder, sample: np.ndarray, largest_bytes: float) -> list[Any]:
    """The leading steps that learn nothing and draw no random numbers, ready to transform.

    On the (B, C, T) `sample` they also go row by row, which the caller must confirm on all windows. Their
    output for one window is within `largest_bytes`.
    """
    generators = _generator_states()
    steps = leading_steps(decoder)
    reseeded = leading_steps(decoder, seed=1)
    count = 0
    for number, (step, other) in enumerate(zip(steps, reseeded, strict=True), start=1):
        if not (fit_blindly(step) and fit_blindly(other)):
            break
        identity = fingerprint(step)
        if identity is None or identity != fingerprint(other):
            break
        output = _output_if_row_by_row(other, sample)
        if output is None or _generator_states() != generators:
            break
        sample = output
        if output[0].nbytes <= largest_bytes:
            count = number
    return steps[:count]


def _output_if_row_by_row(step: Any, sample: np.ndarray) -> np.ndarray | None:
    try:
        before = fingerprint(step)
        alone = one_at_a_time(step.transform, sample[::-1].copy())[::-1]
        if fingerprint(step) != before and not is_library_code(step):  # it remembers what it has met
            return None
        together = fitted_as_usual([step], sample.copy())
    except Exception:
        return None
    is_numeric = type(together) is np.ndarray and np.issubdtype(together.dtype, np.number)
    return together if is_numeric and same_values(alone, together) else None


def _generator_states() -> tuple[Any, ...]:
    _, keys, position, *_ = np.random.get_state()
    return random.getstate(), np.asarray(keys).tobytes(), position
