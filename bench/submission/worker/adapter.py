"""A model of any format behind the one interface: `reset_state()`, and `predict` that gives class numbers."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.submission.worker.failures import BrokenRule
from bench.submission.worker.formats import first_output, is_torch_module, method_of

# One value for a window is a score for the second of two classes, from this value on.
_THRESHOLDS = {"probability": 0.5, "logit": 0.0}
_SHAPE_ADVICE = "Return one class for each window, or one row of probabilities or logits."


class Adapter:
    def __init__(
        self,
        model: Any,
        output: str,
        labels: list[str],
        open_ended: bool,
        n_classes: int,
        on_nan: Callable[[], None],
    ) -> None:
        """`output` is "classes", "scores", "probability" or "logit".

        `labels` names the model's answers, for classes, or its columns, in the order of the task's classes.
        It is empty if the model numbers them as the task does. If `open_ended`, nothing told how many
        classes there are, so a new label is no fault.
        """
        self.model = model
        self.method = method_of(model)
        self.output = output
        self.codes = {label: code for code, label in enumerate(labels)}
        self.columns = column_labels(model)
        self.n_classes = n_classes
        self.open_ended = open_ended
        self.on_nan = on_nan

    def reset_state(self) -> None:
        # A network's `reset` often draws new weights.
        names = ("reset_state",) if is_torch_module(self.model) else ("reset_state", "reset")
        for name in names:
            if callable(getattr(self.model, name, None)):
                getattr(self.model, name)()
                return

    def predict(self, *inputs: Any) -> np.ndarray:
        rows = output_rows(self.model, self.method, inputs)
        if self.output == "classes":
            return self._coded(_one_column(rows).tolist())
        if np.isnan(rows).any():
            self.on_nan()
        if self.output == "scores":
            chosen = rows.argmax(axis=1)
        else:
            chosen = (_one_column(rows) > _THRESHOLDS[self.output]).astype(int)
        return self._coded([self.columns[column] if self.columns else column for column in chosen.tolist()])

    def _coded(self, answers: list[Any]) -> np.ndarray:
        if not self.codes:
            return np.array(answers)
        return np.array([self._code(label_text(answer)) for answer in answers])

    def _code(self, label: str) -> int:
        if label in self.codes:
            return self.codes[label]
        unnamed = self.n_classes - len(self.codes)
        if unnamed > 0:  # a rare class that did not show when its labels were sought
            return len(self.codes) + zlib.crc32(label.encode()) % unnamed
        if self.open_ended and not label.startswith("-"):  # a negative number is a refusal to answer
            return zlib.crc32(label.encode()) % self.n_classes
        known = ", ".join(self.codes)[:200]
        raise BrokenRule(f"{label[:80]!r} is none of its classes ({known})", "Always answer with a class.")


def output_rows(model: Any, method: str, inputs: tuple[Any, ...]) -> np.ndarray:
    """(windows, values) that the model gives."""
    first = next(iter(inputs[0].values())) if isinstance(inputs[0], dict) else inputs[0]
    count = len(first)
    function = model if method == "__call__" else getattr(model, method)
    result = function(*inputs)
    output = first_output(result)
    # For one window, any shape will do: many networks squeeze their output.
    if result is None or not output.size or (count > 1 and output.shape[:1] != (count,)):
        shown = "None" if result is None else f"shape {output.shape}"
        raise BrokenRule(f"it returned {shown} for a batch of {count}", _SHAPE_ADVICE)
    return output.reshape(count, -1)


def _one_column(rows: np.ndarray) -> np.ndarray:
    if rows.shape[1] != 1:
        raise BrokenRule(f"it returned {rows.shape[1]} values for a window, and earlier one", _SHAPE_ADVICE)
    return rows[:, 0]


def column_labels(model: Any) -> list[str]:
    """The classes that a model declares, as scikit-learn's do."""
    try:
        return [label_text(label) for label in np.ravel(model.classes_).tolist()]
    except AttributeError:
        return []


def label_text(label: Any) -> str:
    """One spelling for 1, 1.0, True and "1"."""
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    if isinstance(label, int | float) and float(label).is_integer():
        return str(int(label))
    return str(label)
