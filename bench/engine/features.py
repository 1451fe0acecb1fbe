"""The feature cache: each feature is computed once, for every fold, candidate and decoder that needs it."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench.core.cache import CacheEntry
from bench.core.threads import one_thread_each
from bench.data.windows import Windows
from bench.models.base import Feature

_BLOCK_VALUES = 200_000  # of signal at a time, so that a block's intermediates stay in the processor's cache
_BLOCKS_AHEAD = 64
_FILE = "feature.npy"

Advance = Callable[[int], None]  # is told how many windows were done


def stored_feature(
    windows: Windows, feature: Feature, plugin_code: str, jobs: int, start_bar: Callable[[int], Advance]
) -> Path:
    """The .npy file of the feature for all windows, computed now unless it is in the cache.

    `plugin_code` identifies the source of a function from outside bench.
    """
    function = feature.function
    built_in = function.__module__.startswith("bench.models.")
    code = [function.__module__, function.__qualname__, "" if built_in else plugin_code]
    entry = CacheEntry("features", windows.description.sha256, feature.modality, feature.options, code)
    folder = entry.files(lambda draft: _write(windows, feature, draft / _FILE, jobs, start_bar(len(windows))))
    return folder / _FILE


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
    step = max(1, _BLOCK_VALUES // math.prod(windows.signal(feature.modality).shape[1:]))
    with one_thread_each(), ThreadPoolExecutor(jobs) as pool:
        for first in range(0, len(windows), step * _BLOCKS_AHEAD):
            # Mapped afresh, so that pages already read are let go.
            signal = windows.signal(feature.modality)[first : first + step * _BLOCKS_AHEAD]
            yield from pool.map(
                feature, (signal[start : start + step] for start in range(0, len(signal), step))
            )


def open_feature(stored: Path | np.ndarray) -> np.ndarray:
    return np.asarray(np.load(stored, mmap_mode="r")) if isinstance(stored, Path) else stored
