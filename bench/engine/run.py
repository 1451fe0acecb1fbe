"""A run: models and planned folds in, its result and predictions out. It writes no result file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.windows import Windows
from bench.engine.artefacts.check import check_artefacts
from bench.engine.artefacts.findings import artefact_findings
from bench.engine.evaluate import Evaluation, RunSettings, evaluate
from bench.engine.plan import Plan
from bench.models.base import Decoder
from bench.models.entry import Entry
from bench.models.registry import plain_spelling
from bench.results.controls import Controls
from bench.results.data_findings import data_findings
from bench.results.finding import Finding, finding_fields
from bench.results.pairing import windows_digest
from bench.results.paradigm import paradigm_metric, paradigm_transfer_rate
from bench.results.run import ModelResult, OrderScore, RunResult
from bench.results.score_findings import score_findings
from bench.stats.cells import count_cells
from bench.stats.measurement import Metric, measure, obstacle
from bench.stats.paired import all_differences
from bench.stats.predictions import Predictions
from bench.stats.summary import summarise


@dataclass(frozen=True, eq=False)
class FinishedRun:
    result: RunResult
    predictions: dict[str, Predictions]  # by model, in the delivery order that was scored


def run_models(
    windows: Windows,
    entries: Sequence[Entry],
    plan: Plan,
    settings: RunSettings,
    metric: Metric | None = None,
) -> FinishedRun:
    """A model that gets no score is listed in the result's `failed`. If none gets one, InputError is raised.

    Without a `metric`, the data's paradigm chooses it.
    """
    metric = metric or paradigm_metric(windows.description)
    evaluations = evaluate(windows, entries, plan.folds, settings)
    failed = {}
    models = {}
    for entry in entries:
        evaluation = evaluations[entry.name]
        cause = evaluation.error or obstacle(count_cells(evaluation.predictions[settings.order]), metric)
        if cause:
            failed[entry.name] = cause
            continue
        model = _model_result(entry, evaluation, plan, settings, metric)
        model.transfer_rate = paradigm_transfer_rate(windows.description, model.cells)
        models[entry.name] = model
    if not models:
        raise failure_error(failed)

    predictions = {name: evaluations[name].predictions[settings.order] for name in models}
    cells = {name: model.cells for name, model in models.items()}
    eeg_cells = {name: model.cells for name, model in models.items() if "eeg" in model.modalities}
    controls = check_artefacts(windows, plan, eeg_cells, metric) if eeg_cells else Controls()
    findings = [
        *artefact_findings(controls),
        *plan.findings,
        *data_findings(windows.description),
        *score_findings(models, plan.refitted),
        *_model_findings(entries, models),
    ]
    result = RunResult(
        protocol=plan.protocol,
        seed=settings.seed,
        order=settings.order,
        device=settings.device,
        metric=metric,
        data=windows.description,
        classes=list(windows.metadata.classes),
        test_windows_sha256=windows_digest(next(iter(predictions.values()))),
        refitted=plan.refitted,
        models=models,
        failed=failed,
        differences=all_differences(cells, plan.refitted, metric),
        controls=controls.scores,
        skipped_controls=controls.skipped,
        **finding_fields(findings),
    )
    return FinishedRun(result, predictions)


def failure_error(failed: Mapping[str, str]) -> InputError:
    """`failed` holds the cause for each model."""
    causes = " ".join(f"{name} {cause.rstrip('.')}." for name, cause in failed.items())
    return InputError(
        f"{causes} Mend the cause and run the command again. Finished folds are saved; "
        "those of your own models are reused only with --resume."
    )


def _model_result(
    entry: Entry, evaluation: Evaluation, plan: Plan, settings: RunSettings, metric: Metric
) -> ModelResult:
    decoder = entry.build()
    scored = evaluation.predictions[settings.order]
    order_matters = any(
        (other.predicted != scored.predicted).any() for other in evaluation.predictions.values()
    )
    orders = {}
    if decoder.stateful or order_matters:
        for order, predictions in evaluation.predictions.items():
            measured = measure(count_cells(predictions), metric)
            orders[order] = OrderScore(score=measured.value, ci95=measured.interval(plan.refitted))
    return ModelResult(
        **dict(summarise(scored, plan.refitted, settings.seed, metric)),
        parameters=_parameters(entry, decoder),
        modalities=list(entry.layout),
        folds=evaluation.folds,
        seconds=sum(fold.seconds for fold in evaluation.folds),
        orders=orders,
        streamed=evaluation.streamed,
    )


def _parameters(entry: Entry, decoder: Decoder) -> dict[str, Any]:
    """Those that a grid searches are listed under `grid`. Each fold records the values that it selected."""
    parameters = decoder.described()
    if not entry.variants:
        return parameters
    searched = set(map(plain_spelling, entry.grid_setting))

    def fixed(values: Mapping[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in values.items() if plain_spelling(key) not in searched}
        # The settings of a user's estimator or function lie one level down.
        return {key: fixed(value) if isinstance(value, dict) else value for key, value in kept.items()}

    return fixed(parameters) | {"grid": [variant.grid_setting for variant in entry.variants]}


def _model_findings(entries: Sequence[Entry], models: Mapping[str, ModelResult]) -> list[Finding]:
    tuned = [name for name, model in models.items() if any(fold.selected for fold in model.folds)]
    findings = []
    for entry in entries:
        name = entry.name
        if name not in models:
            continue
        if entry.brings_weights:
            sentence = (
                f"{name} may bring weights of its own. "
                "Its score holds only if they never met the test subjects."
            )
            findings.append(Finding("own-weights", "warning", sentence))
        if models[name].streamed:
            sentence = (
                f"{name} answers a batch differently from one window at a time, so it is scored streamed."
            )
            findings.append(Finding("streamed", "note", sentence))
        if tuned and name not in tuned and not entry.built_in:
            sentence = (
                f"Parameters were selected for {abridged(tuned)}, but not for {name}. "
                "Unless it tunes itself, give it a --grid for a fair comparison."
            )
            findings.append(Finding("untuned", "note", sentence))
    return findings
