"""Looking through a model's objects: whose code it runs, and whether two of them are alike."""

import hashlib
import io
import pickle
import sys
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Their estimators and layers treat all windows by one rule. So if one reads its batch or keeps state, that
# shows on any window. Other code may do so on one window in a thousand.
_LIBRARIES = frozenset({"braindecode", "einops", "mne", "numpy", "pyriemann", "scipy", "sklearn", "torch"})
_PLAIN_PYTHON = frozenset({"_codecs", "builtins", "collections", "copyreg", "datetime", "functools", "math"})


class _Inspector(pickle.Pickler):
    """Reaches all that `pickle` does, and also lambdas, local classes and torch's constrained layers."""

    def __init__(self) -> None:
        self.content = io.BytesIO()
        self.packages: set[str] = set()
        super().__init__(self.content)

    def reducer_override(self, value: Any) -> Any:
        if value is str:
            return NotImplemented  # the stand-ins below are made of it
        if isinstance(value, FunctionType):
            # Not `__module__`, which a user's wrapper takes over from the function that it wraps.
            is_library = self._note(value.__globals__.get("__name__"))
            used = {} if is_library else _globals_used(value.__code__, value.__globals__)
            captured = [cell.cell_contents for cell in value.__closure__ or ()]
            state = (used, captured, vars(value), value.__defaults__, value.__kwdefaults__)
            return str, (id(value.__code__),), state
        if isinstance(value, type):
            is_library = self._note(value.__module__)
            # Torch makes a class for each constrained layer, perhaps from one of the user's.
            if is_library and value.__module__ != "torch.nn.utils.parametrize":
                return str, (id(value),)
            return str, (id(value),), (value.__bases__, _members(value))
        if isinstance(value, ModuleType):
            self._note(value.__name__)
            return str, (value.__name__,)
        if isinstance(value, BuiltinFunctionType) and value.__module__:
            self._note(value.__module__)
            return str, (id(value),)
        torch = sys.modules.get("torch")
        if torch is not None and isinstance(value, torch.nn.Module):
            return str, (), (type(value), vars(value))
        if _is_function_step(value):
            self.packages.add("a function of the user's choice")
        return NotImplemented

    def _note(self, module: str | None) -> bool:
        """Whether the module is a well-known library's or Python's own, and so needs no looking into."""
        package = (module or "").partition(".")[0]
        self.packages.add(package)
        return package in _LIBRARIES or package in sys.stdlib_module_names


def _globals_used(code: CodeType, namespace: dict[str, Any]) -> dict[str, Any]:
    used = {name: namespace[name] for name in code.co_names if name in namespace}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            used |= _globals_used(constant, namespace)
    return used


def _members(kind: type) -> dict[str, Any]:
    """A class's methods, and the values that it may keep for all its instances."""
    kept = FunctionType | int | float | list | dict | set | np.ndarray | np.generic | None
    members = {name: member for name, member in vars(kind).items() if not name.startswith("__")}
    return {name: member for name, member in members.items() if isinstance(member, kept)}


def _is_function_step(value: Any) -> bool:
    preprocessing = sys.modules.get("sklearn.preprocessing")
    return preprocessing is not None and isinstance(value, preprocessing.FunctionTransformer)


def _inspected(model: Any) -> _Inspector | None:
    inspector = _Inspector()
    try:
        inspector.dump(model)
    except Exception:  # it holds something that cannot be looked into, such as an open file
        return None
    return inspector


def is_library_code(model: Any) -> bool:
    """Whether every class and function that the model holds, at any depth, is of a well-known library."""
    inspector = _inspected(model)
    return inspector is not None and inspector.packages <= _LIBRARIES | _PLAIN_PYTHON


def fingerprint(model: Any) -> str | None:
    """Equal for two models only if their code, attributes and the globals they use are.

    It means nothing in another process.
    """
    inspector = _inspected(model)
    if inspector is None:
        return None
    return hashlib.sha256(inspector.content.getbuffer()).hexdigest()
