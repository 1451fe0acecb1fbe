"""Saved folds, under keys that cover everything a fold's predictions depend on."""

import json
from typing import Any

import numpy as np

from bench.core.cache import CacheEntry
from bench.engine.delivery import Answers
from bench.engine.job import FoldOutcome, Job

_FILE = "fold.npz"


def cache_entry(job: Job, data_sha256: str) -> CacheEntry:
    fold = job.fold
    rows = [fold.name, fold.train, fold.validation, fold.test, fold.selection]
    return CacheEntry("folds", data_sha256, job.entry.identity, rows, job.seed, job.order, job.device)


def save(entry: CacheEntry, outcome: FoldOutcome) -> None:
    record = {name: value for name, value in vars(outcome).items() if name != "answers"}
    arrays: dict[str, Any] = {
        "record": json.dumps(record),
        "orders": list(outcome.answers),
        "probability": [answers.probability for answers in outcome.answers.values()],
        "predicted": [answers.predicted for answers in outcome.answers.values()],
    }
    with entry.writing() as draft:
        np.savez(draft / _FILE, **arrays)


def load(entry: CacheEntry) -> FoldOutcome | None:
    """The saved outcome, if there is one."""
    if not entry.is_stored():
        return None
    with np.load(entry.folder / _FILE) as saved:
        record = json.loads(str(saved["record"]))
        each_order = map(Answers, saved["probability"], saved["predicted"])
        answers = dict(zip(saved["orders"].tolist(), each_order, strict=True))
    return FoldOutcome(answers=answers, **record)
