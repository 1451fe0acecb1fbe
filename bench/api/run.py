"""`bench run`: how well do these decoders work on people they have not seen?"""

from pathlib import Path
from typing import Any

from bench.core.output import output_folder
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.engine.entries import Models, Parameters, make_entries, with_grid
from bench.engine.evaluate import RunSettings
from bench.engine.plan import ProtocolLike, plan_folds
from bench.engine.run import run_models
from bench.engine.usual_models import usual_entries
from bench.report.files import write_run
from bench.results.run import RunResult
from bench.stats.measurement import parse_metric


def run(
    model: Models | None = None,
    protocol: ProtocolLike = "loso",
    data: Data = DEFAULT_SOURCE,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
    set: Parameters = None,
    grid: Parameters = None,
    modality: str | None = None,
    metric: str | None = None,
    order: str = "recorded",
    device: str = "cpu",
    scheduler: str | None = None,
    resume: bool = False,
    **options: Any,
) -> RunResult:
    """Score decoders under a protocol, and write result.json, predictions.csv and report.html to `out`.

    The arguments are the command's flags; `options` shape the source, as for `bench.load`. A model that
    raises is listed in the result's `failed`, and the others finish. If all fail, InputError is raised.
    `metric` is that of the scores and their tests: by default AUC for `erp`, and else balanced accuracy.
    Without a `model`, the baselines of the data's paradigm run, with `adaptive`.
    `grid` gives values to select among in each fold, as in {"csp.filters": [2, 4]}. `resume` reuses the saved
    folds of your own models, which is right only if nothing that they read has changed.
    """
    settings = RunSettings(seed, order, device, jobs, scheduler, resume)
    parameters = with_grid(set, grid)
    chosen_metric = parse_metric(metric)
    windows = load(data, **options)
    plan = plan_folds(windows, protocol, seed, jobs)
    if model is None:
        entries, left_out = usual_entries(windows, parameters, modality)
        plan.findings.extend(left_out)
    else:
        entries = make_entries(model, parameters, windows, modality)
    with output_folder(out, "run") as folder:
        finished = run_models(windows, entries, plan, settings, chosen_metric)
        write_run(finished.result, finished.predictions, folder)
    return finished.result
