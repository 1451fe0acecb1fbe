"""What a network costs to train and to ask, beside another (the EPECT paper's Table 2)."""

import time
from collections.abc import Sequence

import numpy as np

from bench.core.cache import CacheEntry
from bench.core.threads import one_thread_each
from bench.data.windows import Windows
from bench.engine.evaluate import RunSettings, fit_fold
from bench.models.entry import Entry
from bench.protocols.folds import Fold
from bench.results.study import COST_BATCH, COST_REPEATS, Measured
from bench.stats.intervals import Estimate

_ASKED = 4  # batches in each repeat


def timings(windows: Windows, entries: Sequence[Entry], fold: Fold, settings: RunSettings) -> np.ndarray:
    """(entries, repeats, 2) seconds for a fit, and for predicting a batch. Saved, so that a study resumes."""
    identities = [entry.identity for entry in entries]
    saved = CacheEntry(
        "folds", "timings", windows.description.sha256, identities, fold.train, settings.device
    )
    return saved.array(lambda: _timed(windows, entries, fold, settings))


def _timed(windows: Windows, entries: Sequence[Entry], fold: Fold, settings: RunSettings) -> np.ndarray:
    """The entries take turns, so that a change in the machine's load falls on all alike."""
    clock = time.process_time if settings.device == "cpu" else time.perf_counter
    fold = Fold(train=fold.train, test=fold.test)  # nothing to select or validate on
    warmed = [fit_fold(windows, entry, fold, settings) for entry in entries]
    seconds = np.zeros((len(entries), COST_REPEATS, 2))
    with one_thread_each():
        for repeat in range(COST_REPEATS):
            for number, (fitted, bench) in enumerate(warmed):
                batch = bench.unlabelled(np.resize(fold.test, COST_BATCH)).take(slice(None))
                fitted.predictor.reset()
                fitted.predictor.predict_proba(batch)
                start = clock()
                bench.fit(fold, repeat)
                middle = clock()
                for _ in range(_ASKED):
                    fitted.predictor.predict_proba(batch)
                seconds[number, repeat] = middle - start, (clock() - middle) / _ASKED
    return seconds.clip(1e-6)


def cost_rows(rows: Sequence[Measured], seconds: np.ndarray, reference: int) -> None:
    """Each row's value is its training time over the reference's, with a t interval over the repeats."""
    for row, own in zip(rows, seconds, strict=True):
        row.epoch_seconds, row.batch_seconds = np.median(own, axis=0).tolist()
        ratio = np.log(own[:, 0] / seconds[reference, :, 0])
        estimate = Estimate(ratio.mean(), ratio.std(ddof=1) / np.sqrt(len(ratio)), len(ratio))
        row.value = float(np.exp(estimate.value))
        if row is not rows[reference]:
            low, high = np.exp(estimate.interval(-np.inf, np.inf)).tolist()
            row.ci95 = low, high
