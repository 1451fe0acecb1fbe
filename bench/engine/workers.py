"""Jobs on this machine's cores: in threads where the decoder allows, else in processes."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path

from bench.core.processes import in_processes
from bench.core.threads import one_thread_each, using_cores
from bench.data.metadata import Metadata
from bench.engine.job import FoldFailure, FoldOutcome, Job, run_job

FinishedJob = tuple[Job, FoldOutcome | FoldFailure]
FeaturePaths = Mapping[str, Mapping[str, Path]]  # by model, then by feature

_ATTEMPTS = 2  # of a job on its own, before its worker's death is laid to the model


def run_locally(
    jobs: Sequence[Job], metadata: Metadata, paths: FeaturePaths, workers: int
) -> Iterator[FinishedJob]:
    """Each job with its outcome, as it ends. Workers map the features from disk, and so share them."""
    threaded = [job for job in jobs if job.entry.threaded]
    if threaded:
        yield from _in_threads(threaded, metadata, paths, workers)
    waiting = [job for job in jobs if not job.entry.threaded]
    if len(waiting) == 1 and _can_spread(waiting[0]):
        yield from _in_threads(waiting, metadata, paths, workers)
        return
    while waiting:
        try:
            for job, outcome in _in_processes(list(waiting), metadata, paths, workers):
                waiting.remove(job)
                yield job, outcome
        except BrokenExecutor:
            # A dead worker takes the pool with it. Trying the oldest job alone finds out whose fault it was.
            if waiting:
                job = waiting.pop(0)
                yield job, _alone(job, metadata, paths, workers)


def _can_spread(job: Job) -> bool:
    """Whether a job has parts for several cores. It then runs in this process, and hands them out.

    A user's model with a single fit gains nothing by that, and in a worker its crash would be reported.
    """
    entry = job.entry
    if entry.built_in or entry.variants:
        return True
    return bool(job.fold.selection) and len(entry.build().candidates()) > 1


def _in_threads(
    jobs: Sequence[Job], metadata: Metadata, paths: FeaturePaths, workers: int
) -> Iterator[FinishedJob]:
    from joblib import Parallel, delayed

    def finished(job: Job) -> FinishedJob:
        with using_cores(max(workers // len(jobs), 1)):
            return job, run_job(job, metadata, paths[job.entry.name])

    parallel = Parallel(min(workers, len(jobs)), "threading", return_as="generator_unordered", batch_size=1)
    with one_thread_each():
        yield from parallel(delayed(finished)(job) for job in jobs)


def _in_processes(
    jobs: Sequence[Job], metadata: Metadata, paths: FeaturePaths, workers: int
) -> Iterator[FinishedJob]:
    calls = [partial(run_job, job, metadata, paths[job.entry.name]) for job in jobs]
    for index, outcome in in_processes(calls, workers):
        yield jobs[index], outcome


def _alone(job: Job, metadata: Metadata, paths: FeaturePaths, workers: int) -> FoldOutcome | FoldFailure:
    for _ in range(_ATTEMPTS):
        try:
            [(_, outcome)] = _in_processes([job], metadata, paths, workers)
            return outcome
        except BrokenExecutor:
            continue
    return FoldFailure("its worker process died, from a crash or for lack of memory")
