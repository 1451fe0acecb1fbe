"""A run: models and planned folds in, its result and predictions out. It writes no result file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench.core.errors import InputError
from bench.data.windows import Windows
from bench.engine.evaluate import Evaluation, RunSettings, evaluate
from bench.engine.plan import Plan
from bench.models.entry import Entry
from bench.results.data_findings import data_findings
from bench.results.finding import Finding, finding_fields
from bench.results.run import ModelResult, OrderScore, RunResult
from bench.results.score_findings import score_findings
from bench.stats.cells import count_cells
from bench.stats.intervals import estimate_score
from bench.stats.paired import all_differences
from bench.stats.predictions import Predictions
from bench.stats.summary import summarise


@dataclass(frozen=True, eq=False)
class FinishedRun:
    result: RunResult
    predictions: dict[str, Predictions]  # by model, in the delivery order that was scored


def run_models(windows: Windows, entries: Sequence[Entry], plan: Plan, settings: RunSettings) -> FinishedRun:
    """A model that raises is listed in the result's `failed`. If all fail, InputError is raised."""
    evaluations = evaluate(windows, entries, plan.folds, settings)
    failed = {name: evaluation.error for name, evaluation in evaluations.items() if evaluation.error}
    if len(failed) == len(entries):
        raise failure_error(failed)

    finished = [entry for entry in entries if entry.name not in failed]
    predictions = {entry.name: evaluations[entry.name].predictions[settings.order] for entry in finished}
    models = {entry.name: _model_result(entry, evaluations[entry.name], plan, settings) for entry in finished}
    findings = [
        *plan.findings,
        *data_findings(windows.description),
        *score_findings(models),
        *_model_findings(models),
    ]
    result = RunResult(
        protocol=plan.protocol,
        seed=settings.seed,
        order=settings.order,
        device=settings.device,
        data=windows.description,
        classes=list(windows.metadata.classes),
        refitted=plan.refitted,
        models=models,
        failed=failed,
        differences=all_differences({name: model.cells for name, model in models.items()}, plan.refitted),
        **finding_fields(findings),
    )
    return FinishedRun(result, predictions)


def failure_error(failed: Mapping[str, str]) -> InputError:
    """`failed` holds the cause for each model."""
    causes = " ".join(f"{name} {cause.rstrip('.')}." for name, cause in failed.items())
    return InputError(f"{causes} Finished folds are saved, so mend the cause and run the command again.")


def _model_result(entry: Entry, evaluation: Evaluation, plan: Plan, settings: RunSettings) -> ModelResult:
    decoder = entry.build()
    scored = evaluation.predictions[settings.order]
    order_matters = any(
        (other.predicted != scored.predicted).any() for other in evaluation.predictions.values()
    )
    orders = {}
    if decoder.stateful or order_matters:
        for order, predictions in evaluation.predictions.items():
            estimate = estimate_score(count_cells(predictions), plan.refitted)
            orders[order] = OrderScore(score=estimate.value, ci95=estimate.interval())
    return ModelResult(
        **dict(summarise(scored, plan.refitted, settings.seed)),
        parameters=decoder.described(),
        modalities=list(entry.layout),
        folds=evaluation.folds,
        seconds=sum(fold.seconds for fold in evaluation.folds),
        orders=orders,
        streamed=evaluation.streamed,
    )


def _model_findings(models: Mapping[str, ModelResult]) -> list[Finding]:
    findings = []
    for name, model in models.items():
        # A submission has a `sha256`, and braindecode's weights are named by `pretrained`.
        if "sha256" in model.parameters or "pretrained" in model.parameters.get("arguments", {}):
            sentence = (
                f"{name} may bring weights of its own. "
                "Its score holds only if they never met the test subjects."
            )
            findings.append(Finding("own-weights", "warning", sentence))
        if model.streamed:
            sentence = (
                f"{name} answers a batch differently from one window at a time, so it is scored streamed."
            )
            findings.append(Finding("streamed", "note", sentence))
    return findings
