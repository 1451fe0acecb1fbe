from typing import Annotated, Any

import typer

from bench.cli.options import Device, Jobs, Modality, Out, Seed, Set
from bench.cli.source_options import DataOption, with_source_options


@with_source_options
def command(
    model: Annotated[str, typer.Option(metavar="M", help="A name from `bench list`, or file.py:name.")],
    data: DataOption = "simulated",
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="P",
            help="One that holds out subjects, or one person's sessions.  [default: loso or organiser]",
        ),
    ] = None,
    out: Out = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    settings: Set = None,
    modality: Modality = None,
    device: Device = "cpu",
    max_windows: Annotated[int, typer.Option(metavar="N", help="The most test windows to explain.")] = 600,
    *,
    options: dict[str, Any],
) -> None:
    """Show what a decoder relies on, in people it has not seen."""
    from bench.api.explain import explain
    from bench.report.render.terminal import print_report

    result = explain(
        model,
        data,
        protocol=protocol,
        out=out,
        seed=seed,
        jobs=jobs,
        set=settings,
        modality=modality,
        device=device,
        max_windows=max_windows,
        **options,
    )
    print_report(result)
