"""What a model holds: the objects that it and its own modules reach, and the numbers and arrays in them."""

import builtins
import gc
import math
import sys
from collections import deque
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from bench.submission.worker import origins

_MOST_OBJECTS = 200_000
_MOST_SCANNED_VALUES = 2**20  # of one array, in the search for NaN


def held_objects(*roots: Any) -> list[Any]:
    """Everything within reach of `roots` and of the model's modules, short of libraries' code."""
    modules = [module for module in list(sys.modules.values()) if _is_models_module(module)]
    waiting = deque([*roots, *modules])
    seen = {id(vars(builtins)), id(sys.modules)}
    found: list[Any] = []
    while waiting and len(found) < _MOST_OBJECTS:
        value = waiting.popleft()
        if id(value) in seen or _is_foreign_code(value):
            continue
        seen.add(id(value))
        found.append(value)
        if isinstance(value, CodeType):
            waiting.extend(value.co_consts)
        elif type(value) is dict:  # the collector leaves out keys that are text, and they do not matter
            waiting.extend([*value, *value.values()])
        else:
            waiting.extend(gc.get_referents(value))
    return found


def _is_models_module(module: Any) -> bool:
    file = origins.file_of(module)
    return bool(file) and origins.is_models(file)


def _is_foreign_code(value: Any) -> bool:
    kind = type(value)
    if issubclass(kind, ModuleType):
        return not _is_models_module(value)
    if issubclass(kind, type):
        return not _is_models_module(sys.modules.get(value.__module__))
    if kind is FunctionType:
        return not origins.is_models(value.__code__.co_filename)
    return kind is FrameType


def array_in(value: Any) -> np.ndarray | None:
    """An array or a tensor as an array. None for anything else."""
    if issubclass(type(value), np.ndarray):
        return np.asarray(value)
    torch = sys.modules.get("torch")
    if torch is None or not issubclass(type(value), torch.Tensor):
        return None
    try:
        return (value.float() if value.dtype == torch.bfloat16 else value).detach().numpy()
    except (RuntimeError, TypeError, ValueError):  # sparse, quantised or not yet made
        return None


def sizes(objects: list[Any]) -> set[int]:
    """The whole numbers among `objects`, and the lengths of their arrays and containers."""
    found: set[int] = set()
    for value in objects:
        kind = type(value)
        array = array_in(value)
        if array is not None:
            found.update(array.shape)
            value = array.item() if array.size == 1 else None
        if kind in (list, tuple, dict, set, deque, bytearray):
            found.add(len(value))
        if kind is deque:
            found.add(value.maxlen or 0)
        if issubclass(type(value), int | float | np.integer | np.floating) and value % 1 == 0:
            found.add(int(value))
    return found


def non_finite_count(objects: list[Any]) -> int:
    """How many of the numbers and arrays among `objects` hold NaN or infinity."""
    count = 0
    for value in objects:
        array = array_in(value)
        if array is not None and array.dtype.kind in "fc":
            count += not np.isfinite(array.flat[:_MOST_SCANNED_VALUES]).all()
        elif issubclass(type(value), float | np.floating):
            count += not math.isfinite(value)
    return count
