"""`subject-overlap`: a person on both sides of a split that should separate them."""

import numpy as np

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.core.text import abridged
from bench.engine.screen.sides import on_both_sides
from bench.protocols.folds import Fold, fitted_rows

ID = "subject-overlap"
_SAME_PERSON = 0.5  # more than this share of a subject's windows have copies under one other id
_MOST_LISTED = 6


def check(context: Context) -> CheckResult:
    """A person, or a session, on both sides of a split that should separate them."""
    promised = context.protocol.separates != "sample"
    if context.protocol.within_subjects and not promised:
        summary = "The protocol trains and tests within each subject by design."
        return CheckResult(id=ID, status="skip", summary=summary, applicable=False)

    unit = "session" if context.protocol.separates == "session" else "subject"
    shared = on_both_sides(context.metadata, context.folds, unit)
    if shared:
        return CheckResult(
            id=ID,
            status="fail" if promised else "warn",
            summary=f"Both training and test hold {unit} {abridged(shared)}, "
            f"so the score does not hold for new {unit}s.",
            evidence={f"{unit}s": shared},
            advice=f"Put all windows of a {unit} on one side: mend the `split` column or the protocol.",
        )
    if unit == "subject":
        alarm = _one_person_under_two_ids(context)
        if alarm:
            return alarm
    summary = f"No {unit} is in both training and test in any of {len(context.folds)} folds."
    return CheckResult(id=ID, status="pass", summary=summary)


def _one_person_under_two_ids(context: Context) -> CheckResult | None:
    pairs = set()
    for fold in context.folds:
        pairs |= _ids_with_the_same_signal(context, fold)
    if not pairs:
        return None
    same_signal = [list(pair) for pair in sorted(pairs)]
    listed = abridged([" = ".join(pair) for pair in same_signal], _MOST_LISTED)
    return CheckResult(
        id=ID,
        status="fail",
        summary=f"One person is in training and test under two ids, with mostly the same signal: {listed}.",
        evidence={"same_signal": same_signal},
        advice="Remove the copied recordings, or give them their owner's id.",
    )


def _ids_with_the_same_signal(context: Context, fold: Fold) -> set[tuple[str, ...]]:
    """Sorted pairs of a test subject and a training subject who has copies of most of their windows."""
    subject, copies = context.metadata.subject, context.copies
    fitted = fitted_rows(fold)
    repeated = fold.test[copies.of(fold.test, fitted)]
    pairs = set()
    for tested in np.unique(subject[repeated]):
        tested_rows = fold.test[subject[fold.test] == tested]
        their_copies = fitted[copies.of(fitted, tested_rows)]
        for trained in np.unique(subject[their_copies]):
            trained_rows = fitted[subject[fitted] == trained]
            if copies.of(tested_rows, trained_rows).mean() > _SAME_PERSON:
                pairs.add(tuple(sorted([str(tested), str(trained)])))
    return pairs
