"""`window-overlap`: a sample on both sides of a split."""

import numpy as np

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.engine.screen.purge import fitted_rows, named

ID = "window-overlap"


def check(context: Context) -> CheckResult:
    """Test windows that share samples with training windows."""
    metadata = context.metadata
    shared = {fold.name: fold.test[metadata.overlaps(fold.test, fitted_rows(fold))] for fold in context.folds}
    rows = np.unique(np.concatenate(list(shared.values())))
    if not len(rows):
        return CheckResult(
            id=ID, status="pass", summary="No test window shares a sample with a training window."
        )
    tested = len(np.unique(np.concatenate([fold.test for fold in context.folds])))
    return CheckResult(
        id=ID,
        status="fail",
        summary=f"{len(rows):,} of {tested:,} test windows share samples with training windows, "
        f"in {named(metadata, rows)}.",
        evidence={
            "windows": len(rows),
            "by_fold": {name: len(own) for name, own in shared.items() if len(own)},
            "rows": rows[:100].tolist(),
        },
        advice="Split by recording or in contiguous blocks, as within-subject does, not by window. "
        "`bench run` drops the training windows concerned.",
    )
