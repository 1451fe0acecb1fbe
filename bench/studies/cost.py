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

_BATCHES = 4  # timed in each repeat
_SHORTEST = 1e-6  # seconds; a clock may show no time at all, which has no logarithm


def timings(windows: Windows, entries: Sequence[Entry], fold: Fold, settings: RunSettings) -> np.ndarray:
    """(entries, repeats, 2) seconds for a fit, and for predicting a batch. Saved, so that a study resumes."""
    # A user's model may have changed in ways that its identity does not show.
    identities = [
        entry.identity if entry.reusable or settings.resume else entry.command_id for entry in entries
    ]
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
            for number, (fitted, trainer) in enumerate(warmed):
                batch = trainer.unlabelled(np.resize(fold.test, COST_BATCH)).take(slice(None))
                fitted.predictor.reset()
                fitted.predictor.predict_proba(batch)
                start = clock()
                trainer.fit(fold, repeat)
                middle = clock()
                for _ in range(_BATCHES):
                    fitted.predictor.predict_proba(batch)
                seconds[number, repeat] = middle - start, (clock() - middle) / _BATCHES
    return seconds.clip(min=_SHORTEST)


def fill_costs(rows: Sequence[Measured], seconds: np.ndarray, reference: int) -> None:
    """Each row's value is its training time over the reference's, with a t interval over the repeats."""
    fitting, predicting = seconds[:, :, 0], seconds[:, :, 1]  # (rows, repeats)
    for index, row in enumerate(rows):
        row.epoch_seconds = float(np.median(fitting[index]))
        row.batch_seconds = float(np.median(predicting[index]))
        log_ratios = np.log(fitting[index] / fitting[reference])
        error = log_ratios.std(ddof=1) / np.sqrt(COST_REPEATS)
        log_ratio = Estimate(log_ratios.mean(), error, COST_REPEATS)
        row.value = float(np.exp(log_ratio.value))
        if index != reference:
            low, high = log_ratio.interval(-np.inf, np.inf)
            row.ci95 = float(np.exp(low)), float(np.exp(high))
