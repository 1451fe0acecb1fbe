"""Protocols by name, and the checks that every protocol's folds must pass."""

from dataclasses import replace
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.plugins import resolve
from bench.data.metadata import Metadata
from bench.protocols.folds import Fold, Protocol, fitted_rows, subjects_of, union
from bench.protocols.splitters import is_splitter, splitter_protocol

PROTOCOLS = {
    "organiser": "bench.protocols.organiser:PROTOCOL",
    "loso": "bench.protocols.loso:PROTOCOL",
    "nested": "bench.protocols.nested:PROTOCOL",
    "few-shot": "bench.protocols.few_shot:PROTOCOL",
    "cross-session": "bench.protocols.cross_session:PROTOCOL",
    "leave-one-session-out": "bench.protocols.leave_one_session_out:PROTOCOL",
    "within-subject": "bench.protocols.within_subject:WITHIN_SUBJECT",
    "within-session": "bench.protocols.within_subject:WITHIN_SESSION",
}


def canonical_name(name: str) -> str:
    spelling = name.lower().replace("organizer", "organiser")
    return spelling if spelling in PROTOCOLS else name


def protocol_name(protocol: Any) -> str:
    """What a result calls it. A user's function never passes for the built-in protocol of its name."""
    if isinstance(protocol, str):
        return canonical_name(protocol)
    split = get_protocol(protocol).split
    name = getattr(split, "__name__", type(split).__name__)
    return f"own {name}" if canonical_name(name) in PROTOCOLS else name


def get_protocol(protocol: Any) -> Protocol:
    """A `Protocol`, a function of (metadata, seed) that gives folds, a splitter, or the name of one."""
    found = protocol
    if isinstance(protocol, str):
        found = resolve("protocol", canonical_name(protocol), PROTOCOLS)
    if isinstance(found, Protocol):
        return found
    if is_splitter(found):
        return splitter_protocol(found)
    if callable(found):
        return Protocol(found)
    raise InputError(
        f"Protocol {protocol} must be a scikit-learn splitter, "
        "or a function of (metadata, seed) that returns folds."
    )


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
        """Sorted indices, from indices or a mask."""
        if len(chosen) == 0:
            return np.arange(0)
        return union(np.arange(count)[np.asarray(chosen)])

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
        calibration={shots: rows(fold.calibration[shots]) for shots in sorted(fold.calibration)},
    )


def check_folds(folds: list[Fold], metadata: Metadata) -> None:
    """Refuse folds on which no honest score can be had."""
    if len(metadata.classes) < 2:
        raise InputError(f"The data has only the class {metadata.classes[0]!r}. Decoding needs two or more.")
    times_tested = np.bincount(np.concatenate([fold.test for fold in folds]))
    if times_tested.max() > 1:
        raise InputError(
            "The protocol tests some windows in several folds. Each may be tested only once, "
            "as under KFold, but not under ShuffleSplit or a repeated splitter."
        )
    if len({tuple(fold.calibration) for fold in folds}) > 1:
        raise InputError("The protocol's folds differ in their calibration budgets. Give each the same ones.")
    for fold in folds:
        if np.isin(fitted_rows(fold), fold.test).any():
            raise InputError(f"Fold {fold.name} has windows in both training and test. Mend the protocol.")
        _require_every_class(metadata, fold.name, fold.train)
        for train, _ in fold.selection:
            _require_every_class(metadata, fold.name, train)


def _require_every_class(metadata: Metadata, fold_name: str, train: np.ndarray) -> None:
    missing = np.setdiff1d(np.arange(len(metadata.classes)), metadata.label[train])
    if len(missing):
        raise InputError(
            f"Class {metadata.classes[missing[0]]!r} is missing from the training windows of fold "
            f"{fold_name}. Record it in more subjects or blocks, or leave the class out."
        )


def shares_training_data(folds: list[Fold], metadata: Metadata) -> bool:
    """Whether one fold's test subjects train another's model, which makes subjects' scores dependent."""
    ever_tested = set(subjects_of(metadata, np.concatenate([fold.test for fold in folds])))
    for fold in folds:
        tested_elsewhere = ever_tested - set(subjects_of(metadata, fold.test))
        if tested_elsewhere & set(subjects_of(metadata, fold.train)):
            return True
    return False
