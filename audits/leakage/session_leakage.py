"""`session-leakage`: the signal tells who and when, which matters if the classes do too."""

from bench.audits.leakage.context import Context
from bench.audits.leakage.identification import identification
from bench.audits.result import CheckResult
from bench.engine.screen.grouping import grouping_finding, grouping_guesses

ID = "session-leakage"
_ADVICE = (
    "Record every class in every run, interleaved. Until then, trust only scores on recordings that "
    "training never saw, and compare with a control such as --channels eog."
)


def check(context: Context) -> CheckResult:
    """How well the signal tells subject and session, and whether classes coincide with them."""
    guesses = grouping_guesses(context.metadata)
    if not guesses and not context.metadata.stream.any():
        summary = "The data has a single session, and no runs to compare."
        return CheckResult(id=ID, status="skip", summary=summary, applicable=False)

    identified = identification(context.windows)
    evidence = {
        "from_signal": identified,
        "label_from": {guess.predictor: guess.evidence() for guess in guesses},
    }
    finding = grouping_finding(guesses)
    if finding:
        summary = finding.sentence + _described(identified)
        return CheckResult(id=ID, status="warn", summary=summary, evidence=evidence, advice=_ADVICE)
    summary = "Classes do not coincide with subjects, sessions or recordings." + _described(identified)
    return CheckResult(id=ID, status="pass", summary=summary, evidence=evidence)


def _described(identified: dict[str, dict[str, float]]) -> str:
    if not identified:
        return ""
    ways = [
        f"the {unit} with accuracy {scores['accuracy']:.2f} (chance {scores['chance']:.2f})"
        for unit, scores in identified.items()
    ]
    return f" The signal tells {' and '.join(ways)}."
