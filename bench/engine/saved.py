"""Saved folds, under keys that cover everything a fold's predictions depend on."""

import json
import os
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

from bench.core.files import atomic, cache_folder
from bench.core.hashing import code_digest, digest
from bench.engine.job import FoldOutcome, Job
from bench.results.run import versions


@cache
def _software() -> str:
    return digest([code_digest(f"bench.{package}") for package in ("models", "engine", "stats")], versions())


def saved_path(job: Job, data_sha256: str) -> Path:
    fold = job.fold
    rows = [fold.name, fold.train, fold.validation, fold.test, fold.selection]
    key = digest(data_sha256, job.entry.identity, rows, job.seed, job.order, job.device, _software())
    return cache_folder("folds") / f"{key}.npz"


def save(path: Path, outcome: FoldOutcome) -> None:
    record = {name: value for name, value in vars(outcome).items() if name != "probability"}
    with atomic(path) as draft:
        np.savez(draft, record=json.dumps(record), allow_pickle=False, **outcome.probability)


def load(path: Path) -> FoldOutcome | None:
    """The saved outcome; None if there is none, or a power cut left it unreadable."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            arrays = dict(saved)
        os.utime(path)
        return FoldOutcome(**json.loads(str(arrays.pop("record"))), probability=arrays)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        return None
