"""`duplicates`: exact and near copies across subjects, sessions or splits."""

from collections import Counter
from typing import Any

import numpy as np

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.core.text import abridged
from bench.data.metadata import Metadata
from bench.engine.screen.copies import Copies
from bench.protocols.folds import fitted_rows

ID = "duplicates"
_MOST_LISTED = 200  # places and examples, in the evidence
_MOST_NAMED = 4  # places, in the summary


def check(context: Context) -> CheckResult:
    """Exact, rescaled, shifted or slightly noisy copies of windows."""
    copies, metadata = context.copies, context.metadata
    if not len(copies):
        summary = f"None of {len(metadata):,} windows is a copy of another."
        return CheckResult(id=ID, status="pass", summary=summary)

    by_fold = [fold.test[copies.of(fold.test, fitted_rows(fold))] for fold in context.folds]
    crossing = len(np.unique(np.concatenate(by_fold)))
    places = _pairs_by_place(metadata, copies)
    where = abridged([f"{place} ({count:,})" for place, count in places.most_common()], _MOST_NAMED)
    split = f"{crossing:,} test windows have a copy in training" if crossing else "None crosses a split"
    return CheckResult(
        id=ID,
        status="fail" if crossing else "warn",
        summary=f"{len(copies):,} pairs of windows hold the same signal, in {where}. {split}.",
        evidence={
            "pairs": len(copies),
            "test_windows_with_a_copy_in_training": crossing,
            "across_subjects": _pairs_that_differ(metadata.subject, copies),
            "across_sessions": _pairs_that_differ(metadata.stream, copies),
            "with_different_labels": _pairs_that_differ(metadata.label, copies),
            "by_place": dict(places.most_common(_MOST_LISTED)),
            "examples": [_example(metadata, copies, pair) for pair in range(min(len(copies), _MOST_LISTED))],
        },
        advice="Remove the repeated recordings or windows. Until then, `bench run` keeps copies of a fold's "
        "test windows out of its training.",
    )


def _pairs_that_differ(column: np.ndarray, copies: Copies) -> int:
    return int(np.count_nonzero(column[copies.first] != column[copies.second]))


def _pairs_by_place(metadata: Metadata, copies: Copies) -> Counter[str]:
    places: Counter[str] = Counter()
    for first, second in zip(copies.first, copies.second, strict=True):
        here, there = _place(metadata, first), _place(metadata, second)
        places[here if here == there else f"{here} and {there}"] += 1
    return places


def _place(metadata: Metadata, row: int) -> str:
    """subject/session/run, without the ids that the source lacks."""
    ids = (metadata.subject[row], metadata.session[row], metadata.run[row])
    return "/".join(name for name in ids if name)


def _example(metadata: Metadata, copies: Copies, pair: int) -> dict[str, Any]:
    rows = [int(copies.first[pair]), int(copies.second[pair])]
    return {
        "rows": rows,
        "places": [_place(metadata, row) for row in rows],
        "onsets": metadata.onset[rows].round(3).tolist(),
        "shift_seconds": round(float(copies.shift[pair]), 3),
        "correlation": round(float(copies.correlation[pair]), 4),
    }
