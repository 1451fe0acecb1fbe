"""A run: models and planned folds in, its result and predictions out. It writes no result file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from textwrap import shorten
from typing import Any

from pydantic_core import to_jsonable_python

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.engine.artefacts.check import check_artefacts
from bench.engine.artefacts.findings import artefact_findings
from bench.engine.evaluate import Evaluation, RunSettings
from bench.engine.plan import Plan
from bench.engine.seeds import SeededEvaluator
from bench.models.adapters.wrapper import Wrapper
from bench.models.base import Decoder
from bench.models.entry import Entry
from bench.models.registry import plain_spelling
from bench.results.controls import Controls
from bench.results.data_findings import data_findings
from bench.results.finding import Finding, finding_fields
from bench.results.pairing import windows_digest
from bench.results.paradigm import paradigm_transfer_rate
from bench.results.run import FoldRecord, ModelResult, OrderScore, RunResult
from bench.results.score_findings import score_findings
from bench.stats.cells import count_cells
from bench.stats.measurement import Metric, obstacle
from bench.stats.paired import all_differences
from bench.stats.predictions import Predictions
from bench.stats.shots import CurvePredictions, summarise_shots
from bench.stats.summary import Scores, summarise_seeds

_LONGEST_CAUSE = 160  # characters of a model's error that a finding quotes


@dataclass(frozen=True, eq=False)
class FinishedRun:
    result: RunResult
    predictions: dict[str, dict[int, Predictions]]  # by model and seed, in the delivery order that was scored
    curves: dict[str, CurvePredictions]  # by model, if the protocol calibrates


def run_models(evaluator: SeededEvaluator, plans: Mapping[int, Plan]) -> FinishedRun:
    """`plans` is by seed.

    A model that gets no score is listed in the result's `failed`. If none gets one, InputError is raised.
    """
    windows, entries, settings = evaluator.windows, evaluator.entries, evaluator.settings
    metric = settings.metric_for(windows)
    evaluations = {seed: evaluator.evaluate(plan.folds, seed) for seed, plan in plans.items()}
    first_seed, plan = next(iter(plans.items()))
    failed = {}
    models = {}
    predictions = {}
    curves = {}
    for entry in entries:
        by_seed = {seed: evaluations[seed][entry.name] for seed in plans}
        cause = _cause_of_no_score(by_seed.values(), settings.order, metric)
        if cause:
            failed[entry.name] = cause
            continue
        predictions[entry.name] = {seed: each.predictions[settings.order] for seed, each in by_seed.items()}
        model = _model_result(entry, by_seed, plan, settings, metric)
        model.transfer_rate = paradigm_transfer_rate(windows.description, model.cells_by_seed)
        curve = _curve(by_seed)
        if curve:
            curves[entry.name] = curve
            model.shots = summarise_shots(curve, plan.refitted, metric)
        models[entry.name] = model
    if not models:
        raise failure_error(failed)
    plan = replace(plan, findings=[*plan.findings, *_too_few_findings(evaluations[first_seed])])
    result = _result(evaluator, first_seed, plan, metric, models, failed, predictions)
    return FinishedRun(result, predictions, curves)


def _curve(by_seed: Mapping[int, Evaluation]) -> CurvePredictions:
    """The budgets that have answers under every seed."""
    curve = {}
    for budget in next(iter(by_seed.values())).budgets:
        if all(budget in evaluation.budgets for evaluation in by_seed.values()):
            curve[budget] = {seed: evaluation.budgets[budget] for seed, evaluation in by_seed.items()}
    return curve


def _too_few_findings(evaluations: Mapping[str, Evaluation]) -> list[Finding]:
    findings = []
    for name, evaluation in evaluations.items():
        if evaluation.too_few:
            budgets = sorted(evaluation.too_few)
            cause = shorten(evaluation.too_few[budgets[-1]], _LONGEST_CAUSE)
            sentence = (
                f"{name} cannot be trained on the calibration trials alone at these shots, so it has no "
                f"such score there: {', '.join(map(str, budgets))} ({cause})."
            )
            findings.append(Finding("too-few-alone", "note", sentence))
    return findings


def _cause_of_no_score(evaluations: Iterable[Evaluation], order: str, metric: Metric) -> str | None:
    for evaluation in evaluations:
        cause = evaluation.error or obstacle(count_cells(evaluation.predictions[order]), metric)
        if cause:
            return cause
    return None


def _result(
    evaluator: SeededEvaluator,
    seed: int,
    plan: Plan,
    metric: Metric,
    models: dict[str, ModelResult],
    failed: dict[str, str],
    predictions: Mapping[str, Mapping[int, Predictions]],
) -> RunResult:
    """`seed` and `plan` are the first."""
    windows, entries, settings = evaluator.windows, evaluator.entries, evaluator.settings
    measured = {name: model.measured(metric) for name, model in models.items()}
    eeg_cells = {name: model.cells for name, model in models.items() if "eeg" in model.modalities}
    controls = check_artefacts(windows, plan, eeg_cells, metric) if eeg_cells else Controls()
    findings = [
        *artefact_findings(controls),
        *plan.findings,
        *data_findings(windows.description),
        *score_findings(models, plan.refitted),
        *_model_findings(entries, models),
    ]
    return RunResult(
        protocol=plan.protocol,
        seed=seed,
        order=settings.order,
        device=settings.device,
        metric=metric,
        data=windows.description,
        classes=list(windows.metadata.classes),
        test_windows_sha256=windows_digest(next(iter(predictions.values()))[seed]),
        refitted=plan.refitted,
        models=models,
        failed=failed,
        differences=all_differences(measured, plan.refitted),
        controls=controls.scores,
        skipped_controls=controls.skipped,
        **finding_fields(findings),
    )


def failure_error(failed: Mapping[str, str]) -> InputError:
    """`failed` holds the cause for each model."""
    causes = " ".join(f"{name} {cause.rstrip('.')}." for name, cause in failed.items())
    return InputError(
        f"{causes} Mend the cause and run the command again. Finished folds are saved; "
        "those of your own models are reused only with --resume."
    )


def _model_result(
    entry: Entry, by_seed: Mapping[int, Evaluation], plan: Plan, settings: RunSettings, metric: Metric
) -> ModelResult:
    def scores_in(order: str) -> Scores:
        predictions = {seed: evaluation.predictions[order] for seed, evaluation in by_seed.items()}
        return summarise_seeds(predictions, plan.refitted, metric)

    decoder = entry.build()
    first = next(iter(by_seed.values()))
    scored = first.predictions[settings.order]
    scores = scores_in(settings.order)
    order_matters = any((other.predicted != scored.predicted).any() for other in first.predictions.values())
    orders = {}
    if decoder.stateful or order_matters:
        for order in first.predictions:
            in_order = scores if order == settings.order else scores_in(order)
            orders[order] = OrderScore(score=in_order.score, ci95=in_order.ci95)
    return ModelResult(
        **dict(scores),
        method=_method(decoder),
        parameters=recorded_parameters(entry, decoder),
        searched=_searched(entry, decoder, first.folds),
        modalities=list(entry.layout),
        folds=first.folds,
        seconds=sum(fold.seconds for evaluation in by_seed.values() for fold in evaluation.folds),
        orders=orders,
        streamed=any(evaluation.streamed for evaluation in by_seed.values()),
    )


def _method(decoder: Decoder) -> str:
    """A user's model goes by its steps, and a `Decoder` by the first line of its docstring."""
    if isinstance(decoder, Wrapper):
        return f"{', then '.join(decoder.step_names())}."
    docstring = type(decoder).__doc__ or type(decoder).__name__
    return docstring.strip().partition("\n")[0].rstrip(".") + "."


def _searched(entry: Entry, decoder: Decoder, folds: Sequence[FoldRecord]) -> dict[str, list[Any]]:
    """From `--grid`, and from the decoder's own grid if the protocol searched that."""
    settings = [variant.grid_setting for variant in entry.variants]
    settings += to_jsonable_python(decoder.candidates(), fallback=repr)
    searched: dict[str, list[Any]] = {name: [] for fold in folds for name in fold.selected}
    for setting in settings:
        for name, value in setting.items():
            if name in searched and value not in searched[name]:
                searched[name].append(value)
    return searched


def recorded_parameters(entry: Entry, decoder: Decoder) -> dict[str, Any]:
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
    tuned = [name for name, model in models.items() if model.searched]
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
    baselines = [entry for entry in entries if entry.built_in and entry.name in models.keys() - tuned]
    untuned = [entry.name for entry in baselines if tuned and len(entry.build().candidates()) > 1]
    if untuned:
        sentence = (
            f"Parameters were selected for {abridged(tuned)}, but not for {abridged(untuned)}. "
            "For a fair comparison, --protocol nested tunes the built-in decoders too."
        )
        findings.append(Finding("untuned", "note", sentence))
    return findings
