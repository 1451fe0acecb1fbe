"""Inside the worker: finds, builds and trains a Solver in the way that the organisers' programs do."""

import math
import shutil
import sys
import traceback
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

_TRAINING_BATCH = 64


def describe(error: BaseException) -> dict[str, str]:
    """An exception's first line, and its traceback from the submission's first frame on."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent != Path(__file__).parent]
    lines = [f'File "{Path(f.filename).name}", line {f.lineno}, in {f.name}\n    {f.line}' for f in own[-8:]]
    text = f"{type(error).__name__}: {' '.join(str(error).split())}"[:1000]
    texts = {"error": text, "trace": "\n".join([*lines, text])}
    return {key: value.encode(errors="replace").decode() for key, value in texts.items()}


def inspect_file(path: Path) -> dict[str, Any]:
    """What the server's first step learns of a file. It leaves the module out of `sys.modules`."""
    try:
        solver = getattr(_import(path, f"_sub_{path.stem}", register=False), "Solver", None)
        if solver is None:
            return {"file": path.name}
        if not isinstance(solver, type) or not issubclass(solver, _kit("benchopt").BaseSolver):
            raise TypeError("Solver is not a subclass of CompetSolver")
        found: Any = solver
        if not isinstance(found.name, str) or not found.name:
            raise TypeError("Solver has no name")
        default_fit = _kit("benchmark_utils.base_solver").CompetSolver.fit
        return {
            "file": path.name,
            "name": found.name[:200],
            "combinations": math.prod(len(values) for values in found.parameters.values()),
            "trains": getattr(found, "fit", default_fit) is not default_fit,
        }
    except (Exception, SystemExit) as error:
        return {"file": path.name, **describe(error)}


def build_model(path: Path, scratch: Path, meta: dict[str, Any], train_loader: Any = None) -> Any:
    """The model of a file's Solver. As on the server, a copy runs, so `__file__` is far from the weights."""
    copy = scratch / "benchmark" / "solvers" / f"_submission_{path.name}"
    copy.parent.mkdir(parents=True)
    shutil.copyfile(path, copy)
    solver_class = _import(copy, copy.stem, register=True).Solver
    solver = solver_class.get_instance(**_first_combination(solver_class.parameters))
    objective = {"train_loader": train_loader, **meta}
    skipped, reason = solver.skip(**objective)
    if skipped:
        raise RuntimeError(f"Solver.skip refuses the task: {reason}")
    solver.set_objective(**objective)
    solver.warm_up()
    solver.pre_run_hook(1)
    solver.run(1)
    return solver.get_result()["model"]


def training_loader(X: np.ndarray, y: np.ndarray, info: dict[str, np.ndarray]) -> Any:
    """Shuffled `(X, y, info)` batches, as the organisers give them to `fit`."""
    windows = _kit("benchmark_utils.data").ArrayWindows(X.copy(), y.copy())
    windows.info = {name: torch.tensor(values) for name, values in info.items()}
    return torch.utils.data.DataLoader(windows, batch_size=_TRAINING_BATCH, shuffle=True)


def _first_combination(parameters: dict[str, Any]) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    for key, values in parameters.items():
        names = [name.strip() for name in key.split(",")]
        first = next(iter(values))
        chosen |= dict(zip(names, first if len(names) > 1 else [first], strict=True))
    return chosen


def _kit(name: str) -> Any:
    """A module of the kit under the name that submissions know it by, which is not its name in `bench`."""
    return import_module(name)


def _import(path: Path, name: str, register: bool) -> ModuleType:
    spec = util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = util.module_from_spec(spec)
    if register:
        sys.modules[name] = module
    spec.loader.exec_module(module)
    return module
