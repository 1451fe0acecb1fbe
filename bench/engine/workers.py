"""Jobs on this machine's cores: in threads where the decoder allows, else in processes."""

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from pathlib import Path

from bench.core.threads import one_thread_each
from bench.data.metadata import Metadata
from bench.engine.job import Failure, FoldOutcome, Job, run_job

Finished = tuple[Job, FoldOutcome | Failure]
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


def _numbered(
    number: int, job: Job, metadata: Metadata, paths: Mapping[str, Path]
) -> tuple[int, FoldOutcome | Failure]:
    return number, run_job(job, metadata, paths)


def _pool(
    jobs: Sequence[Job], metadata: Metadata, paths: FeaturePaths, backend: str, workers: int
) -> Iterator[Finished]:
    from joblib import Parallel, delayed

    options = {"initializer": _end_with, "initargs": (os.getpid(),)} if backend == "loky" else {}
    parallel = Parallel(
        workers, backend, return_as="generator_unordered", batch_size=1, max_nbytes=None, **options
    )
    calls = (delayed(_numbered)(n, job, metadata, paths[job.entry.name]) for n, job in enumerate(jobs))
    with one_thread_each():
        for number, outcome in parallel(calls):
            yield jobs[number], outcome


def run_locally(
    jobs: Sequence[Job], metadata: Metadata, paths: FeaturePaths, workers: int
) -> Iterator[Finished]:
    """Each job with its outcome, as it ends. Workers map the features from disk, and so share them."""
    if threaded := [job for job in jobs if job.entry.threaded]:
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


def _alone(job: Job, metadata: Metadata, paths: FeaturePaths, workers: int) -> FoldOutcome | Failure:
    for _ in range(_ATTEMPTS):
        try:
            [(_, outcome)] = _pool([job], metadata, paths, "loky", workers)
            return outcome
        except BrokenExecutor:
            continue
    return Failure("its worker process died, from a crash or for lack of memory")
