"""The same jobs on Dask's distributed scheduler. Workers need this version of bench, but no shared disk."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.keys import code_digest
from bench.core.threads import one_thread_each
from bench.data.metadata import Metadata
from bench.engine.features import open_feature
from bench.engine.job import FoldFailure, FoldOutcome, Job, run_job
from bench.engine.workers import FeaturePaths, FinishedJob

_CONNECT_SECONDS = 10
_MOST_FRUITLESS_ROUNDS = 3
_ONE_AT_A_TIME = threading.Lock()


def _run_on_worker(
    job: Job, metadata: Metadata, features: Mapping[str, np.ndarray], code: str
) -> FoldOutcome | FoldFailure:
    if code != code_digest():
        return FoldFailure("a Dask worker has another version of bench; install the same one everywhere")
    # Torch's random state and the thread limits belong to the process, which a worker's threads share.
    with _ONE_AT_A_TIME, one_thread_each():
        return run_job(job, metadata, features)


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install "dask[distributed]"') from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from None


def run_on_cluster(
    jobs: Sequence[Job], metadata: Metadata, paths: FeaturePaths, address: str
) -> Iterator[FinishedJob]:
    """Each job with its outcome, as it ends.

    The scheduler keeps as few copies of the features as it can, so a worker's death may take the only one.
    Dask then cancels the jobs that need it, and they are sent again with the features.
    """
    waiting = list(jobs)
    fruitless_rounds = 0
    with connect(address) as client:
        while waiting and fruitless_rounds < _MOST_FRUITLESS_ROUNDS:
            fruitless_rounds += 1
            for job, outcome in _one_round(client, list(waiting), metadata, paths):
                waiting.remove(job)
                fruitless_rounds = 0
                yield job, outcome
    for job in waiting:
        yield job, FoldFailure("its Dask workers kept dying, from a crash or for lack of memory")


def _one_round(
    client: Any, jobs: Sequence[Job], metadata: Metadata, paths: FeaturePaths
) -> Iterator[FinishedJob]:
    """The jobs that end without being cancelled. Each feature is sent once, and workers pass it on."""
    from distributed import as_completed

    client.wait_for_workers(1)
    files = list({path for job in jobs for path in paths[job.entry.name].values()})
    shared, *arrays = client.scatter([metadata, *map(open_feature, files)], hash=False)
    sent = dict(zip(files, arrays, strict=True))
    submitted = {}
    for job in jobs:
        features = {name: sent[path] for name, path in paths[job.entry.name].items()}
        try:
            submitted[client.submit(_run_on_worker, job, shared, features, code_digest(), pure=False)] = job
        except CancelledError:
            break
    for future in as_completed(submitted, loop=client.loop):
        try:
            outcome = future.result()
        except CancelledError:
            continue
        except Exception as error:
            outcome = FoldFailure(f"the cluster lost the fold ({type(error).__name__}: {error})")
        yield submitted[future], outcome
