"""Opens a model in the file that its owner keeps it in."""

import inspect
import pickle
import sys
from collections.abc import Callable
from importlib import util
from pathlib import Path
from typing import Any

import numpy as np

from bench.submission.worker.failures import describe, module_lacking_a_name
from bench.submission.worker.ingestion import import_file

Shape = list[int | None]  # None for an axis of any length
_ONNX_TYPES = {"tensor(double)": "float64", "tensor(float16)": "float16"}
_METHODS = ("predict", "predict_proba", "decision_function")
_DEFINED_IN_SCRIPT = (
    ". It uses code of the script or notebook that saved it, which no other program can import. "
    "Move that code into a module, import it from there, and save the model again"
)


class NoModel(Exception):
    """The file holds nothing that can answer a window. The message completes "FILE ..."."""


class Graph:
    """An exported model: a function of arrays, whose input shapes are declared."""

    library = "numpy"
    dtype = "float32"
    shapes: list[Shape]

    def run(self, *inputs: Any) -> Any:
        raise NotImplementedError

    def __call__(self, *inputs: Any) -> Any:
        """A graph that was exported for one batch size gets its windows in batches of that size."""
        size, count = self.shapes[0][0], len(inputs[0])
        if size is None or size == count:
            return self.run(*inputs)
        answers = []
        for start in range(0, count, size):
            rows = np.minimum(np.arange(start, start + size), count - 1)  # the last window fills a batch
            answers.append(first_output(self.run(*[part[rows] for part in inputs])).reshape(size, -1))
        return np.concatenate(answers)[:count]


class OnnxGraph(Graph):
    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # only fatal errors are printed; the others are raised
        self.session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        inputs = self.session.get_inputs()
        self.names = [node.name for node in inputs]
        self.shapes = [_fixed_axes(node.shape) for node in inputs]
        self.dtype = _ONNX_TYPES.get(inputs[0].type, "float32")

    def run(self, *inputs: Any) -> Any:
        return self.session.run(None, dict(zip(self.names, inputs, strict=True)))[0]

    def __deepcopy__(self, memo: Any) -> "OnnxGraph":
        return self  # it keeps no state between calls


class TorchGraph(Graph):
    library = "torch"

    def __init__(self, path: Path) -> None:
        import torch

        with path.open("rb") as file:
            program = torch.export.load(file)
        self.module = program.module()
        names = program.graph_signature.user_inputs
        examples = [node.meta["val"] for node in program.graph.nodes if node.name in names]
        self.shapes = [_fixed_axes(example.shape) for example in examples]
        self.dtype = "float64" if examples[0].dtype == torch.float64 else "float32"

    def run(self, *inputs: Any) -> Any:
        return self.module(*inputs)


def _fixed_axes(shape: Any) -> Shape:
    return [length if isinstance(length, int) and length > 0 else None for length in shape]


def first_output(result: Any) -> np.ndarray:
    """A model's answers as an array. Of several outputs, such as logits and features, the first counts."""
    if isinstance(result, dict):
        result = result.get("logits", next(iter(result.values())))
    if isinstance(result, tuple | list) and result and isinstance(result[0], dict):  # a score for each class
        return np.array([max(scores, key=scores.__getitem__) for scores in result])
    if isinstance(result, tuple) and result and np.ndim(result[0]) > 0:
        result = result[0]
    if hasattr(result, "detach"):
        tensor = result.detach().cpu()
        return (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    return np.asarray(result)


def _open_pickle(path: Path) -> Any:
    if util.find_spec("joblib") is None:
        return pickle.loads(path.read_bytes())
    import joblib

    return joblib.load(path)


def _open_skops(path: Path) -> Any:
    from skops import io

    return io.load(path, trusted=io.get_untrusted_types(file=path))  # the confinement is the guard here


def _open_torchscript(path: Path) -> Any:
    import torch

    return torch.jit.load(path, map_location="cpu")


def _open_torch_pickle(path: Path) -> Any:
    import torch

    return torch.load(path, map_location="cpu", weights_only=False)


_OPENERS: dict[str, Callable[[Path], Any]] = {
    "pickle": _open_pickle,
    "skops": _open_skops,
    "onnx": OnnxGraph,
    "torch-export": TorchGraph,
    "torchscript": _open_torchscript,
    "torch-pickle": _open_torch_pickle,
}


def open_file(path: Path, kind: str, name: str) -> Any:
    """What the file holds; for Python source, its object called `name`. It may still have to be built."""
    sys.path.insert(0, str(path.parent))  # for the modules beside it
    if kind == "python":
        module = sys.modules.get(path.stem)
        module_name = path.stem if module is None else f"_model_{path.stem}"
        members = vars(import_file(path, module_name, register=True))
        if name not in members:
            names = ", ".join(key for key in members if not key.startswith("_"))
            raise NoModel(f"has nothing called {name!r}. It has: {names[:300]}")
        return members[name]
    try:
        return _OPENERS[kind](path)
    except Exception as error:
        failure = describe(error)
        if failure["package"] or failure["out_of_memory"]:
            raise
        reason = f"cannot be opened as a model ({failure['text'][:300]})"
        if module_lacking_a_name(error) == "__main__":
            reason += _DEFINED_IN_SCRIPT
        raise NoModel(reason) from error


def is_torch_module(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def is_factory(found: Any, meta: dict[str, Any]) -> bool:
    """Whether it makes a model: a class, or a function that needs nothing but facts of the task."""
    if inspect.isclass(found):
        return True
    if not inspect.isfunction(found):
        return False
    parameters = inspect.signature(found).parameters.values()
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
        return False
    required = {p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD}
    return required <= _facts(meta).keys()


def _facts(meta: dict[str, Any]) -> dict[str, Any]:
    """What a factory may ask for, in the competition's words and braindecode's."""
    return {**meta, "n_outputs": meta["n_classes"], "meta": meta}


def build(found: Any, meta: dict[str, Any]) -> Any:
    """The model itself. Raises NoModel if `found` neither is nor makes one."""
    model = found
    if is_factory(found, meta):
        wanted = inspect.signature(found).parameters
        facts = _facts(meta)
        model = found(**{name: facts[name] for name in wanted if name in facts and name != "chs_info"})
        if inspect.isclass(found) and is_torch_module(model) and not hasattr(model, "predict"):
            model.eval()  # nobody else had the chance to
    if not method_of(model):
        what = (
            "only weights or settings, in a dict" if isinstance(model, dict) else f"a {type(model).__name__}"
        )
        raise NoModel(f"holds {what}, which has no `predict` and cannot be called")
    return model


def method_of(model: Any) -> str:
    """The name of the method that answers, or "" if there is none."""
    return next((name for name in (*_METHODS, "__call__") if callable(getattr(model, name, None))), "")
