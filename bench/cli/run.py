from typing import Annotated, Any

import typer

from bench.cli.options import Device, Jobs, Modality, Out, Seed, Set
from bench.cli.source_options import DataOption, with_source_options


@with_source_options
def command(
    model: Annotated[
        list[str], typer.Option(metavar="M[,M...]", help="Names from `bench list`, file.py:name, or a ZIP.")
    ],
    protocol: Annotated[
        str, typer.Option(metavar="P", help="A name from `bench list`, or file.py:name.")
    ] = "loso",
    data: DataOption = "simulated",
    out: Out = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    settings: Set = None,
    modality: Modality = None,
    order: Annotated[
        str, typer.Option(metavar="recorded|shuffled|reversed-blocks", help="How test windows are delivered.")
    ] = "recorded",
    device: Device = "cpu",
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run folds on a Dask cluster.")
    ] = None,
    *,
    options: dict[str, Any],
) -> None:
    """Score decoders on people they have not seen."""
    from bench.api.run import failure_error, run
    from bench.report.run_terminal import print_run

    result = run(
        model, protocol, data, out=out, seed=seed, jobs=jobs, set=settings, modality=modality, order=order,
        device=device, scheduler=scheduler, **options,
    )  # fmt: skip
    print_run(result)
    if result.failed:
        raise failure_error(result.failed)
