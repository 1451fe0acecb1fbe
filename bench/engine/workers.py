"""Jobs on this machine's cores: in threads where the decoder allows, else in processes."""

import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bench.core.threads import one_thread_each
from bench.data.metadata import Metadata
from bench.engine.job import FoldFailure, FoldOutcome, Job, run_job

FinishedJob = tuple[Job, FoldOutcome | FoldFailure]
FeaturePaths = Mapping[str, Mapping[str, Path]]  # by model, then by feature

_ATTEMPTS = 2  # of a job on its own, before its worker's death is laid to the model


def _end_with(parent: int) -> None:
    """Have this worker exit if the run is killed, rather than train on for nobody."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            run = psutil.Process(parent)
            while run.is_running() and run.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@dataclass(frozen=True)
class _Surroundings:
    """What a user's code finds around it. Workers outlive a run, and would keep those of their first."""

    process: int
    variables: dict[str, str]
    import_path: list[str]

    @classmethod
    def current(cls) -> Self:
        return cls(os.getpid(), dict(os.environ), list(sys.path))

    def adopt(self) -> None:
        if os.getpid() == self.process:
            return
        for name in os.environ.keys() - self.variables.keys():
            if not name.endswith("THREADS"):  # joblib's limits for its workers
                del os.environ[name]
        os.environ.update(self.variables)
        sys.path[:] = self.import_path


def _run_numbered(
    number: int, job: Job, metadata: Metadata, paths: Mapping[str, Path], surroundings: _Surroundings
) -> tuple[int, FoldOutcome | FoldFailure]:
    surroundings.adopt()
    return number, run_job(job, metadata, paths)


def _pool(
    jobs: Sequence[Job], metadata: Metadata, paths: FeaturePaths, backend: str, workers: int
) -> Iterator[FinishedJob]:
    from joblib import Parallel, delayed

    options = {}
    if backend == "loky":
        options = {"initializer": _end_with, "initargs": (os.getpid(),)}
    parallel = Parallel(
        workers, backend, return_as="generator_unordered", batch_size=1, max_nbytes=None, **options
    )
    with one_thread_each():
        surroundings = _Surroundings.current()
        calls = (
            delayed(_run_numbered)(number, job, metadata, paths[job.entry.name], surroundings)
            for number, job in enumerate(jobs)
        )
        for number, outcome in parallel(calls):
            yield jobs[number], outcome


def run_locally(
    jobs: Sequence[Job], metadata: Metadata, paths: FeaturePaths, workers: int
) -> Iterator[FinishedJob]:
    """Each job with its outcome, as it ends. Workers map the features from disk, and so share them."""
    threaded = [job for job in jobs if job.entry.threaded]
    if threaded:
        yield from _pool(threaded, metadata, paths, "threading", workers)
    waiting = [job for job in jobs if not job.entry.threaded]
    while waiting:
        try:
            for job, outcome in _pool(list(waiting), metadata, paths, "loky", workers):
                waiting.remove(job)
                yield job, outcome
        except BrokenExecutor:
            # A dead worker takes the pool with it. Trying the oldest job alone finds out whose fault it was.
            if waiting:
                job = waiting.pop(0)
                yield job, _alone(job, metadata, paths, workers)


def _alone(job: Job, metadata: Metadata, paths: FeaturePaths, workers: int) -> FoldOutcome | FoldFailure:
    for _ in range(_ATTEMPTS):
        try:
            [(_, outcome)] = _pool([job], metadata, paths, "loky", workers)
            return outcome
        except BrokenExecutor:
            continue
    return FoldFailure("its worker process died, from a crash or for lack of memory")
