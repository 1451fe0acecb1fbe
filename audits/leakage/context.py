"""What the leakage checks work on, with the costly parts computed once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.audits.leakage.copies import Copies, find_copies
from bench.data.metadata import Metadata
from bench.data.windows import Windows
from bench.engine.evaluate import Settings, evaluate
from bench.errors import InputError
from bench.hashing import digest
from bench.models.entry import Entry
from bench.protocols.folds import Fold, Protocol
from bench.protocols.registry import check_folds
from bench.stats.cells import Cell, count_cells


@dataclass(frozen=True, eq=False)
class Context:
    windows: Windows
    protocol: Protocol
    protocol_name: str
    folds: list[Fold]  # as the protocol made them, before any purge
    decoder: Entry
    settings: Settings
    permutations: int

    @property
    def metadata(self) -> Metadata:
        return self.windows.metadata

    @cached_property
    def copies(self) -> Copies:
        return find_copies(self.windows)

    def cells(self, folds: Sequence[Fold], label: np.ndarray | None = None) -> list[Cell]:
        """The decoder's results on `folds`, with the data's labels or these. Raises InputError."""
        windows = self.windows
        if label is not None:
            # Saved folds go by their names, and features by the data's hash, which stays: they are reused.
            windows = replace(windows, metadata=replace(self.metadata, label=label))
            folds = [replace(fold, name=f"{fold.name} with labels {digest(label)[:16]}") for fold in folds]
        check_folds(list(folds), windows.metadata)
        evaluation = evaluate(windows, [self.decoder], folds, self.settings)[self.decoder.name]
        if evaluation.error:
            raise InputError(f"{self.decoder.name} {evaluation.error}")
        return count_cells(evaluation.predictions[self.settings.order])
