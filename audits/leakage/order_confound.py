"""`order-confound`: position, or the previous label, predicts the label."""

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.engine.screen.design import order_clues, order_finding

ID = "order-confound"


def check(context: Context) -> CheckResult:
    """How well position or the previous label predicts the label."""
    clues, classes = order_clues(context.metadata), len(context.metadata.classes)
    if not clues:
        summary = "No session holds more than one class, so there is no order of classes to examine."
        return CheckResult(id=ID, status="skip", summary=summary, applicable=False)
    best, finding = max(clues, key=lambda clue: clue.score), order_finding(clues, classes)
    clean = (
        f"Order gives the label no better than it gives shuffled labels: at best {best.score:.2f}, "
        f"from {best.name}, where chance is {1 / classes:.2f}."
    )
    return CheckResult(
        id=ID,
        status="warn" if finding else "pass",
        summary=finding or clean,
        evidence={
            "chance": round(1 / classes, 4),
            "label_from": {clue.name: clue.evidence() for clue in clues},
        },
        advice=finding
        and "Randomise the order of the classes for each subject. Until then, check an adaptive "
        "decoder with --order shuffled and --order reversed-blocks.",
    )
