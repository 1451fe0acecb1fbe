"""Models and folds in, predictions out."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from bench.core.errors import InputError, unknown_name
from bench.core.eviction import evict, limit_bytes
from bench.core.leases import lease
from bench.core.progress import Bars
from bench.core.threads import one_thread_each, worker_count
from bench.data.windows import Windows
from bench.engine import saved
from bench.engine.delivery import ORDERS
from bench.engine.features import open_feature, stored_feature
from bench.engine.fitting import Fitted, Workbench
from bench.engine.job import Failure, FoldOutcome, Job, fold_seed
from bench.engine.workers import run_locally
from bench.models.entry import Entry
from bench.protocols.folds import Fold, subjects_of
from bench.results.run import FoldRecord
from bench.stats.predictions import Predictions


@dataclass(frozen=True)
class RunSettings:
    seed: int = 0
    order: str = "recorded"
    device: str = "cpu"
    jobs: int | None = None  # every core
    scheduler: str | None = None  # a Dask address

    def __post_init__(self) -> None:
        if self.order not in ORDERS:
            raise unknown_name("order", self.order, ORDERS)
        if self.seed < 0:
            raise InputError(f"--seed {self.seed} is not usable. Give 0 or more.")
        if self.jobs is not None:
            worker_count(self.jobs)
        if self.device != "cpu" and not self.scheduler:
            from bench.models.neural.networks.training import check_device

            check_device(self.device)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model over all folds."""

    predictions: dict[str, Predictions] = field(default_factory=dict)  # by delivery order; sorted by row
    folds: list[FoldRecord] = field(default_factory=list)
    streamed: bool = False
    error: str | None = None  # if set, a fold failed and there are no predictions


def evaluate(
    windows: Windows, entries: Sequence[Entry], folds: Sequence[Fold], settings: RunSettings
) -> dict[str, Evaluation]:
    """Run the folds that are not saved yet, saving each as it ends."""
    jobs = [
        Job(entry, fold, settings.seed, settings.order, settings.device)
        for entry in entries
        for fold in folds
    ]
    limit = limit_bytes()
    started = time.time()
    with lease(windows.folder), Bars() as bars:
        paths = {job: saved.cache_entry(job, windows.description.sha256) for job in jobs}
        cached = {job: found for job in jobs if (found := saved.load(paths[job]))}
        outcomes: dict[Job, FoldOutcome | Failure] = dict(cached)
        features: dict[str, dict[str, Path]] = {}
        for entry in dict.fromkeys(job.entry for job in jobs if job not in cached):
            try:
                features[entry.name] = stored_features(windows, entry, settings.jobs, bars)
            except OSError:
                raise
            except Exception as error:
                failure = Failure(f"computing features raised {type(error).__name__}: {error}")
                outcomes |= {job: failure for job in jobs if job.entry is entry}
        if waiting := [job for job in jobs if job not in outcomes]:
            advance = {
                name: bars.add(name, sum(job.entry.name == name for job in waiting)) for name in features
            }
            if settings.scheduler:
                from bench.engine.cluster import run_on_cluster

                finished = run_on_cluster(waiting, windows.metadata, features, settings.scheduler)
            else:
                finished = run_locally(waiting, windows.metadata, features, worker_count(settings.jobs))
            for job, outcome in finished:
                if isinstance(outcome, FoldOutcome):
                    saved.save(paths[job], outcome)
                outcomes[job] = outcome
                advance[job.entry.name](1)
            evict(limit, unused_since=started)
    return {
        entry.name: _gather(windows, {job: outcomes[job] for job in jobs if job.entry is entry}, cached)
        for entry in entries
    }


def stored_features(windows: Windows, entry: Entry, jobs: int | None, bars: Bars) -> dict[str, Path]:
    paths = {}
    for name, feature in entry.build().features(entry.layout).items():
        start_bar = partial(bars.add, f"{entry.name}: {name}")
        paths[name] = stored_feature(
            windows, feature, f"{entry.identity}/{name}", worker_count(jobs), start_bar
        )
    return paths


def fit_fold(windows: Windows, entry: Entry, fold: Fold, settings: RunSettings) -> tuple[Fitted, Workbench]:
    """The model that `evaluate` fits for this fold, and the features that it reads."""
    with lease(windows.folder), Bars() as bars:
        paths = stored_features(windows, entry, settings.jobs, bars)
        features = {name: open_feature(path) for name, path in paths.items()}
    bench = Workbench(entry.build(), entry.layout, features, windows.metadata, settings.device)
    with one_thread_each():
        return bench.fit(fold, fold_seed(settings.seed, entry.name, fold)), bench


def _gather(
    windows: Windows, outcomes: Mapping[Job, FoldOutcome | Failure], cached: Mapping[Job, FoldOutcome]
) -> Evaluation:
    done: dict[Job, FoldOutcome] = {}
    for job, outcome in outcomes.items():
        if isinstance(outcome, Failure):
            return Evaluation(error=f"failed in fold {job.fold.name}: {outcome.message}")
        done[job] = outcome
    rows = np.concatenate([job.fold.test for job in done])
    by_row = np.argsort(rows)
    predictions = {}
    for order in next(iter(done.values())).probability:
        probability = np.vstack([outcome.probability[order] for outcome in done.values()])[by_row]
        labels_only = not job.entry.built_in and np.isin(probability, (0, 1)).all()
        predictions[order] = Predictions.of(
            windows.metadata, rows[by_row], probability.argmax(axis=1), None if labels_only else probability
        )
    records = [_record(windows, job.fold, outcome, job in cached) for job, outcome in done.items()]
    return Evaluation(predictions, records, any(outcome.streamed for outcome in done.values()))


def _record(windows: Windows, fold: Fold, outcome: FoldOutcome, cached: bool) -> FoldRecord:
    return FoldRecord(
        name=fold.name,
        train=subjects_of(windows.metadata, fold.train),
        validation=subjects_of(windows.metadata, fold.validation),
        test=subjects_of(windows.metadata, fold.test),
        windows={"train": len(fold.train), "validation": len(fold.validation), "test": len(fold.test)},
        selected=outcome.selected,
        curve=outcome.curve,
        seconds=outcome.seconds,
        cached=cached,
    )
