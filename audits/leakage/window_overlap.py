"""`window-overlap`: a sample on both sides of a split."""

import numpy as np

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.engine.screen.sides import subjects_phrase
from bench.protocols.folds import fitted_rows

ID = "window-overlap"
_MOST_LISTED = 100


def check(context: Context) -> CheckResult:
    """Test windows that share samples with training windows."""
    metadata = context.metadata
    by_fold = {}
    for fold in context.folds:
        overlapping = fold.test[metadata.overlaps(fold.test, fitted_rows(fold))]
        if len(overlapping):
            by_fold[fold.name] = overlapping
    if not by_fold:
        summary = "No test window shares a sample with a training window."
        return CheckResult(id=ID, status="pass", summary=summary)

    rows = np.unique(np.concatenate(list(by_fold.values())))
    tested = np.unique(np.concatenate([fold.test for fold in context.folds]))
    return CheckResult(
        id=ID,
        status="fail",
        summary=f"{len(rows):,} of {len(tested):,} test windows share samples with training windows, "
        f"in {subjects_phrase(metadata, rows)}.",
        evidence={
            "windows": len(rows),
            "by_fold": {name: len(overlapping) for name, overlapping in by_fold.items()},
            "rows": rows[:_MOST_LISTED].tolist(),
        },
        advice="Split by recording or in contiguous blocks, as within-subject does, not by window. "
        "`bench run` drops the training windows concerned.",
    )
