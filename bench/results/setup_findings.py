"""How paired runs differ in the way that they were made. A comparison reports it, and the gate refuses it."""

from collections.abc import Sequence
from itertools import combinations

from bench.results.finding import Finding
from bench.results.run import UNKNOWN_PROTOCOL, RunResult


def setup_findings(runs: Sequence[RunResult]) -> list[Finding]:
    """For runs on the same test windows: what differs, apart from their models."""
    findings = []
    known = [run for run in runs if run.protocol != UNKNOWN_PROTOCOL]
    protocols = list(dict.fromkeys(run.protocol for run in known))
    if len(protocols) > 1:
        sentence = f"The runs differ in protocol ({', '.join(protocols)}), so in what they trained on."
        findings.append(Finding("protocols-differ", "warning", sentence))
    elif any(_folds_differ(first, second) for first, second in combinations(known, 2)):
        sentence = (
            f"The runs share the protocol {protocols[0]}, but their folds trained on different windows."
        )
        findings.append(Finding("folds-differ", "warning", sentence))
    if known and len(known) < len(runs):
        sentence = (
            "Some predictions come from a file that does not say how they were made, so nothing shows that "
            f"they followed {', '.join(protocols)}."
        )
        findings.append(Finding("protocol-unknown", "note", sentence))

    budgets = sorted({run.shots[-1] for run in runs if run.shots})
    if len(budgets) > 1:
        sentence = f"The runs differ in their calibration trials per class ({', '.join(map(str, budgets))})."
        findings.append(Finding("shots-differ", "warning", sentence))

    orders = list(dict.fromkeys(run.order for run in known))
    if len(orders) > 1:
        sentence = f"The runs differ in the order in which test windows were delivered ({', '.join(orders)})."
        findings.append(Finding("orders-differ", "warning", sentence))
    return findings


def _folds_differ(first: RunResult, second: RunResult) -> bool:
    """A seed may move windows between training and validation, or change which fold tests whom."""
    if not first.folds or not second.folds:
        return False
    if len(first.folds) != len(second.folds):
        return True
    same_start = first.seed == second.seed and first.data_sha256 == second.data_sha256
    return same_start and _fold_outlines(first) != _fold_outlines(second)


def _fold_outlines(run: RunResult) -> list[tuple[list[str], list[str], int]]:
    """For each fold: its test subjects, and the subjects and the number of windows that it was fitted on."""
    outlines = []
    for fold in run.folds:
        fitted_subjects = sorted({*fold.train, *fold.validation})
        outlines.append((fold.test, fitted_subjects, fold.windows["train"] + fold.windows["validation"]))
    return sorted(outlines)
