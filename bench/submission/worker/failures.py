"""An exception of the model, as the fields of `bench.sandbox.process.Failure`."""

import re
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from bench.submission.worker import origins

_SHOWN_FRAMES = 8

# Only their text tells these errors from others.
# torch and ONNX Runtime have no exception type for a lack of memory on the CPU.
_NO_MEMORY = re.compile(r"can't allocate memory|Failed to allocate memory")
# Nor has torch one for a tensor on the wrong device. It raises TypeError or RuntimeError, as for much else.
_WRONG_DEVICE = re.compile(r"Use Tensor.cpu\(\)|same device|expected device|should be the same")
# Python raises a plain TypeError and AttributeError here, with no attribute for the function or the module.
_UNKNOWN_KEYWORD = re.compile(r"(\w+)(?:\.__init__)?\(\) got an unexpected keyword argument")
_UNKNOWN_TO_PICKLE = re.compile(r"Can't get attribute '[\w.]+' on <module '([\w.]+)'")


class BrokenRule(Exception):
    """The model breaks a rule that the worker itself applies, so the cure is known."""

    def __init__(self, message: str, advice: str) -> None:
        super().__init__(message)
        self.advice = advice


def describe(error: BaseException) -> dict[str, Any]:
    """Its first line, its traceback without the worker's frames, and what kind of failure it is."""
    kind = "an error" if isinstance(error, BrokenRule) else type(error).__name__
    text = f"{kind}: {' '.join(str(error).split())}"[:1000]
    frames = traceback.extract_tb(error.__traceback__)
    shown = [frame for frame in frames if not origins.is_workers(frame.filename)][-_SHOWN_FRAMES:]
    lines = [f'File "{Path(f.filename).name}", line {f.lineno}, in {f.name}\n    {f.line}' for f in shown]
    missing = _missing_package(error)
    outdated = "" if missing else _package_that_lacks_a_call(error)
    return {
        "text": _encodable(text),
        "trace": _encodable("\n".join([*lines, text])),
        "advice": error.advice if isinstance(error, BrokenRule) else "",
        "out_of_memory": isinstance(error, MemoryError) or bool(_NO_MEMORY.search(text)),
        "wrong_device": bool(_WRONG_DEVICE.search(text)),
        "package": _encodable(missing or outdated),
        "installed": bool(outdated),
    }


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _missing_package(error: BaseException) -> str:
    """The package that is not installed. A library may have wrapped that error in one of its own."""
    for cause in (error, error.__cause__):
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            package = cause.name.partition(".")[0]
            if sys.modules.get(package) is None:
                return package
    return ""


def _package_that_lacks_a_call(error: BaseException) -> str:
    """The installed package that was asked for a name or a keyword which this version of it lacks."""
    if isinstance(error, ImportError):
        return _installed_package(error.name or "")
    if isinstance(error, AttributeError):
        return _owner_of_missing_attribute(error)
    if isinstance(error, TypeError):
        found = _UNKNOWN_KEYWORD.search(str(error))
        return _owner_of_function(found[1], error) if found else ""
    return ""


def _owner_of_missing_attribute(error: AttributeError) -> str:
    is_tensor = type(error.obj).__module__ == "torch"
    # A NumPy method on a tensor, such as `astype`, is a mistake in every version.
    if is_tensor and not hasattr(np.ndarray, error.name or ""):
        return "torch"
    return _installed_package(module_lacking_a_name(error))


def module_lacking_a_name(error: BaseException) -> str:
    """The module in which some code, or a pickle, did not find a name. "" for any other error."""
    if not isinstance(error, AttributeError):
        return ""
    if isinstance(error.obj, ModuleType):
        return error.obj.__name__
    frame = _raising_frame(error)
    if _is_getattr_of_module(frame):  # NumPy's sets no `obj` when it tells of a name that was removed
        return frame.f_globals["__name__"]
    found = _UNKNOWN_TO_PICKLE.match(str(error))
    return found[1] if found else ""


def _raising_frame(error: BaseException) -> FrameType:
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    return frame


def _is_getattr_of_module(frame: FrameType) -> bool:
    function = frame.f_globals.get("__getattr__")
    return getattr(function, "__code__", None) is frame.f_code


def _owner_of_function(name: str, error: BaseException) -> str:
    """The installed package that has a function of this name, unless the failing file defines one too."""
    file = _raising_frame(error).f_code.co_filename
    with suppress(OSError):
        source = Path(file).read_text("utf-8", "replace")
        if origins.is_models(file) and re.search(rf"\b(def|class) {name}\b", source):
            return ""
    torch_first = sorted(sys.modules, key=lambda module: module.partition(".")[0] != "torch")
    for module in torch_first:
        if name in getattr(sys.modules[module], "__dict__", ()) and _installed_package(module):
            return _installed_package(module)
    return ""


def _installed_package(module: str) -> str:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        return "Python"
    return package if origins.is_installed(origins.file_of(sys.modules.get(package))) else ""
