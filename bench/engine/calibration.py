"""One fold at each calibration budget. The fit on the other subjects is made once, and serves them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bench.engine.delivery import Answers
from bench.engine.fitting import Fitted, Trainer
from bench.models.base import Predictor
from bench.protocols.folds import Fold
from bench.stats.shots import Budget

# The answers in each of the given delivery orders that can matter, and whether they had to be streamed.
Tested = tuple[dict[str, Answers], bool]
Test = Callable[[Predictor, Sequence[str]], Tested]


@dataclass(frozen=True, eq=False)
class FoldCurve:
    """It is empty for a fold without calibration."""

    answers: dict[Budget, Answers] = field(default_factory=dict)  # in the delivery order that is scored
    too_few: dict[int, str] = field(default_factory=dict)  # by shots: why those trials alone gave no model


def run_budgets(
    trainer: Trainer, fitted: Fitted, fold: Fold, seed: int, test: Test, orders: Sequence[str]
) -> tuple[Tested, FoldCurve]:
    """The test of the largest budget, which stands for the fold, and the curve. `orders[0]` is scored."""
    curve = FoldCurve()
    if not fold.calibration:
        return test(fitted.predictor, orders), curve
    scored = orders[0]
    largest = max(fold.calibration)
    for shots, rows in sorted(fold.calibration.items()):
        predictor = trainer.calibrated(fitted, fold, rows, seed)
        answers, streamed = test(predictor, orders if shots == largest else [scored])
        curve.answers[Budget(shots)] = answers[scored]
        if shots == 0:
            continue
        try:
            alone, _ = test(trainer.alone(fitted, rows, seed), [scored])
            curve.answers[Budget(shots, alone=True)] = alone[scored]
        except Exception as error:  # many models need more than a trial or two, which is no fault of theirs
            curve.too_few[shots] = f"{type(error).__name__}: {error}"
    return (answers, streamed), curve
