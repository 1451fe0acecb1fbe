"""The feature cache: each feature is computed once, for every fold, candidate and decoder that needs it."""

import math
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from bench.core.cache import CacheEntry
from bench.core.errors import InputError
from bench.core.progress import Advance, ProgressBars
from bench.core.threads import one_thread_each, worker_count
from bench.data.windows import Windows
from bench.models.base import Feature
from bench.models.entry import Entry

_BLOCK_VALUES = 200_000  # of signal at a time, so that a block's intermediates stay in the processor's cache
_BLOCKS_AHEAD = 64  # the most that are in memory before they are written
_PROBED_WINDOWS = 16
_SAME_VALUE = 1e-4  # relative; batches and single windows round differently in float32
_FILE = "feature.npy"


def stored_features(windows: Windows, entry: Entry, jobs: int | None, bars: ProgressBars) -> dict[str, Path]:
    """The .npy file of each of the model's features for all windows, computed unless it is in the cache."""
    paths = {}
    with entry.running():
        for name, feature in entry.build().features(entry.layout).items():
            cached = _cache_entry(windows, entry, name, feature)
            if not cached.is_stored():
                advance = bars.add(f"{entry.name}: {name}", len(windows))
                with cached.writing() as draft, one_thread_each():
                    _write(windows, feature, draft / _FILE, worker_count(jobs), advance)
                    if not is_built_in(feature):
                        _require_repeatable(windows, feature, name, open_feature(draft / _FILE))
            paths[name] = cached.folder / _FILE
    return paths


def open_feature(stored: Path | np.ndarray) -> np.ndarray:
    if isinstance(stored, Path):
        return np.asarray(np.load(stored, mmap_mode="r"))
    return stored


def compute_feature(feature: Feature, signal: np.ndarray) -> np.ndarray:
    """The feature of (B, C, T) windows.

    A user's function is given one window at a time, as it would be live. Given a batch, it could let test
    windows shape the features of training windows, and of each other.
    """
    if is_built_in(feature):
        return feature(signal)
    rows = [np.asarray(feature(signal[index : index + 1].copy())) for index in range(len(signal))]
    for row in rows:
        if row.shape[:1] != (1,):
            raise InputError(
                f"a feature must give one row for each window, but one gave the shape {row.shape}"
            )
    return np.concatenate(rows)


def reads_its_batch(windows: Windows, entry: Entry) -> bool:
    """Whether a feature of the user's gives other values for a batch than for one window at a time."""
    with entry.running():
        for feature in entry.build().features(entry.layout).values():
            if is_built_in(feature):
                continue
            signal = windows.signal(feature.modality)[probed_rows(windows)]
            alone = compute_feature(feature, signal)
            try:
                together = np.asarray(feature(signal))
            except Exception:  # it takes single windows only
                return True
            if not _same(alone, together):
                return True
    return False


def is_built_in(feature: Feature) -> bool:
    """The conformance suite proves that these treat each window of a batch on its own."""
    module = getattr(feature.function, "__module__", None) or ""
    if type(feature) is not Feature or not module.startswith("bench."):
        return False
    # A user's wrapper may carry the name of the function that it wraps.
    name = getattr(feature.function, "__qualname__", "")
    return getattr(sys.modules[module], name, None) is feature.function


def _cache_entry(windows: Windows, entry: Entry, name: str, feature: Feature) -> CacheEntry:
    if is_built_in(feature):
        recipe = [feature.function.__module__, feature.function.__qualname__, feature.options]
    else:
        # A user's function may read anything, so it is reused only within its command.
        recipe = [entry.command_id, entry.identity, name]
    return CacheEntry("features", windows.description.sha256, feature.modality, recipe)


def _write(windows: Windows, feature: Feature, path: Path, jobs: int, advance: Advance) -> None:
    # Written in sequence, not through a map: on a full disk that is an error, and this a crash.
    with path.open("wb") as file:
        for block in _computed_blocks(windows, feature, jobs):
            if file.tell() == 0:
                dtype = block.dtype
                shape = (len(windows), *block.shape[1:])
                header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(np.ascontiguousarray(block, dtype).data)
            advance(len(block))


def _computed_blocks(windows: Windows, feature: Feature, jobs: int) -> Iterator[np.ndarray]:
    window_values = math.prod(windows.signal(feature.modality).shape[1:])
    block_size = max(1, _BLOCK_VALUES // window_values)
    stretch_size = block_size * _BLOCKS_AHEAD
    with ThreadPoolExecutor(jobs) as pool:
        for first in range(0, len(windows), stretch_size):
            # Mapped afresh, so that pages already read are let go.
            stretch = windows.signal(feature.modality)[first : first + stretch_size]
            blocks = [stretch[start : start + block_size] for start in range(0, len(stretch), block_size)]
            yield from pool.map(partial(compute_feature, feature), blocks)


def _require_repeatable(windows: Windows, feature: Feature, name: str, stored: np.ndarray) -> None:
    """A function that keeps state, such as a running mean, would mix test windows into training."""
    rows = probed_rows(windows)
    again = compute_feature(feature, windows.signal(feature.modality)[rows])
    if not _same(stored[rows], again.astype(stored.dtype)):
        raise InputError(
            f"the feature {name!r} gives other values when it meets a window again. It must depend on its "
            "window alone: keep state in the predictor, and randomness in `fit`"
        )


def probed_rows(windows: Windows) -> np.ndarray:
    return np.unique(np.linspace(0, len(windows) - 1, _PROBED_WINDOWS).astype(int))


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    if first.shape != second.shape:
        return False
    largest = np.abs(first[np.isfinite(first)]).max(initial=0)
    return np.allclose(first, second, rtol=_SAME_VALUE, atol=_SAME_VALUE * largest, equal_nan=True)
