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
from bench.engine.fitting import Fitted, Trainer, best_of
from bench.models.entry import Entry, GridValues
from bench.models.registry import typed_value
from bench.protocols.folds import Fold, Split
from bench.protocols.selection import inner_splits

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
        return Trainer(variant.build(), variant.layout, arrays, metadata, device)

    if not entry.variants:
        trainer = trainer_of(0)
        return trainer.fit(fold, seed), trainer

    splits = fold.selection or _inner_splits(metadata, fold)
    tried = []
    searches = []
    for number in range(len(entry.variants)):
        trainer = trainer_of(number)
        # A decoder's own grid is searched too, where the protocol would search it without --grid.
        candidates = trainer.decoder.candidates() if fold.selection else [{}]
        tried += [(number, candidate) for candidate in candidates]
        searches.append(partial(trainer.mean_scores, candidates, splits, seed))
    scores = list(itertools.chain.from_iterable(trainer.side_by_side(searches)))
    number, candidate = tried[best_of(scores)]
    trainer = trainer_of(number)
    fitted = trainer.fit_with(candidate, fold, seed)
    return replace(fitted, selected=entry.variants[number].grid_setting | candidate), trainer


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
