"""Has a decoder got worse than its baseline? Judged by the paired interval over subjects."""

from pathlib import Path

from bench.core.errors import InputError
from bench.results.pairing import read_run, require_same_windows
from bench.stats.cells import by_subject
from bench.stats.paired import Difference, paired_difference


def regressions(result: Path, baseline: Path, margin: float | None = None) -> tuple[list[str], list[str]]:
    """The reasons why `result` fails against `baseline`, and notes on the models that pass.

    A model fails if the whole 95% interval of its change lies below -`margin`, which is 0 by default.
    """
    margin = margin or 0.0
    if not 0 <= margin < 1:
        raise InputError(f"The margin is {margin:g}, but must be at least 0 and under 1. Write 2% as 0.02.")
    new, old = read_run(result), read_run(baseline)
    require_same_windows([new, old])
    # Two runs of one model each are meant to be compared, whatever the models are called.
    lone = len(new.models) == len(old.models) == 1
    reasons: list[str] = []
    notes: list[str] = []
    for name in old.models:
        successor = next(iter(new.models)) if lone else name
        if successor not in new.models:
            reasons.append(f"{name} is in the baseline, but has no score in the result.")
            continue
        before, after = old.cells(name, old.classes), new.cells(successor, old.classes)
        change = paired_difference((successor, name), after, before, new.refitted or old.refitted)
        failed, sentence = _judge(change, margin, len(by_subject(before)))
        (reasons if failed else notes).append(sentence)
    notes += [f"{name} has no baseline." for name in new.models if name not in old.models and not lone]
    if new.data.simulated or old.data.simulated:
        notes.append("These scores are from simulated data.")
    return reasons, notes


def _judge(change: Difference, margin: float, subjects: int) -> tuple[bool, str]:
    name = change.first if change.first == change.second else f"{change.first}, against {change.second},"
    said = f"{name} changed by {change.difference:+.3f}"
    if subjects == 1:  # no interval could ever fail
        failed = change.difference < -margin - 1e-12
        return failed, f"{said} in its one subject, which is held to the margin of {margin:g} as it stands."
    low, high = change.ci95
    said += f" (95% interval {low:+.3f} to {high:+.3f})"
    if high < -margin:
        return True, f"{said}: a regression beyond the margin of {margin:g}."
    if low >= -margin:
        return False, f"{said}: no regression beyond the margin of {margin:g}."
    return False, (
        f"{said}: a regression is neither shown nor ruled out. "
        f"These subjects reliably reveal a fall of {min(margin + change.detectable, 1):.3f} or more."
    )
