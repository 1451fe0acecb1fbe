"""`inflation`: what a shuffled split of the windows would claim, beside the honest score."""

import numpy as np

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.core.hashing import derive_seed
from bench.data.metadata import Metadata
from bench.engine.screen.purge import purge
from bench.protocols.folds import Fold, fold_with_validation
from bench.protocols.registry import shares_training_data
from bench.stats.cells import cell_mean
from bench.stats.paired import Difference, paired_difference

ID = "inflation"
_FOLDS = 5
_LEAST_GAP = 0.1  # in balanced accuracy
_LEAST_GAP_OF_ONE_SUBJECT = 0.2  # who gives no interval to go by


def check(context: Context) -> CheckResult:
    """The same decoder under a shuffled split of the windows, beside its honest score."""
    metadata, name = context.metadata, context.decoder.name
    folds = purge(context.windows, context.folds).folds
    tested = np.concatenate([fold.test for fold in folds])
    honest = context.cells(folds)
    shuffled = context.cells(_shuffled_folds(metadata, tested, context.settings.seed))
    gap = paired_difference(("shuffled", "honest"), shuffled, honest, shares_training_data(folds, metadata))

    summary = (
        f"{name} scores {cell_mean(honest):.3f} under {context.protocol_name}, and {cell_mean(shuffled):.3f} "
        f"when the windows are shuffled before splitting ({gap.difference:+.3f})."
    )
    evidence = {
        "model": name,
        "honest": round(cell_mean(honest), 4),
        "shuffled": round(cell_mean(shuffled), 4),
        "difference": round(gap.difference, 4),
        "ci95": np.round(gap.ci95, 4).tolist(),
    }
    if not _is_clear(gap, subjects=len({cell.subject for cell in honest})):
        return CheckResult(id=ID, status="pass", summary=summary, evidence=evidence)
    return CheckResult(
        id=ID,
        status="warn",
        summary=f"{summary} A published score from such a split is not comparable.",
        evidence=evidence,
        advice=f"Report the score under {context.protocol_name}, never one from shuffled windows.",
    )


def _is_clear(gap: Difference, subjects: int) -> bool:
    if subjects == 1:
        return gap.difference >= _LEAST_GAP_OF_ONE_SUBJECT
    return gap.difference >= _LEAST_GAP and gap.ci95[0] > 0


def _shuffled_folds(metadata: Metadata, tested: np.ndarray, seed: int) -> list[Fold]:
    """Stratified folds of single windows, blind to subjects, blocks and overlap, which test only `tested`."""
    shuffled = np.random.default_rng(derive_seed(seed, ID)).permutation(len(metadata))
    by_class = shuffled[np.argsort(metadata.label[shuffled], kind="stable")]
    folds = []
    for index in range(_FOLDS):
        held_out = by_class[index::_FOLDS]
        development = np.setdiff1d(by_class, held_out)
        test = np.intersect1d(held_out, tested)
        if len(test):
            folds.append(fold_with_validation(metadata, f"shuffled {index + 1}", development, test, seed))
    return folds
