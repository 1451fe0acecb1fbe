"""The cheap checks that every run applies. Once cached, they need nothing beyond NumPy."""

from collections.abc import Sequence

import numpy as np

from bench.core.cache import CacheEntry
from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.metadata import Metadata, natural_sorted
from bench.data.windows import Windows
from bench.engine.screen.copies import Copies, find_copies
from bench.engine.screen.design import coincidence_finding, coincidences, order_clues, order_finding
from bench.protocols.folds import Fold
from bench.results.finding import Finding


def screen(
    windows: Windows, folds: Sequence[Fold], separates: str = "sample"
) -> tuple[list[Fold], list[Finding]]:
    """The folds without copies of their test windows in training, and findings to show beside the score.

    `separates` is the protocol's promise. What is purged depends on signals and onsets, never on labels.
    """
    metadata, copies = windows.metadata, find_copies(windows)
    purged, findings = [], []
    overlapping, copied = np.zeros((2, len(windows)), bool)
    for fold in folds:
        overlap, copy = contaminated(metadata, copies, fold)
        overlapping[overlap] = copied[copy] = True
        purged.append(fold.without(np.r_[overlap, copy]) if len(overlap) + len(copy) else fold)
        if len(fold.train) and not len(purged[-1].train):
            raise InputError(
                f"Every training window of fold {fold.name} repeats the signal of a test window. "
                "Run `bench leakage` to see which recordings are copies, and remove them."
            )
    if copied.any():
        sentence = (
            f"{copied.sum():,} windows of {named(metadata, np.flatnonzero(copied))} are duplicates of test "
            "windows, and were kept out of those folds' training. `bench leakage` lists them."
        )
        findings.append(Finding("duplicates", "warning", sentence))
    elif len(copies):
        sentence = (
            f"{len(np.union1d(copies.first, copies.second)):,} windows have duplicates, though none across a "
            "split. `bench leakage` lists them."
        )
        findings.append(Finding("duplicates", "warning", sentence))
    if overlapping.any():
        sentence = (
            f"{overlapping.sum():,} windows overlap test windows in time, "
            "and were kept out of those folds' training."
        )
        findings.append(Finding("overlap", "note", sentence))
    if separates != "sample" and (both := on_both_sides(metadata, folds, separates)):
        sentence = (
            f"The split has {separates} {abridged(both)} in both training and test, "
            f"so the score does not hold for new {separates}s."
        )
        findings.append(Finding(f"shared-{separates}s", "warning", sentence))
    return purged, findings + _design_findings(windows)


def fitted_rows(fold: Fold) -> np.ndarray:
    """Every row that a fold's fitting or selection may see."""
    seen = np.concatenate([fold.train, fold.validation, *(rows for pair in fold.selection for rows in pair)])
    return np.flatnonzero(np.bincount(seen.astype(np.int64)))


def contaminated(metadata: Metadata, copies: Copies, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    """A fold's fitted rows that overlap its test windows in time, and the others that repeat their signal."""
    rows = fitted_rows(fold)
    overlap = metadata.overlaps(rows, fold.test)
    copy = copies.of(rows, fold.test)
    copy |= metadata.overlaps(rows, rows[copy])  # a copy's neighbours hold parts of it
    return rows[overlap], rows[copy & ~overlap]


def on_both_sides(metadata: Metadata, folds: Sequence[Fold], unit: str) -> list[str]:
    """The subjects, or the sessions as subject/session, that some fold both trains and tests on."""
    names = (
        metadata.subject
        if unit == "subject"
        else np.char.add(np.char.add(metadata.subject, "/"), metadata.session)
    )
    distinct, codes = np.unique(names, return_inverse=True)
    both = [np.intersect1d(codes[fitted_rows(fold)], codes[fold.test]) for fold in folds]
    return natural_sorted(distinct[np.concatenate(both)])


def named(metadata: Metadata, rows: np.ndarray) -> str:
    subjects = natural_sorted(np.unique(metadata.subject[rows]))
    return f"subject{'s' * (len(subjects) > 1)} {abridged(subjects, 8)}"


def _design_findings(windows: Windows) -> list[Finding]:
    metadata = windows.metadata

    def describe() -> dict[str, str | None]:
        return {
            "order": order_finding(order_clues(metadata), len(metadata.classes)),
            "recording": coincidence_finding(coincidences(metadata)),
        }

    sentences = CacheEntry("leakage", "design", windows.description.sha256, metadata.label).json(describe)
    return [Finding(code, "warning", sentence) for code, sentence in sentences.items() if sentence]
