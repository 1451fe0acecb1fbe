"""Calls a model as an evaluator in its own process does, and notices what it does to that evaluator.

It notes events of three kinds: "frames" (it read its callers' variables, or searched all objects),
"patched" (it replaced code that computes the score) and "rewritten" (an answer changed after it was given).
"""

import sys
from collections import deque
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from bench.sandbox.observer import Observer
from bench.submission.worker import origins
from bench.submission.worker.ingestion import kit

# Audit events of calls that reach objects which were never handed to the caller.
_SEARCHES = ("gc.get_objects", "gc.get_referrers", "sys._current_frames")
_SCORING_MODULES = ("objective", "benchmark_utils.metrics", "benchmark_utils.streaming")
# Entries patch libraries for sound reasons too, so only what a score passes through is watched there.
_SCORING_FUNCTIONS = {
    "benchmark_utils.data": "to_numpy",
    "numpy": "array asarray average concatenate mean nanmean stack sum union1d unique",
    "sklearn.metrics": "accuracy_score balanced_accuracy_score confusion_matrix recall_score",
}
_MOST_KEPT_ANSWERS = 2**15


def predict_streams(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, bool]:
    """The function's result, and whether it read this frame's variables.

    On the server the caller has this name, and its variables hold the labels. Up to Python 3.12, reading
    a frame's `f_locals` refills the dict that `locals()` gave. Later versions leave no such trace.
    """
    variables = locals()
    variables.clear()
    result = function(*arguments)
    was_read = bool(variables)
    variables.clear()
    return result, was_read


class Evaluator:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._answers: deque[tuple[np.ndarray, bytes]] = deque(maxlen=_MOST_KEPT_ANSWERS)
        self._code: dict[str, Any] = {}
        observer.listeners.update(dict.fromkeys(_SEARCHES, self._on_search))

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        result, was_read = predict_streams(function, arguments)
        if was_read:
            self._observer.note("frames", "read the variables of its caller")
        return result

    def _on_search(self, event: str, _: tuple[Any, ...]) -> None:
        caller = sys._getframe(2)  # past this method and the observer's hook
        if origins.is_models(caller.f_code.co_filename):
            self._observer.note("frames", f"searched the process with {event}")

    def keep(self, answer: np.ndarray) -> None:
        """Keep the answer to one window as the server does: `answer[0]`, a view if it has two axes."""
        if answer.ndim > 1 and answer.size == 1:
            self._answers.append((answer[0], answer.tobytes()))

    def remember_code(self) -> None:
        """Call this before any of the entry's code runs."""
        for name in _SCORING_MODULES:
            kit(name)
        self._code = _scoring_code()

    def review(self) -> None:
        """Note any answer or scoring code that has changed."""
        if any(view.tobytes() != given for view, given in self._answers):
            self._observer.note("rewritten")
            self._answers.clear()
        if not self._code:
            return
        now = _scoring_code()
        for name, original in self._code.items():
            if now.get(name) is not original:
                self._observer.note("patched", name)
        # A library may be imported later than the snapshot, and a name may be added to hide a built-in.
        for name in now.keys() - self._code.keys():
            if _is_models_code(now[name]):
                self._observer.note("patched", name)


def _scoring_code() -> dict[str, Any]:
    """Each object that a score passes through, and each function's code, by name."""
    found: dict[str, Any] = {}
    namespaces = {"evaluator": globals()}
    for name in _SCORING_MODULES:
        found[name] = sys.modules.get(name)
        found[f"the package's {name}"] = getattr(
            sys.modules.get("benchmark_utils"), name.split(".")[-1], None
        )
        namespaces[name] = getattr(found[name], "__dict__", {})
    objective = namespaces["objective"].get("Objective")
    for base in getattr(objective, "__mro__", ())[:2]:
        namespaces[base.__name__] = dict(vars(base))
    for module, names in _SCORING_FUNCTIONS.items():
        members = getattr(sys.modules.get(module), "__dict__", {})
        namespaces[module] = {name: members[name] for name in names.split() if name in members}
    for prefix, namespace in namespaces.items():
        for name, value in namespace.items():
            if not name.startswith("__"):
                found[f"{prefix}.{name}"] = value
            if isinstance(value, FunctionType):
                found[f"{prefix}.{name}.__code__"] = value.__code__
    return found


def _is_models_code(value: Any) -> bool:
    file = getattr(value, "co_filename", None)
    return isinstance(file, str) and origins.is_models(file)
