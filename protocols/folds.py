"""Folds, and the pieces from which protocols build them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from bench.core.errors import InputError
from bench.core.hashing import derive_seed
from bench.data.metadata import Metadata, natural_sorted

VALIDATION_SHARE = 0.1


def _no_rows() -> np.ndarray:
    return np.empty(0, dtype=np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fold:
    """Row indices. A network stops early on `validation`; other decoders train on it too."""

    train: np.ndarray
    test: np.ndarray
    validation: np.ndarray = field(default_factory=_no_rows)
    name: str = ""
    # (train, held-out) pairs within `development` on which to choose parameters; none keeps the defaults.
    selection: tuple[tuple[np.ndarray, np.ndarray], ...] = ()

    @property
    def development(self) -> np.ndarray:
        """Every row that fitting may see."""
        return np.union1d(self.train, self.validation)

    def without(self, rows: np.ndarray) -> "Fold":
        """This fold with `rows` kept out of all fitting and selection."""
        return replace(
            self,
            train=np.setdiff1d(self.train, rows),
            validation=np.setdiff1d(self.validation, rows),
            selection=tuple((np.setdiff1d(a, rows), np.setdiff1d(b, rows)) for a, b in self.selection),
        )


@dataclass(frozen=True)
class Protocol:
    split: Callable[[Metadata, int], list[Fold]]  # (metadata, seed) -> folds
    # What the protocol promises never to put on both sides of a split.
    separates: Literal["subject", "session", "sample"] = "sample"

    @property
    def summary(self) -> str:
        return (self.split.__doc__ or "").strip().split("\n")[0]


def require_subjects(metadata: Metadata, least: int, protocol: str) -> None:
    if len(metadata.subjects) < least:
        raise InputError(
            f"{protocol} needs at least {least} subjects, but the data has {len(metadata.subjects)}. "
            "Add subjects, or use --protocol within-subject or cross-session."
        )


def rows_of(metadata: Metadata, subjects: list[str] | str) -> np.ndarray:
    return np.flatnonzero(np.isin(metadata.subject, subjects))


def subjects_of(metadata: Metadata, rows: np.ndarray) -> list[str]:
    return natural_sorted(np.unique(metadata.subject[rows]))


def fold_with_validation(
    metadata: Metadata, name: str, development: np.ndarray, test: np.ndarray, seed: int
) -> Fold:
    """A fold that holds a stratified tenth of `development` back, sharing no sample with the rest."""
    random = np.random.default_rng(derive_seed(seed, "validation", name))
    ordered = metadata.in_time_order(development)
    # Windows that overlap in a chain are drawn together, so that few others need to be dropped.
    gap = np.diff(metadata.onset[ordered], prepend=-np.inf)
    chain = np.cumsum((np.diff(metadata.recording[ordered], prepend=-1) != 0) | (gap >= metadata.reach))
    draw = random.random(len(ordered) + 1)[chain]
    shuffled = ordered[np.argsort(draw, kind="stable")]
    by_class = [shuffled[metadata.label[shuffled] == code] for code in range(len(metadata.classes))]
    held = np.sort(np.concatenate([rows[: round(VALIDATION_SHARE * len(rows))] for rows in by_class]))
    train = np.setdiff1d(development, held)
    train = train[~metadata.overlaps(train, held)]
    if len(np.unique(metadata.label[train])) < len(np.unique(metadata.label[development])):
        return Fold(name=name, train=development, test=test)  # too few windows to spare any
    return Fold(name=name, train=train, validation=held, test=test)
