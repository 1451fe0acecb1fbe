import sys
from typing import Annotated, Any

import typer

from bench.cli.options import Device, Jobs, Metric, Modality, Out, Set
from bench.cli.source_options import SOURCE_HELP, with_source_options
from bench.studies import SHIPPED


@with_source_options
def command(
    study: Annotated[
        str | None, typer.Argument(metavar="[STUDY]", help=f"A study file, or {' or '.join(SHIPPED)}.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="M[,M...]",
            help="Names from `bench list`, file.py:name, or a ZIP.  [default: the paradigm's]",
        ),
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="P",
            help="A name from `bench list`, or file.py:name.  [default: loso; for one person, cross-session]",
        ),
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SOURCE",
            help=f"{SOURCE_HELP} Give several to compare across datasets.  [default: simulated]",
        ),
    ] = None,
    out: Out = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The same seed gives the same result.  [default: 0]")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Repeat under N seeds, refitting only what is random.")
    ] = None,
    shots: Annotated[
        str | None,
        typer.Option(
            metavar="K,K,...", help="Calibration trials per class, for few-shot.  [default: 0,2,5,10]"
        ),
    ] = None,
    jobs: Jobs = None,
    settings: Set = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODEL.PARAM=A,B,...", help="Select among these values in each fold; may be repeated."
        ),
    ] = None,
    modality: Modality = None,
    metric: Metric = None,
    order: Annotated[
        str, typer.Option(metavar="recorded|shuffled|reversed-blocks", help="How test windows are delivered.")
    ] = "recorded",
    device: Device = "cpu",
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run folds on a Dask cluster.")
    ] = None,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Reuse your own models' saved folds: nothing they read has changed."),
    ] = False,
    *,
    options: dict[str, Any],
) -> None:
    """Score decoders on people they have not seen, or run a whole study."""
    from bench.engine.run import failure_error
    from bench.report.render.terminal import print_report
    from bench.studies.as_data import lists_models

    data = data or []
    flags = {
        "model": model or None,
        "protocol": protocol,
        "out": out,
        "seed": seed,
        "seeds": seeds,
        "shots": shots,
        "jobs": jobs,
        "set": settings,
        "grid": grid,
        "modality": modality,
        "metric": metric,
        "order": order,
        "device": device,
        "scheduler": scheduler,
        "resume": resume,
        **options,
    }
    if study is None and not model and len(data) == 1 and lists_models(data[0]):
        study, data = data[0], []
    result = _result(study, data, flags)
    print_report(result)
    if result.failed:
        raise failure_error(result.failed)


def _result(file: str | None, data: list[str], flags: dict[str, Any]) -> Any:
    if file is None and len(data) <= 1:
        from bench.api.run import run

        return run(data=data[0], **flags) if data else run(**flags)
    from bench.api.study import study

    return study(file, data, progress=lambda name: print(f"Running {name}", file=sys.stderr), **flags)
