"""What the leakage checks work on, with the costly parts computed once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.core.errors import InputError
from bench.data.metadata import Metadata
from bench.data.windows import Windows
from bench.engine.evaluate import RunSettings, evaluate
from bench.engine.screen.copies import Copies, find_copies
from bench.models.entry import Entry
from bench.protocols.folds import Fold, Protocol
from bench.protocols.registry import check_folds, make_folds
from bench.stats.cells import Cell, count_cells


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
        return find_copies(self.windows, self.settings.jobs)

    def cells(self, folds: Sequence[Fold], label: np.ndarray | None = None) -> list[Cell]:
        """The decoder's results on `folds`, under `label` if given. Raises InputError if it cannot run."""
        metadata = self.metadata if label is None else replace(self.metadata, label=label)
        check_folds(list(folds), metadata)
        evaluation = evaluate(self.windows, [self.decoder], folds, self.settings, label)[self.decoder.name]
        if evaluation.error:
            raise InputError(f"{self.decoder.name} {evaluation.error}")
        return count_cells(evaluation.predictions[self.settings.order])

    def cells_with(self, label: np.ndarray) -> list[Cell]:
        """The decoder's results under the protocol, had the windows these labels."""
        folds = make_folds(self.protocol, replace(self.metadata, label=label), self.settings.seed)
        return self.cells(folds, label)
