"""`order-confound`: position, or the previous label, predicts the label."""

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.engine.screen.order import order_finding, order_guesses

ID = "order-confound"
_ADVICE = (
    "Randomise the order of the classes for each subject. Until then, check an adaptive decoder with "
    "--order shuffled and --order reversed-blocks."
)


def check(context: Context) -> CheckResult:
    """How well position or the previous label predicts the label."""
    guesses = order_guesses(context.metadata)
    if guesses is None:
        summary = "No session holds more than one class, so there is no order of classes to examine."
        return CheckResult(id=ID, status="skip", summary=summary, applicable=False)

    classes = len(context.metadata.classes)
    evidence = {
        "chance": round(1 / classes, 4),
        "label_from": {guess.predictor: guess.evidence() for guess in guesses.all},
    }
    finding = order_finding(guesses, classes)
    if finding:
        return CheckResult(id=ID, status="warn", summary=finding.sentence, evidence=evidence, advice=_ADVICE)
    best = max(guesses.all, key=lambda guess: guess.score)
    summary = (
        f"Order gives the label no better than it gives shuffled labels: at best {best.score:.2f}, "
        f"from {best.predictor}, where chance is {1 / classes:.2f}."
    )
    return CheckResult(id=ID, status="pass", summary=summary, evidence=evidence)
