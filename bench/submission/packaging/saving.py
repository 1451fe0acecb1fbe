"""Any fitted model as JSON, arrays and source code, with no pickle. `runtime.StateReader` reads it back."""

import collections
import copyreg
import dataclasses
import math
import sys
from collections.abc import Iterable
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from bench.submission.packaging.assemble import is_bench_module
from bench.submission.packaging.copying import Binding, copy_class, copy_function
from bench.submission.packaging.libraries import is_library
from bench.submission.packaging.locating import NoSource

_REDUCE_PROTOCOL = 4  # from 5 on, arrays describe themselves as buffers
Description = tuple[str, dict[str, Any]]  # an object's kind and content


class CannotSave(Exception):
    """The message says what the model holds, and what to do about it."""


class StateWriter:
    """Collects all that the saved values reach. An object that several others hold is saved once."""

    def __init__(self, own_packages: Iterable[str] = ()) -> None:
        """`own_packages` are copied even if they are installed, as a plug-in that imports bench must be."""
        self.objects: list[Description | None] = []
        self.arrays: dict[str, np.ndarray] = {}
        self.definitions: list[Any] = []  # bench's own functions and classes, for the assembler
        self.factories: list[str] = []  # the source of the user's
        self.library_modules: set[str] = set()
        self._own_packages = set(own_packages)
        self._is_installed = cache(is_library)
        # By id. Each object is kept, or a later one could be given its id.
        self._seen: dict[int, tuple[int, Any]] = {}
        self._namespaces: dict[int, int] = {}  # by the id of a module's globals

    def save(self, value: Any) -> Any:
        """What stands for `value` in JSON."""
        if value is None or type(value) in (str, int, bool):
            return value
        if type(value) is float and math.isfinite(value):
            return value
        if isinstance(value, ModuleType) and not self._is_library(value.__name__):
            return self._namespace(vars(value))
        if id(value) not in self._seen:
            index = len(self.objects)
            self._seen[id(value)] = (index, value)
            self.objects.append(None)  # its place, in case it holds itself
            self.objects[index] = self._describe(value)
        index, _ = self._seen[id(value)]
        return [index]

    def _each(self, items: Iterable[Any]) -> list[Any]:
        return [self.save(item) for item in items]

    def _pairs(self, pairs: Iterable[tuple[Any, Any]]) -> list[Any]:
        return [[self.save(key), self.save(value)] for key, value in pairs]

    def _is_library(self, module_name: str) -> bool:
        package = module_name.partition(".")[0]
        return package not in self._own_packages and self._is_installed(package)

    def _describe(self, value: Any) -> Description:
        if type(value) is float:
            return "float", {"text": repr(value)}  # JSON has no NaN or infinity
        if type(value) is bytes:
            return "bytes", {"key": self._store(np.frombuffer(value, np.uint8))}
        if type(value) in (list, tuple):
            return type(value).__name__, {"items": self._each(value)}
        if type(value) is dict:
            return "dict", {"pairs": self._pairs(value.items())}
        if type(value) in (set, frozenset):
            return self._instance(type(value), (sorted(value, key=repr),))  # sorted, for the same bytes
        if type(value) in (np.ndarray, np.memmap) or isinstance(value, np.generic):
            return self._array(value)
        if _is_dense_tensor(value):
            return self._tensor(value)
        if isinstance(value, ModuleType):
            return self._library(value.__name__, "")
        if isinstance(value, type | FunctionType):
            return self._code(value)
        if dataclasses.is_dataclass(value) and is_bench_module(type(value).__module__):
            return self._dataclass(value)
        return self._reduced(value)

    def _dataclass(self, value: Any) -> Description:
        """Our own predictors are their fields. Whatever else they hold is a cache or a session's state."""
        fields = {}
        for field in dataclasses.fields(value):
            if field.init:
                fields[field.name] = field.metadata.get("packaged_as", getattr(value, field.name))
        return "dataclass", {"maker": self.save(type(value)), "fields": self._pairs(fields.items())}

    def _store(self, array: np.ndarray) -> str:
        key = f"array_{len(self.arrays)}"
        self.arrays[key] = array
        return key

    def _array(self, value: Any) -> Description:
        if value.dtype == object:
            return "object_array", {"shape": list(value.shape), "items": self._each(value.flat)}
        kind = "scalar" if isinstance(value, np.generic) else "array"
        return kind, {"key": self._store(np.asarray(value))}

    def _tensor(self, tensor: Any) -> Description:
        torch = sys.modules["torch"]
        self.library_modules.add("torch")
        values = tensor.detach().cpu().resolve_conj()
        if values.dtype == torch.bfloat16:
            values = values.float()  # NumPy lacks the type, and float32 holds all its values
        return "tensor", {
            "key": self._store(values.numpy()),
            "dtype": str(tensor.dtype).removeprefix("torch."),
            "parameter": isinstance(tensor, torch.nn.Parameter),
            "requires_grad": tensor.requires_grad and tensor.is_leaf,
        }

    def _library(self, module: str, name: str) -> Description:
        self.library_modules.add(module)
        return "library", {"module": module, "name": name}

    def _code(self, value: Any) -> Description:
        """A function or a class: by name if a library or bench defines it, and otherwise as a copy."""
        module, name = value.__module__ or "", value.__qualname__
        if _find(module, name) is value:
            if self._is_library(module):
                return self._library(module, name)
            if is_bench_module(module) and "." not in name:
                self.definitions.append(value)
                return "definition", {"name": name}
        if value is type(None):
            return self._instance(type, (None,))
        if _is_parametrized_class(value):
            names = [name for name, member in vars(value).items() if isinstance(member, property)]
            return "parametrized", {"base": self.save(value.__bases__[0]), "names": names}
        try:
            return self._copied(value)
        except NoSource:
            if hasattr(value, "_fields"):
                return self._instance(collections.namedtuple, (value.__name__, value._fields))
            raise CannotSave(
                f"it uses {name}, whose source code cannot be found. Define that in a .py file"
            ) from None

    def _copied(self, value: Any) -> Description:
        number = len(self.factories)
        factory = f"define_{number}_{value.__name__.strip('<>')}"
        copy = copy_class if isinstance(value, type) else copy_function
        copied = copy(value, factory, self._is_library)
        self.factories.append(copied.source)
        return "copied", {
            "factory": factory,
            "namespace": self._namespace(copied.module_globals),
            "name": value.__qualname__,
            "arguments": self._each(copied.arguments),
            "before": [self._binding(each) for each in copied.bindings if each.at_definition],
            "after": [self._binding(each) for each in copied.bindings if not each.at_definition],
            "closure": self._pairs(copied.closure.items()),
            "attributes": self._pairs(copied.attributes.items()),
        }

    def _binding(self, binding: Binding) -> list[Any]:
        module = binding.module
        owner = self._namespace(module) if isinstance(module, dict) else self.save(module)
        return [owner, binding.name, self.save(binding.value)]

    def _namespace(self, module_globals: dict[str, Any]) -> Any:
        if id(module_globals) not in self._namespaces:
            self._namespaces[id(module_globals)] = len(self.objects)
            self.objects.append(("namespace", {}))
        return [self._namespaces[id(module_globals)]]

    def _reduced(self, value: Any) -> Description:
        """Any other object, by the protocol that `copy` and `pickle` use."""
        kind = type(value)
        if _is_parametrized_class(kind):  # which refuses the protocol
            return self._instance(object.__new__, (kind,), vars(value))
        try:
            reduce = copyreg.dispatch_table.get(kind)
            parts = reduce(value) if reduce else value.__reduce_ex__(_REDUCE_PROTOCOL)
        except Exception as error:
            raise CannotSave(
                f"it holds a {kind.__module__}.{kind.__qualname__}, which cannot be saved ({error}). "
                "Keep that out of the model, and out of the module-level names that its code uses"
            ) from error
        if isinstance(parts, str):
            return self._named(value, parts)
        return self._instance(*parts)

    def _instance(
        self,
        maker: Any,
        arguments: tuple[Any, ...],
        state: Any = None,
        items: Iterable[Any] | None = None,
        pairs: Iterable[tuple[Any, Any]] | None = None,
    ) -> Description:
        return "instance", {
            "maker": self.save(maker),
            "arguments": self._each(arguments),
            "state": self.save(state),
            "items": self._each(items or ()),
            "pairs": self._pairs(pairs or ()),
        }

    def _named(self, value: Any, name: str) -> Description:
        """An object that stands for itself under a name in some module, as a compiled function does."""
        for module in _modules_holding(value, name):
            if self._is_library(module):
                return self._library(module, name)
        if isinstance(getattr(value, "__wrapped__", None), FunctionType):
            return self._code(value.__wrapped__)  # a function of the user's under `functools.cache`
        raise CannotSave(f"it uses {name}, which is compiled and is not installed. Install its package")


def _find(module: str, name: str) -> Any:
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def _modules_holding(value: Any, name: str) -> list[str]:
    """The modules in which `name` stands for `value`, the public one first."""
    declared = getattr(value, "__module__", None)
    if declared:
        return [declared] if _find(declared, name) is value else []
    # SciPy's ufuncs declare no module. Of those that hold one, the shortest name is the public one.
    modules = dict(sys.modules)
    holding = [key for key, module in modules.items() if getattr(module, "__dict__", {}).get(name) is value]
    return sorted(holding, key=lambda key: (len(key), key))


def _is_dense_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor) and value.layout == torch.strided


def _is_parametrized_class(kind: Any) -> bool:
    """Torch makes a class of its own for each layer that has a constraint, such as EEGNet's maximum norm."""
    made_there = kind.__module__ == "torch.nn.utils.parametrize"
    return made_there and isinstance(kind, type) and _find(kind.__module__, kind.__qualname__) is not kind
