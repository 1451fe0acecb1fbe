"""Protocols by name, and the checks that every protocol's folds must pass."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.plugins import resolve
from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, Protocol, subjects_of

PROTOCOLS = {
    "organiser": "bench.protocols.organiser:PROTOCOL",
    "loso": "bench.protocols.loso:PROTOCOL",
    "nested": "bench.protocols.nested:PROTOCOL",
    "cross-session": "bench.protocols.cross_session:PROTOCOL",
    "within-subject": "bench.protocols.within_subject:PROTOCOL",
}


def canonical_name(name: str) -> str:
    spelling = name.lower().replace("organizer", "organiser")
    return spelling if spelling in PROTOCOLS else name


def protocol_name(protocol: str | Protocol | Callable[..., Any]) -> str:
    return canonical_name(protocol) if isinstance(protocol, str) else get_protocol(protocol).split.__name__


def get_protocol(name: str | Protocol | Callable[..., Any]) -> Protocol:
    """A built-in protocol, or a user's function of (metadata, seed) that gives folds."""
    found = resolve("protocol", canonical_name(name), PROTOCOLS) if isinstance(name, str) else name
    if not (isinstance(found, Protocol) or callable(found)):
        raise InputError(f"Protocol {name} must be a function of (metadata, seed) that returns folds.")
    return found if isinstance(found, Protocol) else Protocol(found)


def make_folds(protocol: Protocol, metadata: Metadata, seed: int) -> list[Fold]:
    """The protocol's folds, each named, with sorted row indices."""
    try:
        folds = [
            _tidy(fold, number, len(metadata))
            for number, fold in enumerate(protocol.split(metadata, seed), 1)
        ]
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The protocol failed with {type(error).__name__}: {error}. It must return bench.Fold "
            "objects, or (train, test) pairs, of row indices or masks."
        ) from error
    if not folds or not all(len(fold.test) for fold in folds):
        raise InputError("The protocol must give at least one fold, and test windows in each.")
    return folds


def _tidy(fold: Fold | tuple[np.ndarray, np.ndarray], number: int, count: int) -> Fold:
    def rows(chosen: np.ndarray) -> np.ndarray:
        return np.unique(np.arange(count)[np.asarray(chosen)]) if len(chosen) else np.arange(0)

    if not isinstance(fold, Fold):
        train, test = fold
        fold = Fold(train=train, test=test)
    return replace(
        fold,
        name=str(fold.name or number),
        train=rows(fold.train),
        validation=rows(fold.validation),
        test=rows(fold.test),
        selection=tuple((rows(train), rows(held)) for train, held in fold.selection),
    )


def check_folds(folds: list[Fold], metadata: Metadata) -> None:
    """Refuse folds on which no honest score can be had."""
    if len(metadata.classes) < 2:
        raise InputError(f"The data has only the class {metadata.classes[0]!r}. Decoding needs two or more.")
    if np.bincount(np.concatenate([fold.test for fold in folds])).max() > 1:
        raise InputError("The protocol tests some windows in several folds. Each may be tested only once.")
    for fold in folds:
        selecting = [rows for pair in fold.selection for rows in pair]
        if np.isin(np.concatenate([fold.train, fold.validation, *selecting]), fold.test).any():
            raise InputError(f"Fold {fold.name} has windows in both training and test. Mend the protocol.")
        for train in (fold.train, *selecting[::2]):
            missing = np.setdiff1d(np.arange(len(metadata.classes)), metadata.label[train])
            if len(missing):
                raise InputError(
                    f"Class {metadata.classes[missing[0]]!r} is missing from the training windows of fold "
                    f"{fold.name}. Record it in more subjects or blocks, or leave the class out."
                )


def shares_training_data(folds: list[Fold], metadata: Metadata) -> bool:
    """Whether one fold's test subjects train another's model, which makes subjects' scores dependent."""
    tested = set(subjects_of(metadata, np.concatenate([fold.test for fold in folds])))
    return any(
        tested.intersection(subjects_of(metadata, fold.train)).difference(subjects_of(metadata, fold.test))
        for fold in folds
    )
