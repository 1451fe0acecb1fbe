"""scikit-learn's cross-validation splitters as protocols. Their groups are the subjects."""

import copy
import inspect
import warnings
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, Protocol, fold_with_validation


def is_splitter(found: Any) -> bool:
    return hasattr(found, "split") and hasattr(found, "get_n_splits")


def splitter_protocol(splitter: Any) -> Protocol:
    """`splitter` is an object such as `GroupKFold(5)`, or a class to make with its defaults."""
    if inspect.isclass(splitter):
        try:
            splitter = splitter()
        except TypeError as error:
            raise InputError(
                f"{splitter.__name__} needs arguments ({error}). Make it in a file, and give file.py:name."
            ) from None

    def split(metadata: Metadata, seed: int) -> list[Fold]:
        return [
            fold_with_validation(metadata, str(number), np.sort(train), np.sort(test), seed)
            for number, (train, test) in enumerate(_splits(splitter, metadata, seed), start=1)
        ]

    # A result names its protocol by this, and runs are paired only under one protocol.
    split.__name__ = _described(splitter)
    return Protocol(split)


def _splits(splitter: Any, metadata: Metadata, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = seed
    no_features = np.zeros((len(metadata), 1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # a splitter that has no use for groups says so
        return list(splitter.split(no_features, metadata.label, metadata.subject))


def _described(splitter: Any) -> str:
    if type(splitter).__repr__ is object.__repr__:
        return type(splitter).__name__
    return " ".join(repr(splitter).split())
