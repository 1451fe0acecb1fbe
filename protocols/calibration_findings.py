"""What a reader must know before trusting a calibration curve."""

from collections.abc import Sequence

import numpy as np

from bench.core.text import abridged, counted
from bench.data.metadata import Metadata, split_by
from bench.protocols.cross_session import session_order
from bench.protocols.folds import Fold, rows_of
from bench.protocols.trials import trial_numbers
from bench.results.finding import Finding

INFLATED = "inflated-curve"
# A class was recorded in blocks if it has under this share of the stretches that a random order would give.
_BLOCKED_SHARE = 1 / 3


def calibration_findings(metadata: Metadata, folds: Sequence[Fold]) -> list[Finding]:
    """Each fold is named as its test subject."""
    findings = [
        _budget_finding(folds),
        _inflation_finding(metadata, folds),
        _unscored_finding(metadata, folds),
        _session_order_finding(metadata, folds),
        _windows_per_trial_finding(metadata, folds),
    ]
    return [finding for finding in findings if finding is not None]


def _budget_finding(folds: Sequence[Fold]) -> Finding:
    """It travels with the scores into comparisons and studies."""
    sentence = (
        "Outside the calibration curve, scores are those of the largest budget: "
        f"{counted(max(folds[0].calibration), 'trial')} of each class from the test subject."
    )
    return Finding("calibrated", "note", sentence)


def _inflation_finding(metadata: Metadata, folds: Sequence[Fold]) -> Finding | None:
    by_fold = [_classes_sharing_a_block(metadata, fold) for fold in folds]
    subjects = sum(1 for codes in by_fold if codes)
    if not subjects:
        return None
    classes = [metadata.classes[code] for code in sorted(set().union(*by_fold))]
    sentence = (
        f"The calibration curve is inflated. In {subjects} of {counted(len(folds), 'subject')}, the "
        f"calibration and test windows of a class ({abridged(classes)}) come from one recording of that "
        "class alone, or from long blocks of it. A model can then recognise the recording instead of the "
        "task. Only the score with 0 shots is free of this."
    )
    return Finding(INFLATED, "warning", sentence)


def _classes_sharing_a_block(metadata: Metadata, fold: Fold) -> set[int]:
    """The classes whose calibration and test windows meet in a recording that has them in blocks."""
    calibration = fold.calibration[max(fold.calibration)]
    rows = metadata.in_time_order(rows_of(metadata, fold.name))
    first_rows = rows[np.diff(trial_numbers(metadata, rows), prepend=-1) > 0]
    codes = set()
    for trials in split_by(first_rows, metadata.recording[first_rows]):
        calibrated, tested = (
            metadata.label[side[metadata.recording[side] == metadata.recording[trials[0]]]]
            for side in (calibration, fold.test)
        )
        for code in np.intersect1d(calibrated, tested).tolist():
            if _is_blocked(metadata.label[trials] == code):
                codes.add(code)
    return codes


def _is_blocked(of_class: np.ndarray) -> bool:
    """`of_class` marks one class among a recording's trials, in time order."""
    if of_class.all():
        return True
    stretches = np.count_nonzero(np.diff(of_class.astype(int), prepend=0) == 1)
    if_random = of_class.sum() * (np.count_nonzero(~of_class) + 1) / len(of_class)
    return bool(stretches < _BLOCKED_SHARE * if_random)


def _unscored_finding(metadata: Metadata, folds: Sequence[Fold]) -> Finding | None:
    tested = {fold.name for fold in folds}
    unscored = [subject for subject in metadata.subjects if subject not in tested]
    if not unscored:
        return None
    sentence = (
        f"These subjects have too few trials of some class for {counted(max(folds[0].calibration), 'shot')} "
        f"and a test, so they are trained on, but scored at no budget: {abridged(unscored)}."
    )
    return Finding("unscored-subjects", "warning", sentence)


def _session_order_finding(metadata: Metadata, folds: Sequence[Fold]) -> Finding | None:
    orders = [session_order(metadata, fold.name) for fold in folds]
    guessed = [order.sessions for order in orders if order.known_from == "alphabet"]
    if not guessed:
        return None
    sentence = (
        "The names of the sessions do not tell which came first, so calibration takes them alphabetically: "
        f"{' → '.join(guessed[0])}. If that is wrong, number them."
    )
    return Finding("session-order", "warning", sentence)


def _windows_per_trial_finding(metadata: Metadata, folds: Sequence[Fold]) -> Finding | None:
    shots = max(folds[0].calibration)
    trials = shots * len(metadata.classes) * len(folds)
    windows = sum(len(fold.calibration[shots]) for fold in folds)
    if windows <= trials:
        return None
    sentence = (
        f"A shot is a whole trial, which here holds {windows / trials:.3g} windows on average. "
        "No trial is divided between calibration and test."
    )
    return Finding("windows-per-shot", "note", sentence)
