"""Windows that repeat others' signal: exactly, rescaled, shifted in time or with slight noise."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.core.cache import CacheEntry
from bench.core.threads import one_thread_each, worker_count
from bench.data.windows import Windows
from bench.engine.screen.copy_search import copies_in


@dataclass(frozen=True, eq=False)
class Copies:
    """Pairs of windows that hold the same signal, though their onsets do not say so."""

    windows: int  # in the data
    first: np.ndarray  # rows
    second: np.ndarray
    shift: np.ndarray  # seconds by which the signal comes later in the second window
    correlation: np.ndarray

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def group(self) -> np.ndarray:
        """(N,) the lowest row among each window's unshifted copies, which may be found as a chain."""
        unshifted = self.shift == 0
        first, second = self.first[unshifted], self.second[unshifted]
        group = np.arange(self.windows)
        while (group[first] != group[second]).any():
            higher = np.maximum(group[first], group[second])
            lower = np.minimum(group[first], group[second])
            np.minimum.at(group, higher, lower)
            # Follow each window's links down to the lowest row that they reach.
            while (group != group[group]).any():
                group = group[group]
        return group

    def of(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Mask over `rows`: True where the window is a copy of one of `others`."""
        given = np.zeros(self.windows, bool)
        given[self.group[others]] = True
        # A shifted copy shares only a part, so a copy of it need not be a copy of the original: one step.
        first, second = self.group[self.first], self.group[self.second]
        reached = given.copy()
        reached[first[given[second]]] = True
        reached[second[given[first]]] = True
        return reached[self.group[rows]]


def find_copies(windows: Windows, jobs: int | None = None) -> Copies:
    """The copies in any modality. Labels play no part, and the result is cached by the data's hash."""

    def search() -> np.ndarray:
        with one_thread_each(), ThreadPoolExecutor(worker_count(jobs)) as pool:
            found = np.concatenate([copies_in(windows, modality, pool) for modality in windows.geometry])
        _, first_of_each_pair = np.unique(found[:, :2], axis=0, return_index=True)
        return found[first_of_each_pair]

    pairs = CacheEntry("leakage", "copies", windows.description.sha256).array(search)
    first, second, shift, correlation = pairs.T
    return Copies(len(windows), first.astype(np.int64), second.astype(np.int64), shift, correlation)
