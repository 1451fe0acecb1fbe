"""A submission that has `fit`, as a model for cross-validation: arrays in, labels out."""

import atexit
import math
import os
import tempfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from bench.core.errors import InputError
from bench.sandbox.archive import UnsafeArchive, unpack
from bench.sandbox.launcher import Confinement, Launcher, Limits, best_confinement
from bench.submission.sandbox import ENTRY, Sandbox
from bench.submission.task import Task


def fit_and_stream(
    path: Path,
    task: Task,
    X: np.ndarray,
    y: np.ndarray,
    info: Mapping[str, np.ndarray],
    sessions: Iterable[np.ndarray],
    *,
    seed: int = 0,
    trusted: bool = False,
    limits: Limits | None = None,
    seconds: float = math.inf,
) -> list[np.ndarray]:
    """Train a ZIP or folder in a fresh confined process, on a private copy, and stream test sessions to it.

    X is (N, C, T) microvolts and y is (N,) classes. `info` holds the train loader's (N,) numbers:
    subject_id, stream_id, record_id, context_id and onset. Each session is (n, C, T) in delivery order; it
    is sent only after fitting, a window at a time, and gives (n,) classes.

    Raises InputError if the submission is unusable, and SubmissionError if it fails on these rows.
    """
    launcher = _launcher(best_confinement(trusted), os.getpid())
    training: dict[str, np.ndarray] = {"X": np.asarray(X, np.float32), "y": np.asarray(y, np.int64), **info}
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as copy:
        try:
            unpack(path, Path(copy))
        except UnsafeArchive as error:
            raise InputError(f"{path} is not usable. {error}") from error
        with Sandbox(Path(copy), launcher, limits, seconds, writable=True) as sandbox:
            _require_fit(path, sandbox)
            model = sandbox.load(task, seed, training=training)
            return [model.stream(windows) for windows in sessions]


def _require_fit(path: Path, sandbox: Sandbox) -> None:
    solver = next((solver for solver in sandbox.ingest() if solver.file == ENTRY), None)
    if solver is None or not solver.name:
        cause = solver.error if solver and solver.error else f"it has no {ENTRY} with a Solver at its root"
        raise InputError(f"{path} is not usable: {cause}. `bench audit` tells more.")
    if not solver.trains:
        raise InputError(
            f"The Solver of {path} has no `fit`, so it cannot be trained for each fold. "
            "Score a fixed submission with `bench audit --data`."
        )


@cache
def _launcher(confinement: Confinement, process: int) -> Launcher:
    """One fork server for all the folds of a process, so that torch is imported once."""
    launcher = Launcher(confinement, interpreters=1)
    atexit.register(launcher.close)
    return launcher
