"""What the cheap checks say beside a score."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from bench.core.cache import CacheEntry
from bench.core.text import abridged
from bench.data.metadata import Metadata
from bench.data.windows import Windows
from bench.engine.screen.copies import Copies
from bench.engine.screen.grouping import grouping_finding, grouping_guesses
from bench.engine.screen.order import order_finding, order_guesses
from bench.engine.screen.sides import on_both_sides, subjects_phrase
from bench.protocols.folds import Fold
from bench.results.finding import Finding


def duplicates_finding(metadata: Metadata, copies: Copies, copied: np.ndarray) -> Finding | None:
    """`copied` holds the rows that some fold lost, because they repeat its test windows."""
    if len(copied):
        sentence = (
            f"{len(copied):,} windows of {subjects_phrase(metadata, copied)} are duplicates of "
            "test windows, and were kept out of those folds' training."
        )
    elif len(copies):
        repeated = np.union1d(copies.first, copies.second)
        sentence = f"{len(repeated):,} windows have duplicates, though none across a split."
    else:
        return None
    return Finding("duplicates", "warning", f"{sentence} `bench leakage` lists them.")


def overlap_finding(overlapping: np.ndarray) -> Finding | None:
    if not len(overlapping):
        return None
    sentence = (
        f"{len(overlapping):,} windows overlap test windows in time, "
        "and were kept out of those folds' training."
    )
    return Finding("overlap", "note", sentence)


def shared_units_finding(metadata: Metadata, folds: Sequence[Fold], separates: str) -> Finding | None:
    if separates == "sample":
        return None
    shared = on_both_sides(metadata, folds, separates)
    if not shared:
        return None
    sentence = (
        f"The split has {separates} {abridged(shared)} in both training and test, "
        f"so the score does not hold for new {separates}s."
    )
    return Finding(f"shared-{separates}s", "warning", sentence)


def confound_findings(windows: Windows) -> list[Finding]:
    """What the study's design gives away, whatever the folds."""
    metadata = windows.metadata

    def find() -> list[dict[str, str]]:
        findings = [
            order_finding(order_guesses(metadata), len(metadata.classes)),
            grouping_finding(grouping_guesses(metadata)),
        ]
        return [asdict(finding) for finding in findings if finding is not None]

    entry = CacheEntry("leakage", "confounds", windows.description.sha256, metadata.label)
    return [Finding(**fields) for fields in entry.json(find)]
