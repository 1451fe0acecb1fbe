"""The same models under several seeds, refitting only those whose answers a seed can change."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bench.data.windows import Windows
from bench.engine.evaluate import Evaluation, RunSettings, evaluate
from bench.models.entry import Entry
from bench.protocols.folds import Fold
from bench.stats.predictions import Predictions


class SeededEvaluator:
    """Call `evaluate` once for each seed.

    No model has to declare that it is random. Under the second seed its first fold is fitted again, and if
    that gives the very same probabilities, its first answers stand for every seed that has the same folds.
    """

    def __init__(self, windows: Windows, entries: Sequence[Entry], settings: RunSettings) -> None:
        self.windows = windows
        self.entries = entries
        self.settings = settings
        self._first_folds: Sequence[Fold] = ()
        self._first: dict[str, Evaluation] = {}
        self._is_random: dict[str, bool] = {}

    def evaluate(self, folds: Sequence[Fold], seed: int) -> dict[str, Evaluation]:
        settings = replace(self.settings, seed=seed)
        if not self._first:
            self._first_folds = folds
            self._first = evaluate(self.windows, self.entries, folds, settings)
            return self._first

        same_folds = len(folds) == len(self._first_folds) and all(map(_fit_alike, folds, self._first_folds))
        kept = {}
        for entry in self.entries:
            first = self._first[entry.name]
            if first.error or (same_folds and not self._seed_matters(entry, folds[0], settings)):
                kept[entry.name] = _without_cost(first)
        refitted = [entry for entry in self.entries if entry.name not in kept]
        evaluations = kept | evaluate(self.windows, refitted, folds, settings)
        return {entry.name: evaluations[entry.name] for entry in self.entries}

    def _seed_matters(self, entry: Entry, fold: Fold, settings: RunSettings) -> bool:
        if entry.name not in self._is_random:
            self._is_random[entry.name] = self._answers_otherwise(entry, fold, settings)
        return self._is_random[entry.name]

    def _answers_otherwise(self, entry: Entry, fold: Fold, settings: RunSettings) -> bool:
        first = self._first[entry.name].predictions[settings.order]
        # The seed draws the validation windows that stop a network. Bare labels can agree by luck.
        if entry.build().stops_early or first.probability is None:
            return True
        again = evaluate(self.windows, [entry], [fold], settings)[entry.name]
        if again.error:
            return True
        return not _same_probabilities(again.predictions[settings.order], first)


def _fit_alike(first: Fold, second: Fold) -> bool:
    """Whether a model that holds no validation windows back is given the same rows by both."""

    def rows(fold: Fold) -> list[np.ndarray]:
        selecting = [part for pair in fold.selection for part in pair]
        return [fold.development, fold.test, *selecting, *fold.calibration.values()]

    return len(rows(first)) == len(rows(second)) and all(map(np.array_equal, rows(first), rows(second)))


def _same_probabilities(part: Predictions, whole: Predictions) -> bool:
    if part.probability is None or whole.probability is None:
        return False
    places = np.searchsorted(whole.row, part.row)
    same_answers = np.array_equal(part.predicted, whole.predicted[places])
    return same_answers and np.array_equal(part.probability, whole.probability[places])


def _without_cost(evaluation: Evaluation) -> Evaluation:
    folds = [fold.model_copy(update={"seconds": 0.0, "cached": False}) for fold in evaluation.folds]
    return replace(evaluation, folds=folds)
