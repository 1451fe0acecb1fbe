"""Models and folds in, predictions out."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.cache import discard
from bench.core.errors import InputError, unknown_name
from bench.core.eviction import evict, limit_bytes
from bench.core.hashing import check_seed
from bench.core.leases import is_disk_full, lease
from bench.core.progress import ProgressBars
from bench.core.threads import one_thread_each, using_cores, worker_count
from bench.data.metadata import Metadata
from bench.data.windows import Windows
from bench.engine import saved
from bench.engine.delivery import ORDERS, Answers
from bench.engine.features import reads_its_batch, stored_features
from bench.engine.fitting import Fitted, Trainer
from bench.engine.grid import feature_name, fit_entry
from bench.engine.job import FoldFailure, FoldOutcome, Job, fold_seed
from bench.engine.sharing import shared_outputs
from bench.engine.workers import FeaturePaths, FinishedJob, run_locally
from bench.models.entry import Entry
from bench.protocols.folds import Fold, subjects_of
from bench.results.paradigm import paradigm_metric
from bench.results.run import FoldRecord
from bench.stats.measurement import Metric
from bench.stats.predictions import Predictions
from bench.stats.shots import Budget

Outcomes = dict[Job, FoldOutcome | FoldFailure]


@dataclass(frozen=True)
class RunSettings:
    seed: int = 0
    order: str = "recorded"
    device: str = "cpu"
    jobs: int | None = None  # every core
    scheduler: str | None = None  # a Dask address
    resume: bool = False  # the user vouches that nothing has changed which their own models read
    metric: Metric | None = None  # that of the data's paradigm

    def __post_init__(self) -> None:
        if self.order not in ORDERS:
            raise unknown_name("order", self.order, ORDERS)
        check_seed(self.seed)
        if self.jobs is not None:
            worker_count(self.jobs)
        if self.device.lower().startswith("mps"):
            raise InputError(
                "--device mps is not supported, since Apple's GPUs lack the float64 that some networks need. "
                "Use --device cpu."
            )
        if self.device != "cpu" and not self.scheduler:
            from bench.models.neural.networks.training import check_device

            check_device(self.device)

    def metric_for(self, windows: Windows) -> Metric:
        return self.metric or paradigm_metric(windows.description)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model over all folds."""

    predictions: dict[str, Predictions] = field(default_factory=dict)  # by delivery order; sorted by row
    folds: list[FoldRecord] = field(default_factory=list)
    streamed: bool = False
    budgets: dict[Budget, Predictions] = field(default_factory=dict)  # of calibration, that every fold has
    too_few: dict[int, str] = field(default_factory=dict)  # by shots: why those trials alone gave no model
    error: str | None = None  # if set, a fold failed and there are no predictions


def evaluate(
    windows: Windows,
    entries: Sequence[Entry],
    folds: Sequence[Fold],
    settings: RunSettings,
    label: np.ndarray | None = None,
) -> dict[str, Evaluation]:
    """Each model on each fold. A fold is saved as it ends, and is not run again if it can be reused.

    `label` takes the place of the windows' own labels, as in a permutation test. Such folds are not saved.
    """
    jobs = [
        Job(entry, fold, settings.seed, settings.order, settings.device, settings.metric_for(windows))
        for entry in entries
        for fold in folds
    ]
    with lease(windows.folder):
        if label is None:
            metadata = windows.metadata
            outcomes, reused = _run_unless_saved(windows, jobs, settings)
        else:
            metadata = replace(windows.metadata, label=label)
            outcomes, reused = dict(_run(windows, metadata, jobs, settings)), set()
    evaluations = {}
    for entry in entries:
        of_entry = {job: outcomes[job] for job in jobs if job.entry is entry}
        evaluations[entry.name] = _evaluation(metadata, entry, of_entry, reused)
    return evaluations


def fit_fold(windows: Windows, entry: Entry, fold: Fold, settings: RunSettings) -> tuple[Fitted, Trainer]:
    """The model that `evaluate` fits for this fold, and its trainer, which holds the features."""
    refusal = _size_refusal(entry, [fold])
    if refusal:
        raise InputError(f"{entry.name} {refusal}")
    with lease(windows.folder), ProgressBars() as bars:
        paths = _features_of_variants(windows, entry, settings, bars)
        seed = fold_seed(settings.seed, entry.name, fold)
        metric = settings.metric_for(windows)
        with entry.running(), one_thread_each(), using_cores(worker_count(settings.jobs)):
            return fit_entry(entry, paths, windows.metadata, fold, seed, settings.device, metric)


def _size_refusal(entry: Entry, folds: Sequence[Fold]) -> str | None:
    """Why the model cannot be fitted on so many windows, if it cannot."""
    most = entry.build().most_training_windows
    largest = max(len(fold.development) for fold in folds)
    if most is None or largest <= most:
        return None
    return (
        f"trains on at most {most:,} windows, since its time and memory grow with their square, but a fold "
        f"has {largest:,}. Use another model, or fewer subjects."
    )


def _features_of_variants(
    windows: Windows, entry: Entry, settings: RunSettings, bars: ProgressBars
) -> dict[str, Path]:
    paths = {}
    for number, variant in enumerate(entry.each_variant):
        for name, path in stored_features(windows, variant, settings.jobs, bars).items():
            paths[feature_name(number, name)] = path
    return paths


