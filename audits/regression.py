"""Has a decoder got worse than its baseline? Judged by the paired interval over subjects."""

from pathlib import Path

from pydantic import ValidationError

from bench.audits.gate import GateResult
from bench.audits.result import AuditResult
from bench.core.errors import InputError
from bench.data.windows import Description
from bench.results.pairing import RunFile, Side, measured_pair, require_same_windows
from bench.results.run import RunResult
from bench.results.scoring import score_file
from bench.results.setup_findings import setup_findings
from bench.stats.intervals import ROUNDING
from bench.stats.paired import difference_counting_error, measured_difference

_BEYOND_LUCK = 1.96  # counting errors; the normal distribution's 95% limit


def audit_as_run(path: Path) -> RunFile:
    """The scores of an audit.json, from the predictions.csv beside it."""
    predictions = path.with_name("predictions.csv")
    try:
        audit = AuditResult.model_validate_json(path.read_bytes())
        data = Description.model_validate(audit.data)
    except (OSError, ValidationError):
        raise InputError(f"{path} is not an audit.json that was made with --data. Give one.") from None
    if not predictions.is_file():
        raise InputError(f"{predictions} does not exist. Keep it beside the audit.json that it belongs to.")
    run = score_file(predictions, refitted=False, seed=audit.seed, metric=None)
    return RunFile(path, run.model_copy(update={"data": data}))


def judge_against_baseline(result: RunFile, baseline: RunFile, margin: float | None = None) -> GateResult:
    """A model fails if the whole 95% interval of its change lies below -`margin`, which is 0 by default."""
    margin = 0.0 if margin is None else margin
    if not 0 <= margin < 1:
        raise InputError(f"The margin is {margin:g}, but must be at least 0 and under 1. Write 2% as 0.02.")
    files = [result, baseline]
    new, old = (file.result for file in files)
    findings = require_same_windows(files) + setup_findings([new, old])
    reasons = [finding.sentence for finding in findings if finding.severity == "warning"]
    notes = [finding.sentence for finding in findings if finding.severity == "note"]
    if new.metric != old.metric:
        reasons.append(f"The runs differ in metric ({new.metric}, {old.metric}).")
    if reasons:
        reasons.append("A change of score would say nothing of the models. Make both runs alike.")
        return GateResult(passed=False, reasons=reasons, notes=notes)

    reasons += [f"The result is incomplete: {name} {cause}" for name, cause in new.failed.items()]
    reasons += [f"The baseline is incomplete: {name} {cause}" for name, cause in old.failed.items()]
    if files[0].path.samefile(files[1].path):
        notes.append("The result and the baseline are the same file.")
    successors = _successors(new, old)
    for name in old.models:
        if name not in successors:
            reasons.append(f"{name} is in the baseline, but has no score in the result.")
            continue
        failed, sentence = _judge(Side(successors[name], [new]), Side(name, [old]), margin)
        if failed:
            reasons.append(sentence)
        else:
            notes.append(sentence)
    notes += [f"{name} has no baseline." for name in new.models if name not in successors.values()]
    if new.simulated or old.simulated:
        notes.append("These scores are from simulated data.")
    return GateResult(passed=not reasons, reasons=reasons, notes=notes)


def _successors(new: RunResult, old: RunResult) -> dict[str, str]:
    """For each model of the baseline, the model of the result that is held to it."""
    one_each = len(new.models) + len(new.failed) == 1 and len(old.models) + len(old.failed) == 1
    if one_each:  # they are meant to be compared, whatever they are called
        return dict(zip(old.models, new.models, strict=True))
    return {name: name for name in old.models if name in new.models}


def _judge(new: Side, old: Side, margin: float) -> tuple[bool, str]:
    """Whether the model fails, and a sentence that says why or why not."""
    after, before = measured_pair(new, old, old.runs[0].metric)
    change = measured_difference((new.model, old.model), after, before, new.refitted or old.refitted)
    name = new.model if new.model == old.model else f"{new.model}, against {old.model},"
    changed = f"{name} changed by {change.difference:+.3f}"
    if len(before.subjects) == 1:  # no interval could ever fail
        failed = change.difference < -margin - ROUNDING
        return (
            failed,
            f"{changed} in its one subject, which is held to the margin of {margin:g} as it stands.",
        )

    low, high = change.ci95
    changed += f" (95% interval {low:+.3f} to {high:+.3f})"
    if high < -margin:
        return True, f"{changed}: a regression beyond the margin of {margin:g}."
    if low >= -margin:
        return False, f"{changed}: no regression beyond the margin of {margin:g}."
    could_miss_a_collapse = (high - low) / 2 + margin >= before.value - before.chance
    fell_beyond_luck = change.difference + _BEYOND_LUCK * difference_counting_error(after, before) < -margin
    if could_miss_a_collapse and fell_beyond_luck:
        return True, (
            f"{changed}. That interval is too wide to reveal even a fall to chance, and on these windows "
            f"the score fell beyond the margin of {margin:g}."
        )
    return False, (
        f"{changed}: a regression is neither shown nor ruled out. "
        f"These subjects reliably reveal a fall of {min(margin + change.detectable, 1):.3f} or more."
    )
