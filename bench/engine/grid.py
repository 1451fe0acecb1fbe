"""`--grid`: a search over any model's parameters, within each fold's training subjects.

Each setting is an entry of its own, so a grid reaches whatever `--set` reaches, features included.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.data.metadata import Metadata
from bench.engine.features import open_feature
from bench.engine.fitting import Candidate, Fitted, Trainer, best_of
from bench.models.entry import Entry, GridValues
from bench.models.registry import typed_value
from bench.protocols.folds import Fold, Split
from bench.protocols.selection import inner_splits
from bench.stats.measurement import Metric

MOST_SETTINGS = 1000  # each is fitted three times in every fold


def each_setting(name: str, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """`settings` with each combination of the values of those that are `GridValues`."""
    grid = {key: values for key, values in settings.items() if isinstance(values, GridValues)}
    count = math.prod(map(len, grid.values()))
    if count > MOST_SETTINGS:
        raise InputError(f"The grid of {name} has {count:,} settings. Keep it to {MOST_SETTINGS:,}.")
    combinations = itertools.product(*grid.values())
    return [{**settings, **dict(zip(grid, values, strict=True))} for values in combinations]


def entry_with_grid(name: str, settings: Mapping[str, Any], make: Callable[[dict[str, Any]], Entry]) -> Entry:
    """The entry for `settings`, with a variant for each setting of its grid, if it has one."""
    searched = [key for key, values in settings.items() if isinstance(values, GridValues)]
    if not searched:
        return make(dict(settings))
    variants = []
    for setting in each_setting(name, settings):
        recorded = {key: to_jsonable_python(typed_value(setting[key]), fallback=repr) for key in searched}
        variants.append(replace(make(setting), grid_setting=recorded))
    return replace(
        variants[0],
        variants=tuple(variants),
        identity=digest([[variant.identity, variant.grid_setting] for variant in variants]),
        reusable=all(variant.reusable for variant in variants),
        brings_weights=any(variant.brings_weights for variant in variants),
    )


def feature_name(variant: int, name: str) -> str:
    """The name under which one variant's feature travels with those of the others."""
    return f"{variant}/{name}"


def fit_entry(
    entry: Entry,
    features: Mapping[str, Path | np.ndarray],
    metadata: Metadata,
    fold: Fold,
    seed: int,
    device: str,
    metric: Metric,
) -> tuple[Fitted, Trainer]:
    """The model fitted on the fold, and its trainer. Of a grid, it is the best setting; the first if tied."""

    def trainer_of(number: int) -> Trainer:
        variant = entry.each_variant[number]
        prefix = feature_name(number, "")
        arrays = {
            name.removeprefix(prefix): open_feature(stored)
            for name, stored in features.items()
            if name.startswith(prefix)
        }
        return Trainer(variant.build(), variant.layout, arrays, metadata, device, metric)

    if not entry.variants:
        trainer = trainer_of(0)
        return trainer.fit(fold, seed), trainer

    splits = fold.selection or _inner_splits(metadata, fold)
    trainers = [trainer_of(number) for number in range(len(entry.variants))]
    # A decoder's own grid is searched too, where the protocol would search it without --grid.
    candidates: list[list[Candidate]] = [
        trainer.decoder.candidates() if fold.selection else [{}] for trainer in trainers
    ]
    scores = _mean_scores(entry, trainers, candidates, splits, seed)
    tried = [(number, candidate) for number, its_own in enumerate(candidates) for candidate in its_own]
    number, candidate = tried[best_of(scores)]
    fitted = trainers[number].fit_with(candidate, fold, seed)
    return replace(fitted, selected=entry.variants[number].grid_setting | candidate), trainers[number]


def _mean_scores(
    entry: Entry,
    trainers: Sequence[Trainer],
    candidates: Sequence[Sequence[Candidate]],
    splits: Sequence[Split],
    seed: int,
) -> list[float]:
    """The score of each variant's candidates in turn. `trainers` and `candidates` are by variant."""
    first = trainers[0]
    searched = entry.variants[0].grid_setting.keys()
    if entry.built_in and searched <= first.decoder.grid.keys():
        # The decoder fits the settings of such parameters together, and so shares most of the work.
        settings = []
        for trainer, its_own in zip(trainers, candidates, strict=True):
            values = {key: getattr(trainer.decoder, key) for key in searched}
            settings += [values | candidate for candidate in its_own]
        return first.mean_scores(settings, splits, seed)
    searches = [
        partial(trainer.mean_scores, its_own, splits, seed)
        for trainer, its_own in zip(trainers, candidates, strict=True)
    ]
    return list(itertools.chain.from_iterable(first.side_by_side(searches)))


def _inner_splits(metadata: Metadata, fold: Fold) -> Sequence[Split]:
    """For a protocol that selects nothing itself."""
    splits = [
        (train, held_out)
        for train, held_out in inner_splits(metadata, fold.development)
        if len(np.unique(metadata.label[train])) == len(metadata.classes)
    ]
    if not splits:
        raise InputError("its grid cannot be searched, as every inner split would train without some class")
    return splits
