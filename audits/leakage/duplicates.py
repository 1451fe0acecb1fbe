"""`duplicates`: exact and near copies across subjects, sessions or splits."""

from collections import Counter
from typing import Any

import numpy as np

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.core.text import abridged
from bench.engine.screen.purge import fitted_rows

ID = "duplicates"
_MOST_LISTED = 200


def check(context: Context) -> CheckResult:
    """Exact, rescaled, shifted or slightly noisy copies of windows."""
    copies, metadata = context.copies, context.metadata
    if not len(copies):
        return CheckResult(
            id=ID, status="pass", summary=f"None of {len(metadata):,} windows is a copy of another."
        )
    crossing = np.unique(
        np.concatenate([fold.test[copies.of(fold.test, fitted_rows(fold))] for fold in context.folds])
    )
    places = Counter(
        " and ".join(dict.fromkeys(_place(context, row) for row in pair))
        for pair in zip(copies.first, copies.second, strict=True)
    )
    where = abridged([f"{place} ({count:,})" for place, count in places.most_common()], 4)
    split = (
        f"{len(crossing):,} test windows have a copy in training" if len(crossing) else "None crosses a split"
    )
    return CheckResult(
        id=ID,
        status="fail" if len(crossing) else "warn",
        summary=f"{len(copies):,} pairs of windows hold the same signal, in {where}. {split}.",
        evidence={
            "pairs": len(copies),
            "test_windows_with_a_copy_in_training": len(crossing),
            "across_subjects": int((metadata.subject[copies.first] != metadata.subject[copies.second]).sum()),
            "across_sessions": int((metadata.stream[copies.first] != metadata.stream[copies.second]).sum()),
            "with_different_labels": int(
                (metadata.label[copies.first] != metadata.label[copies.second]).sum()
            ),
            "by_place": dict(places.most_common(_MOST_LISTED)),
            "examples": [_example(context, index) for index in range(min(len(copies), _MOST_LISTED))],
        },
        advice="Remove the repeated recordings or windows. Until then, `bench run` keeps copies of a fold's "
        "test windows out of its training.",
    )


def _place(context: Context, row: int) -> str:
    """subject/session/run, without the ids that the source lacks."""
    metadata = context.metadata
    return "/".join(filter(None, (metadata.subject[row], metadata.session[row], metadata.run[row])))


def _example(context: Context, index: int) -> dict[str, Any]:
    copies = context.copies
    rows = [int(copies.first[index]), int(copies.second[index])]
    return {
        "rows": rows,
        "places": [_place(context, row) for row in rows],
        "onsets": context.metadata.onset[rows].round(3).tolist(),
        "shift_seconds": round(float(copies.shift[index]), 3),
        "correlation": round(float(copies.correlation[index]), 4),
    }
