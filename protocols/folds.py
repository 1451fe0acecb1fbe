"""Folds, and the functions from which protocols build them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from bench.core.errors import InputError
from bench.core.hashing import derive_seed
from bench.data.metadata import Metadata, natural_sorted, split_by
from bench.results.finding import Finding

VALIDATION_SHARE = 0.1

Split = tuple[np.ndarray, np.ndarray]  # rows to train on, and rows held out


def _no_rows() -> np.ndarray:
    return np.empty(0, dtype=np.int64)


def union(*parts: np.ndarray) -> np.ndarray:
    """The sorted row indices that are in any part. Counting is many times quicker than `np.unique`."""
    return np.flatnonzero(np.bincount(np.concatenate(parts).astype(np.int64)))


def difference(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The sorted row indices that are in `rows` and not in `others`."""
    return union(rows[~np.isin(rows, others)])


@dataclass(frozen=True, eq=False, kw_only=True)
class Fold:
    """One split of the windows. Each part holds row indices, or a mask of rows.

    Attributes:
        train: The rows to fit on.
        test: The rows to score.
        validation: The rows on which a network stops early. Other decoders train on them too.
        name: What results call the fold. Its seed derives from it.
        selection: Pairs of training and held-out rows on which to search a grid.
        calibration: For each number of shots, the test subject's rows that calibrate the model.

    Examples:
        >>> bench.Fold(train=np.array([0, 1]), validation=np.array([2]), test=np.array([3])).development
        array([0, 1, 2])
    """

    train: np.ndarray
    test: np.ndarray
    validation: np.ndarray = field(default_factory=_no_rows)
    name: str = ""
    # (train, held-out) pairs within `development` on which to choose parameters; none keeps the defaults.
    selection: tuple[Split, ...] = ()
    # The test subject's labelled rows that each budget grants, by its shots: the trials of each class.
    calibration: Mapping[int, np.ndarray] = field(default_factory=dict)

    @property
    def development(self) -> np.ndarray:
        """Every row that fitting may see, before any calibration."""
        return union(self.train, self.validation)

    def without(self, rows: np.ndarray) -> "Fold":
        """This fold with `rows` kept out of all fitting and selection."""
        return replace(
            self,
            train=difference(self.train, rows),
            validation=difference(self.validation, rows),
            selection=tuple(
                (difference(train, rows), difference(held_out, rows)) for train, held_out in self.selection
            ),
            calibration={shots: difference(granted, rows) for shots, granted in self.calibration.items()},
        )


@dataclass(frozen=True)
class Protocol:
    """A way to split the windows, with a promise that every run checks.

    Attributes:
        split: A function of the metadata and the seed that gives the folds.
        separates: What it never puts on both sides of a split: "subject", "session" or "sample".

    Examples:
        >>> def last_person(metadata, seed):
        ...     tested = metadata.subject == metadata.subjects[-1]
        ...     return [bench.Fold(train=~tested, test=tested)]
        >>> protocol = bench.Protocol(last_person, separates="subject")
        >>> bench.run("csp", protocol, "simulated:subjects=3").models["csp"].folds[0].test
        ['S03']
    """

    split: Callable[[Metadata, int], list[Fold]]  # (metadata, seed) -> folds
    # What the protocol promises never to put on both sides of a split.
    separates: Literal["subject", "session", "sample"] = "sample"
    # It trains on the people whom it tests by design, as its name says, so no finding need say it.
    within_subjects: bool = False
    # What to say beside the score about these folds.
    findings: Callable[[Metadata, Sequence[Fold]], list[Finding]] | None = None

    @property
    def summary(self) -> str:
        return (self.split.__doc__ or "").strip().split("\n")[0]


def fitted_rows(fold: Fold) -> np.ndarray:
    """Every row that a fold's fitting, selection or calibration may see, in order."""
    selecting = [rows for split in fold.selection for rows in split]
    return union(fold.train, fold.validation, *selecting, *fold.calibration.values())


def require_subjects(metadata: Metadata, least: int, protocol: str) -> None:
    if len(metadata.subjects) < least:
        has_sessions = metadata.has_several_sessions
        raise InputError(
            f"{protocol} needs at least {least} subjects, but the data has {len(metadata.subjects)}. "
            f"Add subjects, or use --protocol {'cross-session' if has_sessions else 'within-subject'}."
        )


def rows_of(metadata: Metadata, subjects: list[str] | str) -> np.ndarray:
    return np.flatnonzero(np.isin(metadata.subject, subjects))


def subjects_of(metadata: Metadata, rows: np.ndarray) -> list[str]:
    # One row of each session stands for it, as comparing the text of every row is slow.
    row_of_session = np.full(len(metadata), -1)
    row_of_session[metadata.stream[rows]] = np.arange(len(metadata))[rows]
    return natural_sorted(metadata.subject[row_of_session[row_of_session >= 0]])


def contiguous_splits(metadata: Metadata, rows: np.ndarray, blocks: int) -> Iterator[Split]:
    """Each contiguous block of `rows` held out in turn, from the rows that share no sample with it."""
    rows = metadata.in_time_order(rows)
    # Each class is cut on its own, so that a design in long blocks keeps every class in training.
    by_class = [np.array_split(of_class, blocks) for of_class in split_by(rows, metadata.label[rows])]
    for parts in zip(*by_class, strict=True):
        held_out = np.sort(np.concatenate(parts))
        if len(held_out):
            yield np.sort(rows[~metadata.overlaps(rows, held_out)]), held_out


def fold_with_validation(
    metadata: Metadata, name: str, development: np.ndarray, test: np.ndarray, seed: int
) -> Fold:
    """A fold that holds a stratified tenth of `development` back, sharing no sample with the rest."""
    shuffled = _shuffled_in_chains(metadata, development, derive_seed(seed, "validation", name))
    tenths = []
    for code in range(len(metadata.classes)):
        of_class = shuffled[metadata.label[shuffled] == code]
        tenths.append(of_class[: round(VALIDATION_SHARE * len(of_class))])
    validation = np.sort(np.concatenate(tenths))
    train = difference(development, validation)
    train = train[~metadata.overlaps(train, validation)]
    if len(np.unique(metadata.label[train])) < len(np.unique(metadata.label[development])):
        return Fold(name=name, train=development, test=test)  # too few windows to spare any
    return Fold(name=name, train=train, validation=validation, test=test)


def _shuffled_in_chains(metadata: Metadata, rows: np.ndarray, seed: int) -> np.ndarray:
    """Windows that overlap in a chain stay together, so that holding them out costs few of the others."""
    ordered = metadata.in_time_order(rows)
    new_recording = np.diff(metadata.recording[ordered], prepend=-1) != 0
    after_gap = np.diff(metadata.onset[ordered], prepend=-np.inf) >= metadata.reach
    chain = np.cumsum(new_recording | after_gap)  # 1, 2, ...
    draw_of_chain = np.random.default_rng(seed).random(len(ordered) + 1)
    return ordered[np.argsort(draw_of_chain[chain], kind="stable")]
