"""The leading steps of a user's pipeline that learn nothing, computed once for all folds and settings.

What is shared comes from steps that were fitted on no data, and that meet each session as a stream. So no
label and no other session can reach it. If the steps hold code of the user's, every window must also get
that same value when all are fitted and transformed as one shuffled batch. Otherwise nothing is shared.
"""

import copy
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.cache import CacheEntry
from bench.core.processes import in_processes
from bench.data.windows import Windows
from bench.engine.features import open_feature, probed_rows
from bench.engine.grid import feature_name
from bench.models.adapters.batching import same_values, stages_of
from bench.models.adapters.estimator import EstimatorDecoder, output_name
from bench.models.adapters.inspection import fingerprint, is_library_code
from bench.models.adapters.stateless import fit_blindly, fitted_as_usual, leading_steps, stateless_steps
from bench.models.entry import Entry

_LARGEST_OUTPUT_BYTES = 4e9  # it is held in memory before it is stored
_BATCH = 512
_TASKS_PER_WORKER = 4  # so that workers end at about the same time
_FILE = "feature.npy"


def shared_outputs(
    windows: Windows, entry: Entry, features: Mapping[str, Path], workers: int
) -> dict[str, Path]:
    """Further features for the entry: of each variant that has such steps, their output for all windows."""
    outputs = {}
    refused = set()
    for number, variant in enumerate(entry.each_variant):
        decoder = variant.build()
        if not isinstance(decoder, EstimatorDecoder):
            continue
        signal = features[feature_name(number, "signal")]
        sample = open_feature(signal)[probed_rows(windows)].astype(float)
        with variant.running():
            steps = stateless_steps(decoder, sample, _LARGEST_OUTPUT_BYTES / len(windows))
        if not steps:
            continue
        # The steps may read any file or variable, so their output is reused only within this command.
        cached = CacheEntry("features", signal, entry.command_id, entry.name, fingerprint(steps))
        if cached.folder in refused:
            continue
        if not cached.is_stored():
            output = _confirmed_output(windows, variant, steps, signal, workers)
            if output is None:
                refused.add(cached.folder)
                continue
            with cached.writing() as draft:
                np.save(draft / _FILE, output)
        outputs[feature_name(number, output_name(len(steps)))] = cached.folder / _FILE
    return outputs


def _confirmed_output(
    windows: Windows, entry: Entry, steps: Sequence[Any], signal: Path, workers: int
) -> np.ndarray | None:
    sessions = windows.metadata.streams(np.arange(len(windows)))
    task_count = min(len(sessions), _TASKS_PER_WORKER * workers)
    groups = [sessions[first::task_count] for first in range(task_count)]
    calls = [partial(_streamed, entry, len(steps), signal, group) for group in groups]
    holds_users_code = not is_library_code(steps)
    if holds_users_code:
        calls.insert(0, partial(_in_one_batch, entry, len(steps), signal))  # first, as it takes longest
    try:
        finished = dict(in_processes(calls, workers))
    except BrokenExecutor:  # the folds will tell whether the model is to blame
        return None
    outputs = (finished.pop(index) for index in range(len(calls)))  # no other name may keep them in memory
    parts = [part for part in outputs if part is not None]
    if len(parts) < len(calls):
        return None
    together = parts.pop(0) if holds_users_code else None
    if len({(part.shape[1:], part.dtype) for part in parts}) > 1:
        return None

    output = np.empty((len(windows), *parts[0].shape[1:]), parts[0].dtype)
    for group in groups:
        rows = np.concatenate(group)
        part = parts.pop(0)
        if together is not None and not same_values(part, together[rows]):
            return None
        output[rows] = part
    return output


def _new_steps(entry: Entry, count: int) -> list[Any]:
    decoder = entry.build()
    assert isinstance(decoder, EstimatorDecoder)
    return leading_steps(decoder)[:count]


def _streamed(entry: Entry, count: int, signal: Path, sessions: Sequence[np.ndarray]) -> np.ndarray | None:
    """The steps' output for one session after another, each from a fresh copy. None if they fail."""
    x = open_feature(signal)
    try:
        with entry.running():
            steps = _new_steps(entry, count)
            if not all(map(fit_blindly, steps)):
                return None
            stages = stages_of(steps)
            parts = []
            for rows in sessions:
                live = copy.deepcopy(stages)
                for first in range(0, len(rows), _BATCH):
                    parts.append(live.transform(x[rows[first : first + _BATCH]].astype(float)))
            return np.concatenate(parts)
    except (Exception, SystemExit):
        return None


def _in_one_batch(entry: Entry, count: int, signal: Path) -> np.ndarray | None:
    """The steps' output, by row, when they are fitted to all windows in a random order. None if they fail."""
    x = open_feature(signal)
    order = np.random.default_rng(0).permutation(len(x))
    try:
        with entry.running():
            output = fitted_as_usual(_new_steps(entry, count), x[order].astype(float))
            return np.asarray(output)[np.argsort(order)]
    except (Exception, SystemExit):
        return None