def _run_unless_saved(
    windows: Windows, jobs: Sequence[Job], settings: RunSettings
) -> tuple[Outcomes, set[Job]]:
    """Each job's outcome, and the jobs whose saved outcome was reused."""
    limit = limit_bytes()
    started = time.time()
    places = {job: saved.cache_entry(job, windows.description.sha256) for job in jobs}
    outcomes: Outcomes = {}
    for job, place in places.items():
        if job.entry.reusable or settings.resume:
            found = saved.load(place)
            if found is not None:
                outcomes[job] = found
        else:
            discard(place.folder)  # or resuming this run would mix its folds with an earlier run's
    reused = set(outcomes)

    waiting = [job for job in jobs if job not in reused]
    if waiting:
        for job, outcome in _run(windows, windows.metadata, waiting, settings):
            if isinstance(outcome, FoldOutcome):
                saved.save(places[job], outcome)
            outcomes[job] = outcome
        evict(limit, unused_since=started)
    return outcomes, reused


def _run(
    windows: Windows, metadata: Metadata, jobs: Sequence[Job], settings: RunSettings
) -> Iterator[FinishedJob]:
    """Compute the models' features, then yield each job with its outcome as it ends."""
    with ProgressBars() as bars:
        features = {}
        batch_readers = set()
        for entry in dict.fromkeys(job.entry for job in jobs):
            its_jobs = [job for job in jobs if job.entry is entry]
            try:
                refusal = _size_refusal(entry, [job.fold for job in its_jobs])
                if refusal:
                    yield from ((job, FoldFailure(f"it {refusal}")) for job in its_jobs)
                    continue
                paths = _features_of_variants(windows, entry, settings, bars)
                if entry.variants or len(its_jobs) > 1:
                    paths |= shared_outputs(windows, entry, paths, worker_count(settings.jobs))
                if not entry.built_in and reads_its_batch(windows, entry):
                    batch_readers.add(entry.name)
                features[entry.name] = paths
            except Exception as error:
                if is_disk_full(error):
                    raise
                failure = FoldFailure(f"computing features raised {type(error).__name__}: {error}")
                yield from ((job, failure) for job in its_jobs)

        ready = [job for job in jobs if job.entry.name in features]
        fold_counts = Counter(job.entry.name for job in ready)
        advance = {name: bars.add(name, count) for name, count in fold_counts.items()}
        for job, outcome in _dispatch(ready, metadata, features, settings):
            if isinstance(outcome, FoldOutcome) and job.entry.name in batch_readers:
                outcome = replace(outcome, streamed=True)
            yield job, outcome
            advance[job.entry.name](1)


def _dispatch(
    jobs: Sequence[Job], metadata: Metadata, features: FeaturePaths, settings: RunSettings
) -> Iterator[FinishedJob]:
    if settings.scheduler and jobs:
        from bench.engine.cluster import run_on_cluster

        return run_on_cluster(jobs, metadata, features, settings.scheduler)
    return run_locally(jobs, metadata, features, worker_count(settings.jobs))


def _evaluation(
    metadata: Metadata, entry: Entry, outcomes: Mapping[Job, FoldOutcome | FoldFailure], reused: set[Job]
) -> Evaluation:
    finished: dict[Job, FoldOutcome] = {}
    for job, outcome in outcomes.items():
        if isinstance(outcome, FoldFailure):
            return Evaluation(error=f"failed in fold {job.fold.name}: {outcome.message}")
        finished[job] = outcome
    tests = [job.fold.test for job in finished]
    curves = [outcome.budgets for outcome in finished.values()]

    def joined(by_fold: Sequence[Mapping[Any, Answers]]) -> dict[Any, Predictions]:
        """Under each key that every fold has."""
        keys = [key for key in by_fold[0] if all(key in answers for answers in by_fold)]
        return {key: _predictions(metadata, entry, tests, [each[key] for each in by_fold]) for key in keys}

    return Evaluation(
        predictions=joined([outcome.answers for outcome in finished.values()]),
        budgets=joined([curve.answers for curve in curves]),
        too_few={shots: cause for curve in curves for shots, cause in curve.too_few.items()},
        folds=[_record(metadata, job.fold, outcome, job in reused) for job, outcome in finished.items()],
        streamed=any(outcome.streamed for outcome in finished.values()),
    )


def _predictions(
    metadata: Metadata, entry: Entry, tests: Sequence[np.ndarray], by_fold: Sequence[Answers]
) -> Predictions:
    rows = np.concatenate(tests)
    answers = Answers.joined(by_fold)
    by_row = np.argsort(rows)
    predicted = answers.predicted[by_row]
    probability = answers.probability[by_row]
    gives_labels_only = not entry.built_in and np.isin(probability, (0, 1)).all()
    return Predictions.of(metadata, rows[by_row], predicted, None if gives_labels_only else probability)


def _record(metadata: Metadata, fold: Fold, outcome: FoldOutcome, cached: bool) -> FoldRecord:
    return FoldRecord(
        name=fold.name,
        train=subjects_of(metadata, fold.train),
        validation=subjects_of(metadata, fold.validation),
        test=subjects_of(metadata, fold.test),
        windows={"train": len(fold.train), "validation": len(fold.validation), "test": len(fold.test)},
        selected=outcome.selected,
        curve=outcome.curve,
        seconds=outcome.seconds,
        cached=cached,
    )
