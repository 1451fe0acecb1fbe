"""Trains a submission by its own `fit`, in a confined process and on a private copy of its files."""

import atexit
import os
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from bench.core.errors import InputError
from bench.sandbox.archive import UnsafeArchive, unpacked_copy
from bench.sandbox.launcher import Confinement, Launcher, best_confinement
from bench.submission.model import ConfinedModel
from bench.submission.model_file import ENTRY
from bench.submission.sandbox import Sandbox, start_launcher
from bench.submission.task import Task


@dataclass(frozen=True, eq=False)
class TrainedSubmission:
    """The process and the folder both last until this is dropped."""

    model: ConfinedModel
    folder: Path  # the private copy, with whatever `save_model` wrote


def train_submission(
    path: Path,
    task: Task,
    X: np.ndarray,
    y: np.ndarray,
    info: Mapping[str, np.ndarray],
    *,
    seed: int = 0,
    trusted: bool = False,
) -> TrainedSubmission:
    """Train a ZIP or a folder in a fresh process.

    X is (N, C, T) microvolts and y is (N,) classes. `info` holds the train loader's (N,) numbers:
    subject_id, stream_id, record_id, context_id and onset.

    Raises InputError if the submission is unusable, and ProgramError if it fails on these rows.
    """
    launcher = _launcher(best_confinement(trusted), os.getpid())
    training: dict[str, np.ndarray] = {"X": np.asarray(X, np.float32), "y": np.asarray(y, np.int64), **info}
    with ExitStack() as resources:
        try:
            folder = resources.enter_context(unpacked_copy(path))
        except UnsafeArchive as error:
            raise InputError(f"{path} is not usable. {error}") from error
        sandbox = resources.enter_context(Sandbox(folder, launcher, writable=True))
        _require_fit(path, sandbox)
        trained = TrainedSubmission(sandbox.load(task, seed, training=training), folder)
        weakref.finalize(trained, resources.pop_all().close)
    return trained


def _require_fit(path: Path, sandbox: Sandbox) -> None:
    solvers = {solver.file: solver for solver in sandbox.ingest()}
    solver = solvers.get(ENTRY)
    if solver is not None and solver.failure:
        raise InputError(f"{path} is not usable: {solver.failure.text}. `bench audit` tells more.")
    if solver is None or not solver.name:
        raise InputError(
            f"{path} is not usable: it has no {ENTRY} with a Solver at its root. `bench audit` tells more."
        )
    if not solver.trains:
        raise InputError(
            f"The Solver of {path} has no `fit`, so it cannot be trained for each fold. "
            "Score a fixed submission with `bench audit --data`."
        )


@cache
def _launcher(confinement: Confinement, process_id: int) -> Launcher:
    """One fork server for all the folds of a process, so that torch is imported once."""
    launcher = start_launcher(confinement, interpreters=1)
    atexit.register(launcher.close)
    return launcher
