"""`bench run`: how well do these decoders work on people they have not seen?"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.data.sources import DEFAULT_SOURCE, Data
from bench.engine.entries import Models, Parameters, with_grid
from bench.engine.evaluate import RunSettings
from bench.engine.plan import ProtocolLike
from bench.results.run import RunResult
from bench.stats.measurement import parse_metric
from bench.studies.as_data import needs_several_runs, study_in, with_choices_of
from bench.studies.overrides import Overrides
from bench.studies.single_run import single_run


def run(
    model: Models | None = None,
    protocol: ProtocolLike | None = None,
    data: Data | list[Data] = DEFAULT_SOURCE,
    *,
    out: str | Path | None = None,
    seed: int | None = None,
    seeds: int | Sequence[int] | None = None,
    shots: str | int | Sequence[int] | None = None,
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
) -> RunResult | Any:
    """Score decoders under a protocol, and write result.json, predictions.csv and report.html to `out`.

    The arguments are the command's flags; `options` shape the source, as for `bench.load`. A model that
    raises is listed in the result's `failed`, and the others finish. If all fail, InputError is raised.
    `metric` is that of the scores and their tests: by default AUC for `erp`, and else balanced accuracy.
    Without a `model`, the baselines of the data's paradigm run, with `adaptive`.
    `grid` gives values to select among in each fold, as in {"csp.filters": [2, 4]}. `resume` reuses the saved
    folds of your own models, which is right only if nothing that they read has changed.
    `shots` are the calibration budgets of the protocol few-shot, in trials of each class, as in [0, 2, 5].
    `seeds` repeats the run under so many seeds, from `seed` up. What is left out is taken from a study file
    that is given as `data`; otherwise the protocol is loso, and the seed 0.
    Several sources, or a file that asks for several runs, give the StudyResult of `bench.study`.
    """
    sources = list(data) if isinstance(data, list | tuple) else [data]
    file = study_in(sources[0]) if len(sources) == 1 else None
    resume = resume or (file is not None and file.resume)
    settings = RunSettings(seed or 0, order, device, jobs, scheduler, resume)
    parameters = with_grid(set, grid)
    given = Overrides(
        sources, model, parameters, protocol, modality, parse_metric(metric), seed, seeds, options
    ).with_shots(shots)
    if len(sources) > 1 or (file is not None and needs_several_runs(file, modality)):
        from bench.api.study import run_study

        return run_study(file, replace(given, data=()) if file else given, settings, out)
    return single_run(with_choices_of(file, given), settings, out)
