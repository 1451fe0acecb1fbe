"""What the leakage checks work on, with the costly parts computed once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.core.errors import InputError
from bench.core.leases import lease
from bench.core.progress import Bars
from bench.core.threads import worker_count
from bench.data.metadata import Metadata
from bench.data.windows import Windows
from bench.engine.evaluate import RunSettings, evaluate, stored_features
from bench.engine.job import Failure, Job
from bench.engine.screen.copies import Copies, find_copies
from bench.engine.workers import run_locally
from bench.models.entry import Entry
from bench.protocols.folds import Fold, Protocol
from bench.protocols.registry import check_folds, make_folds
from bench.stats.cells import Cell, count_cells
from bench.stats.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Context:
    windows: Windows
    protocol: Protocol
    protocol_name: str
    folds: list[Fold]  # as the protocol made them, before any purge
    decoder: Entry
    settings: RunSettings
    permutations: int

    @property
    def metadata(self) -> Metadata:
        return self.windows.metadata

    @cached_property
    def copies(self) -> Copies:
        return find_copies(self.windows)

    def cells(self, folds: Sequence[Fold]) -> list[Cell]:
        """The decoder's results on `folds`. Raises InputError if it cannot run."""
        check_folds(list(folds), self.metadata)
        evaluation = evaluate(self.windows, [self.decoder], folds, self.settings)[self.decoder.name]
        if evaluation.error:
            raise InputError(f"{self.decoder.name} {evaluation.error}")
        return count_cells(evaluation.predictions[self.settings.order])

    def cells_with(self, label: np.ndarray) -> list[Cell]:
        """The decoder's results under the protocol, had the windows these labels. The folds are not saved."""
        metadata, settings = replace(self.metadata, label=label), self.settings
        folds = make_folds(self.protocol, metadata, settings.seed)
        check_folds(folds, metadata)
        jobs = [Job(self.decoder, fold, settings.seed, settings.order, settings.device) for fold in folds]
        predicted = np.full(len(metadata), -1)
        with lease(self.windows.folder), Bars() as bars:
            features = {self.decoder.name: stored_features(self.windows, self.decoder, settings.jobs, bars)}
            for job, outcome in list(run_locally(jobs, metadata, features, worker_count(settings.jobs))):
                if isinstance(outcome, Failure):
                    raise InputError(f"{self.decoder.name} failed in fold {job.fold.name}: {outcome.message}")
                predicted[job.fold.test] = outcome.probability[settings.order].argmax(axis=1)
        tested = np.flatnonzero(predicted >= 0)
        return count_cells(Predictions.of(metadata, tested, predicted[tested]))
