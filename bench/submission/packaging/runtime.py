"""What a packaged decoder needs around its features and predictor. The packager copies this source.

decoder.json lists every object of the fitted decoder as `[kind, content]`. Within a content, `[n]` stands for
the list's n-th object, and anything else for itself. Each kind is read by the method of that name below.
"""

import builtins
import json
import sys
import types
import uuid
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np


class StateReader:
    """Rebuilds saved objects. Whatever can hold itself is registered before it is filled."""

    def __init__(self, objects: list[Any], arrays: Any, definitions: dict[str, Any]) -> None:
        self._objects = objects
        self._arrays = arrays  # weights.npz
        self._definitions = definitions  # the top-level names of submission.py
        self._built: dict[int, Any] = {}

    def read(self, saved: Any) -> Any:
        if not isinstance(saved, list):
            return saved
        [index] = saved
        if index not in self._built:
            kind, content = self._objects[index]
            built = getattr(self, f"_{kind}")(index, **content)
            self._built.setdefault(index, built)
        return self._built[index]

    def _each(self, items: list[Any]) -> list[Any]:
        return [self.read(item) for item in items]

    def _pairs(self, pairs: list[Any]) -> list[Any]:
        return [(self.read(key), self.read(value)) for key, value in pairs]

    def _float(self, index: int, text: str) -> float:
        return float(text)

    def _array(self, index: int, key: str) -> np.ndarray:
        return self._arrays[key]

    def _scalar(self, index: int, key: str) -> Any:
        return self._arrays[key][()]

    def _bytes(self, index: int, key: str) -> bytes:
        return self._arrays[key].tobytes()

    def _object_array(self, index: int, shape: list[int], items: list[Any]) -> np.ndarray:
        return np.fromiter(self._each(items), object, len(items)).reshape(shape)

    def _tensor(self, index: int, key: str, dtype: str, parameter: bool, requires_grad: bool) -> Any:
        torch = import_module("torch")
        tensor = torch.from_numpy(self._arrays[key]).to(getattr(torch, dtype))
        if parameter:
            return torch.nn.Parameter(tensor, requires_grad)
        return tensor.requires_grad_(requires_grad)

    def _tuple(self, index: int, items: list[Any]) -> tuple[Any, ...]:
        return tuple(self._each(items))

    def _list(self, index: int, items: list[Any]) -> list[Any]:
        self._built[index] = []
        self._built[index].extend(self._each(items))
        return self._built[index]

    def _dict(self, index: int, pairs: list[Any]) -> dict[Any, Any]:
        self._built[index] = {}
        self._built[index].update(self._pairs(pairs))
        return self._built[index]

    def _library(self, index: int, module: str, name: str) -> Any:
        """An installed module, or something in it."""
        found = import_module(module)
        for part in filter(None, name.split(".")):
            found = getattr(found, part)
        return found

    def _definition(self, index: int, name: str) -> Any:
        """One of bench's own functions or classes."""
        return self._definitions[name]

    def _dataclass(self, index: int, maker: Any, fields: list[Any]) -> Any:
        return self.read(maker)(**dict(self._pairs(fields)))

    def _instance(
        self, index: int, maker: Any, arguments: list[Any], state: Any, items: list[Any], pairs: list[Any]
    ) -> Any:
        """Any other object, from the parts that its `__reduce_ex__` gave."""
        instance = self.read(maker)(*self._each(arguments))
        if index in self._built:  # its arguments led back to it
            return self._built[index]
        self._built[index] = instance
        for item in self._each(items):
            instance.append(item)
        for key, value in self._pairs(pairs):
            instance[key] = value
        if state is not None:
            set_saved_state(instance, self.read(state))
        return instance

    def _parametrized(self, index: int, base: Any, names: list[str]) -> type:
        """The class that torch makes for a layer whose tensors are computed, as under a norm constraint."""
        layer_type = self.read(base)

        def computed(name: str) -> property:
            return property(lambda layer: layer.parametrizations[name]())

        return type(
            f"Parametrized{layer_type.__name__}", (layer_type,), {name: computed(name) for name in names}
        )

    def _namespace(self, index: int) -> types.ModuleType:
        """Stands for a module of the user's. It holds only what copied code uses of that module."""
        module = types.ModuleType(f"_packaged_{uuid.uuid4().hex}")
        vars(module)["__builtins__"] = builtins
        sys.modules[module.__name__] = module  # where dataclasses look for the module of a class
        return module

    def _copied(
        self,
        index: int,
        factory: str,
        namespace: Any,
        name: str,
        arguments: list[Any],
        before: list[Any],
        after: list[Any],
        closure: list[Any],
        attributes: list[Any],
    ) -> Any:
        """A function or class of the user's, which a factory in submission.py defines.

        `before` and `after` set the names that it reads as it is defined, and as it is called.
        """
        self._bind(before)
        values = self._each(arguments)
        if index in self._built:  # one of those names led back to it
            return self._built[index]
        define = types.FunctionType(self._definitions[factory].__code__, vars(self.read(namespace)))
        defined = self._built[index] = define(*values)
        defined.__qualname__ = name
        for variable, value in self._pairs(closure):
            cell = defined.__closure__[defined.__code__.co_freevars.index(variable)]
            cell.cell_contents = value
        for attribute, value in self._pairs(attributes):
            setattr(defined, attribute, value)
        self._bind(after)
        return defined

    def _bind(self, bindings: list[Any]) -> None:
        for module, name, value in bindings:
            setattr(self.read(module), name, self.read(value))


