"""`subject-overlap`: a person on both sides of a split that should separate them."""

import re
from collections import defaultdict

import numpy as np

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.core.text import abridged
from bench.engine.screen.purge import fitted_rows, on_both_sides

ID = "subject-overlap"


def check(context: Context) -> CheckResult:
    """A person, or a session, on both sides of a split that should separate them."""
    unit = "session" if context.protocol.separates == "session" else "subject"
    both = on_both_sides(context.metadata, context.folds, unit)
    if context.protocol_name == "within-subject":
        summary = "The protocol trains and tests within each subject by design."
        return CheckResult(id=ID, status="skip", summary=summary, applicable=False)
    if both:
        promised = context.protocol.separates != "sample"
        return CheckResult(
            id=ID,
            status="fail" if promised else "warn",
            summary=f"Both training and test hold {unit} {abridged(both)}, "
            f"so the score does not hold for new {unit}s.",
            evidence={f"{unit}s": both},
            advice=f"Put all windows of a {unit} on one side: mend the `split` column or the protocol.",
        )
    if unit == "subject" and (twins := _same_signal(context)):
        return CheckResult(
            id=ID,
            status="fail",
            summary="One person is in training and test under two ids, with mostly the same signal: "
            f"{_listed(twins)}.",
            evidence={"same_signal": twins},
            advice="Remove the copied recordings, or give them their owner's id.",
        )
    if unit == "subject" and (namesakes := _same_name(context.metadata.subjects)):
        return CheckResult(
            id=ID,
            status="warn",
            summary=f"These ids count as different people, but look like one: {_listed(namesakes)}.",
            evidence={"similar_ids": namesakes},
            advice="If they are one person, spell the id one way.",
        )
    return CheckResult(
        id=ID,
        status="pass",
        summary=f"No {unit} is in both training and test in any of {len(context.folds)} folds.",
    )


def _listed(groups: list[list[str]]) -> str:
    return abridged([" = ".join(group) for group in groups], 6)


def _same_signal(context: Context) -> list[list[str]]:
    """Pairs of a test subject and a training subject who has copies of most of their windows."""
    subject, copies, pairs = context.metadata.subject, context.copies, set()
    for fold in context.folds if len(copies) else ():
        fitted = fitted_rows(fold)
        repeated = copies.of(fold.test, fitted)
        for name in np.unique(subject[fold.test[repeated]]):
            own = fold.test[subject[fold.test] == name]
            for other in np.unique(subject[fitted[copies.of(fitted, own)]]):
                if copies.of(own, fitted[subject[fitted] == other]).mean() > 0.5:
                    pairs.add(tuple(sorted([str(name), str(other)])))
    return [list(pair) for pair in sorted(pairs)]


def _same_name(subjects: list[str]) -> list[list[str]]:
    """Ids that differ only in case, a `sub-` prefix or leading zeros."""
    groups = defaultdict(list)
    for name in subjects:
        groups[re.sub(r"^sub(ject)?[-_ ]?|(?<!\d)0+(?=\d)|\s", "", name.casefold())].append(name)
    return [names for names in groups.values() if len(names) > 1]
