"""`inflation`: what a shuffled split of the windows would claim, beside the honest score."""

import numpy as np

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.core.hashing import derive_seed
from bench.data.metadata import Metadata
from bench.engine.screen.purge import screen
from bench.protocols.folds import Fold, fold_with_validation
from bench.protocols.registry import shares_training_data
from bench.stats.cells import cell_mean
from bench.stats.paired import paired_difference

ID = "inflation"
_FOLDS = 5
_LEAST_GAP = 0.1  # in balanced accuracy


def shuffled_folds(metadata: Metadata, tested: np.ndarray, seed: int) -> list[Fold]:
    """Stratified folds of single windows, blind to subjects, blocks and overlap, which test only `tested`."""
    order = np.random.default_rng(derive_seed(seed, ID)).permutation(len(metadata))
    order = order[np.argsort(metadata.label[order], kind="stable")]
    held = [np.sort(order[number::_FOLDS]) for number in range(_FOLDS)]
    return [
        fold_with_validation(
            metadata, f"shuffled {number}", np.setdiff1d(order, rows), np.intersect1d(rows, tested), seed
        )
        for number, rows in enumerate(held, 1)
        if np.isin(rows, tested).any()
    ]


def check(context: Context) -> CheckResult:
    """The same decoder under a shuffled split of the windows, beside its honest score."""
    metadata, name = context.metadata, context.decoder.name
    folds, _ = screen(context.windows, context.folds)
    honest = context.cells(folds)
    shuffled = context.cells(
        shuffled_folds(metadata, np.concatenate([fold.test for fold in folds]), context.settings.seed)
    )
    gap = paired_difference(("shuffled", "honest"), shuffled, honest, shares_training_data(folds, metadata))
    # One subject gives no interval, so there the gap must be twice as wide.
    single = len({cell.subject for cell in honest}) == 1
    inflated = (
        gap.difference >= 2 * _LEAST_GAP if single else gap.difference >= _LEAST_GAP and gap.ci95[0] > 0
    )
    return CheckResult(
        id=ID,
        status="warn" if inflated else "pass",
        summary=f"{name} scores {cell_mean(honest):.3f} under {context.protocol_name}, "
        f"and {cell_mean(shuffled):.3f} "
        f"when the windows are shuffled before splitting ({gap.difference:+.3f})."
        + (" A published score from such a split is not comparable." if inflated else ""),
        evidence={
            "model": name,
            "honest": round(cell_mean(honest), 4),
            "shuffled": round(cell_mean(shuffled), 4),
            "difference": round(gap.difference, 4),
            "ci95": np.round(gap.ci95, 4).tolist(),
        },
        advice=f"Report the score under {context.protocol_name}, never one from shuffled windows."
        if inflated
        else "",
    )
