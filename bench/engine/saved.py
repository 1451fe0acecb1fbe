"""Saved folds, under keys that cover everything a fold's predictions depend on."""

import json
from typing import Any

import numpy as np

from bench.core.cache import CacheEntry
from bench.engine.calibration import FoldCurve
from bench.engine.delivery import Answers
from bench.engine.job import FoldOutcome, Job
from bench.stats.shots import Budget

_FILE = "fold.npz"


def cache_entry(job: Job, data_sha256: str) -> CacheEntry:
    fold = job.fold
    rows = [fold.name, fold.train, fold.validation, fold.test, fold.selection, list(fold.calibration.items())]
    selects = bool(fold.selection or job.entry.variants)  # other folds serve any metric
    settings = [job.seed, job.order, job.device, job.metric if selects else None]
    return CacheEntry("folds", data_sha256, job.entry.identity, rows, settings)


def save(entry: CacheEntry, outcome: FoldOutcome) -> None:
    record = {name: value for name, value in vars(outcome).items() if name not in ("answers", "budgets")}
    every_answer = [*outcome.answers.values(), *outcome.budgets.answers.values()]
    arrays: dict[str, Any] = {
        "record": json.dumps(record),
        "orders": list(outcome.answers),
        "budgets": json.dumps(list(outcome.budgets.answers)),
        "too_few": json.dumps(list(outcome.budgets.too_few.items())),
        "probability": [answers.probability for answers in every_answer],
        "predicted": [answers.predicted for answers in every_answer],
    }
    with entry.writing() as draft:
        np.savez(draft / _FILE, **arrays)


def load(entry: CacheEntry) -> FoldOutcome | None:
    """The saved outcome, if there is one."""
    if not entry.is_stored():
        return None
    with np.load(entry.folder / _FILE) as saved:
        record = json.loads(str(saved["record"]))
        every_answer = list(map(Answers, saved["probability"], saved["predicted"]))
        orders = saved["orders"].tolist()
        budgets = [Budget(*pair) for pair in json.loads(str(saved["budgets"]))]
        too_few = dict(json.loads(str(saved["too_few"])))
    by_order = dict(zip(orders, every_answer[: len(orders)], strict=True))
    by_budget = dict(zip(budgets, every_answer[len(orders) :], strict=True))
    return FoldOutcome(answers=by_order, budgets=FoldCurve(by_budget, too_few), **record)
