"""Finds, builds and trains a Solver in the way that the organisers' programs do."""

import math
import shutil
import sys
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from bench.submission.worker.failures import BrokenRule, describe

_TRAINING_BATCH = 64
_SOLVER_ADVICE = "Write `class Solver(CompetSolver)`, with a `name` that is text."


def inspect_file(path: Path) -> dict[str, Any]:
    """What the server's first step learns of a file. It leaves the module out of `sys.modules`."""
    try:
        module = import_file(path, f"_sub_{path.stem}", register=False)
        solver = getattr(module, "Solver", None)
        if solver is None:
            return {"file": path.name}
        return {"file": path.name, **_inspect_solver(solver)}
    except (Exception, SystemExit) as error:
        return {"file": path.name, "failure": describe(error)}


def _inspect_solver(solver: Any) -> dict[str, Any]:
    if not isinstance(solver, type) or kit("benchopt").BaseSolver not in solver.__mro__:
        raise BrokenRule("Solver is not a subclass of CompetSolver", _SOLVER_ADVICE)
    name = getattr(solver, "name", None)
    if not isinstance(name, str) or not name:
        raise BrokenRule("Solver has no name", _SOLVER_ADVICE)
    default_fit = kit("benchmark_utils.base_solver").CompetSolver.fit
    return {
        "name": name[:200],
        "combinations": math.prod(len(values) for values in getattr(solver, "parameters", {}).values()),
        "trains": getattr(solver, "fit", default_fit) is not default_fit,
    }


def build_model(path: Path, scratch: Path, meta: dict[str, Any], train_loader: Any = None) -> Any:
    """The model of a file's Solver. As on the server, a copy runs, so `__file__` is far from the weights."""
    copy = scratch / "benchmark" / "solvers" / f"_submission_{path.name}"
    copy.parent.mkdir(parents=True)
    shutil.copyfile(path, copy)
    solver_class = import_file(copy, copy.stem, register=True).Solver
    solver = solver_class.get_instance(**_first_combination(solver_class.parameters))
    objective = {"train_loader": train_loader, **meta}
    skipped, reason = solver.skip(**objective)
    if skipped:
        raise BrokenRule(f"Solver.skip refuses the task: {reason}", "Let it accept this task's `meta`.")
    solver.set_objective(**objective)
    solver.warm_up()
    solver.pre_run_hook(1)
    solver.run(1)
    return solver.get_result()["model"]


def training_loader(X: np.ndarray, y: np.ndarray, **info: np.ndarray) -> Any:
    """Shuffled `(X, y, info)` batches, as the organisers give them to `fit`."""
    import torch

    windows = kit("benchmark_utils.data").ArrayWindows(X.copy(), y.copy())
    windows.info = {name: torch.tensor(values) for name, values in info.items()}
    return torch.utils.data.DataLoader(windows, batch_size=_TRAINING_BATCH, shuffle=True)


def _first_combination(parameters: dict[str, Any]) -> dict[str, Any]:
    """Each parameter's first value. A key such as "a, b" names several, and its values are tuples."""
    chosen: dict[str, Any] = {}
    for key, values in parameters.items():
        names = [name.strip() for name in key.split(",")]
        first = next(iter(values))
        if len(names) == 1:
            chosen[names[0]] = first
        else:
            chosen.update(zip(names, first, strict=True))
    return chosen


def kit(name: str) -> Any:
    """A module of the kit under the name that submissions know it by, which is not its name in `bench`."""
    return import_module(name)


def import_file(path: Path, name: str, register: bool) -> ModuleType:
    spec = util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = util.module_from_spec(spec)
    if register:
        sys.modules[name] = module
    spec.loader.exec_module(module)
    return module
