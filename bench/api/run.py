"""`bench run`: how well do these decoders work on people they have not seen?"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.files import write_text
from bench.core.output import output_folder
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.data.windows import Description
from bench.engine.entries import Models, Parameters, make_entries
from bench.engine.evaluate import Evaluation, RunSettings, evaluate
from bench.engine.plan import Plan, ProtocolLike, plan_folds
from bench.models.entry import Entry
from bench.report.render.html import write_report
from bench.results.run import ModelResult, OrderScore, RunResult
from bench.results.spreadsheet import write_predictions
from bench.stats.cells import count_cells
from bench.stats.intervals import estimate_score
from bench.stats.paired import all_differences
from bench.stats.summary import remarks, summarise


def run(
    model: Models,
    protocol: ProtocolLike = "loso",
    data: Data = DEFAULT_SOURCE,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
    set: Parameters = None,
    modality: str | None = None,
    order: str = "recorded",
    device: str = "cpu",
    scheduler: str | None = None,
    **options: Any,
) -> RunResult:
    """Score decoders under a protocol, and write result.json, predictions.csv and report.html to `out`.

    The arguments are the command's flags; `options` shape the source, as for `bench.load`. A model that
    raises is listed in the result's `failed`, and the others finish. If all fail, InputError is raised.
    """
    settings = RunSettings(seed, order, device, jobs, scheduler)
    windows = load(data, **options)
    plan = plan_folds(windows, protocol, seed)
    entries = make_entries(model, set, windows, modality)
    folder = output_folder(out, "run")
    evaluations = evaluate(windows, entries, plan.folds, settings)

    failed = {name: evaluation.error for name, evaluation in evaluations.items() if evaluation.error}
    if len(failed) == len(entries):
        raise failure_error(failed)
    models = {
        entry.name: _model_result(entry, evaluations[entry.name], plan, settings)
        for entry in entries
        if entry.name not in failed
    }
    result = RunResult(
        protocol=plan.protocol,
        seed=seed,
        order=order,
        device=device,
        data=windows.description,
        classes=list(windows.metadata.classes),
        refitted=plan.refitted,
        models=models,
        failed=failed,
        differences=all_differences({name: scores.cells for name, scores in models.items()}, plan.refitted),
        findings=[
            *plan.findings,
            *_data_findings(windows.description),
            *remarks(models),
            *_model_findings(models),
        ],
        folder=folder,
    )
    predictions = {name: evaluations[name].predictions[order] for name in models}
    write_predictions(folder / "predictions.csv", result.classes, predictions)
    write_text(folder / "result.json", result.model_dump_json(indent=1) + "\n")
    write_report(result, folder, predictions=predictions)
    return result


def failure_error(failed: Mapping[str, str]) -> InputError:
    causes = " ".join(f"{name} {cause.rstrip('.')}." for name, cause in failed.items())
    return InputError(f"{causes} Finished folds are saved, so mend the cause and run the command again.")


def _model_result(entry: Entry, evaluation: Evaluation, plan: Plan, settings: RunSettings) -> ModelResult:
    decoder, scored = entry.build(), evaluation.predictions[settings.order]
    orders = {}
    if decoder.stateful or any(
        (each.predicted != scored.predicted).any() for each in evaluation.predictions.values()
    ):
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


def _data_findings(data: Description) -> list[str]:
    counts = {
        "hold NaN or infinite samples": data.non_finite_windows,
        "have a flat channel": data.flat_channel_windows,
    }
    return [
        f"{count} of {data.windows} windows {fault}; they are kept."
        for fault, count in counts.items()
        if count
    ]


def _model_findings(models: Mapping[str, ModelResult]) -> list[str]:
    # A submission has a `sha256`, and braindecode's weights are named by `pretrained`.
    shipped = [
        f"{name} may bring weights of its own. Its score holds only if they never met the test subjects."
        for name, model in models.items()
        if "sha256" in model.parameters or "pretrained" in model.parameters.get("arguments", {})
    ]
    return shipped + [
        f"{name} answers a batch differently from one window at a time, so it is scored streamed."
        for name, model in models.items()
        if model.streamed
    ]
