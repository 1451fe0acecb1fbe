"""The feature cache: each feature is computed once, for every fold, candidate and decoder that needs it."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench.core.files import atomic, cache_folder
from bench.core.hashing import code_digest, digest
from bench.core.threads import one_thread_each
from bench.data.windows import Windows
from bench.models.base import Feature

_BLOCK_VALUES = 200_000  # of signal at a time, so that a block's intermediates stay in the processor's cache
_BLOCKS_AHEAD = 64


def feature_path(windows: Windows, feature: Feature, plugin_code: str = "") -> Path:
    """Where the feature is kept. `plugin_code` identifies the source of a function from outside bench."""
    function = feature.function
    own = function.__module__.startswith("bench.models.")
    code = [
        function.__module__,
        function.__qualname__,
        code_digest("bench.models"),
        "" if own else plugin_code,
    ]
    return (
        cache_folder("features")
        / f"{digest(windows.description.sha256, feature.modality, feature.options, code)}.npy"
    )


def store_feature(
    windows: Windows,
    feature: Feature,
    path: Path,
    jobs: int,
    advance: Callable[[int], None] = lambda count: None,
) -> None:
    """Compute the feature into `path`, unless it is there. `advance` is told how many windows were done."""
    if path.exists():
        os.utime(path)
        return
    # Written in sequence, not through a map: on a full disk that is an error, and this a crash.
    with atomic(path) as draft, draft.open("wb") as file:
        for block in _computed_blocks(windows, feature, jobs):
            if file.tell() == 0:
                dtype = block.dtype
                header = {
                    "descr": dtype.str,
                    "fortran_order": False,
                    "shape": (len(windows), *block.shape[1:]),
                }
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
