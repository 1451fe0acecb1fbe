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
    """Score decoders under a protocol, and write result.json, predictions.csv and report.html.

    Args:
        model: Names, "file.py:name", an object, or a list or dict of them. By default, the paradigm's.
        protocol: A name, "file.py:name", a function or a scikit-learn splitter. By default "loso", or
            "cross-session" for one person's sessions.
        data: A source, as for `bench.load`, or a list of them. A study file also supplies what is left out.
        out: The folder to write. By default, a new one in reports/runs/.
        seed: The same seed gives the same result. By default, 0.
        seeds: Repeat the run under so many seeds, from `seed` up.
        shots: For "few-shot", the numbers of calibration trials of each class.
        jobs: How many cores to use. By default, all.
        set: Parameters, as in {"csp.filters": 4}.
        grid: Values to select among in each fold, as in {"csp.filters": [2, 4]}.
        modality: "eeg", "fnirs" or "both". By default, all that a model can use.
        metric: That of the scores and tests. By default, "auc" for `erp` and else "balanced-accuracy".
        order: How test windows are delivered: "recorded", "shuffled" or "reversed-blocks".
        device: Where networks train, such as "cuda".
        scheduler: The address of a Dask cluster to run the folds.
        resume: Reuse the saved folds of your own models. Right only if nothing that they read has changed.
        **options: Source options, as for `bench.load`.

    Returns:
        A `RunResult`, or the `StudyResult` of several runs. A model that raised is listed in `failed`.

    Examples:
        >>> result = bench.run("csp", data="simulated:subjects=3")
        >>> sorted(result.models["csp"].subjects)
        ['S01', 'S02', 'S03']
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