def set_saved_state(instance: Any, state: Any) -> None:
    if hasattr(type(instance), "__setstate__"):
        instance.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(instance).update(attributes)
    for name, value in slots.items():
        object.__setattr__(instance, name, value)


def channel_rows(trained: dict[str, Any], given: dict[str, Any]) -> list[int]:
    """Where the channels that a decoder was trained on lie among the given ones, of the same modality."""
    for key in ("sfreq", "n_times"):
        if not np.isclose(given[key], trained[key]):
            raise ValueError(f"this decoder was trained with {key} = {trained[key]}, not {given[key]}")
    names = [name.casefold() for name in given["ch_names"]]
    absent = [name for name in trained["ch_names"] if name.casefold() not in names]
    if absent:
        raise ValueError(f"this decoder was trained on channels that are not given: {', '.join(absent)}")
    return [names.index(name.casefold()) for name in trained["ch_names"]]


def inputs_by_modality(task: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The rate, length and channels of each modality that bench.json's task, or a `meta`, describes."""
    inputs = {task.get("modality", "eeg"): task}
    second = task.get("fnirs")
    if second:
        inputs["fnirs"] = {
            "sfreq": second["sfreq"],
            "n_times": second["samples"],
            "ch_names": second["channels"],
        }
    return inputs


class PackagedDecoder:
    """Features, then a predictor, behind the interface that the competition's evaluator calls.

    `windows` are the session's next (B, C, T), or for a hybrid decoder a dict of them by modality.
    """

    def __init__(self, meta: dict[str, Any], definitions: dict[str, Any]) -> None:
        folder = Path(meta["submission_dir"])
        task = json.loads((folder / "bench.json").read_bytes())["task"]
        if meta["n_classes"] != task["n_classes"]:
            raise ValueError(
                f"this decoder was trained with n_classes = {task['n_classes']}, not {meta['n_classes']}"
            )
        given = inputs_by_modality(meta)
        self.channels = {}
        for modality, trained in inputs_by_modality(task).items():
            if modality not in given:
                raise ValueError(f"this decoder was trained on {modality}, which is not given")
            self.channels[modality] = channel_rows(trained, given[modality])

        saved = json.loads((folder / "decoder.json").read_bytes())
        with np.load(folder / "weights.npz", allow_pickle=False) as arrays:
            reader = StateReader(saved["objects"], arrays, definitions)
            self.features = reader.read(saved["features"])  # name -> (function, modality, options)
            self.predictor = reader.read(saved["predictor"])
        self.takes_batches = saved["takes_batches"]
        self.reset_state()

    def reset_state(self) -> None:
        self.predictor.reset()

    def predict(self, windows: Any) -> np.ndarray:
        """(B,) classes."""
        self.predict_proba(windows)
        return self.chosen_classes

    def predict_proba(self, windows: Any) -> np.ndarray:
        """(B, classes) probabilities. Leaves the classes, not always the likeliest, in `chosen_classes`."""
        signals = {}
        for modality, rows in self.channels.items():
            signal = windows[modality] if isinstance(windows, dict) else windows
            if hasattr(signal, "detach"):  # a tensor
                signal = signal.detach().cpu().numpy()
            signals[modality] = np.ascontiguousarray(signal[:, rows], dtype=np.float32)
        count = len(next(iter(signals.values())))
        size = count if self.takes_batches else 1
        answers = [self._answer(signals, slice(row, row + size)) for row in range(0, count, size)]
        self.chosen_classes = np.concatenate([chosen for _, chosen in answers])
        return np.vstack([probability for probability, _ in answers])

    def _answer(self, signals: dict[str, np.ndarray], rows: slice) -> tuple[np.ndarray, np.ndarray]:
        features = {}
        for name, (function, modality, options) in self.features.items():
            features[name] = np.asarray(function(signals[modality][rows].copy(), **options))
        probability = np.atleast_2d(self.predictor.predict_proba(features))
        return probability, np.asarray(self.predictor.choose_classes(probability))
