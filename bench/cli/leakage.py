from typing import Annotated, Any

import typer

from bench.audits import defaults
from bench.cli.options import Out
from bench.cli.source_options import DataOption, with_source_options


@with_source_options
def command(
    data: DataOption = "simulated",
    protocol: Annotated[
        str | None,
        typer.Option(metavar="P", help="The split to audit.  [default: the source's own, else loso]"),
    ] = None,
    out: Out = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="M", help="The decoder that the checks fit.  [default: a quick linear one]"),
    ] = None,
    parameters: Annotated[
        list[str] | None, typer.Option("--set", metavar="MODEL.PARAM=VALUE", help="A parameter of --model.")
    ] = None,
    permutations: Annotated[
        int, typer.Option(metavar="N", help="How often to permute the labels.")
    ] = defaults.PERMUTATIONS,
    seed: Annotated[int, typer.Option(metavar="N", help="Seed of the permutations and shuffles.")] = 0,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Workers.  [default: every core]")] = None,
    *,
    options: dict[str, Any],
) -> None:
    """Check a dataset and its split for leakage and confounds."""
    from bench.api.leakage import leakage
    from bench.report.render.terminal import print_report

    audit = leakage(
        data,
        protocol,
        out=out,
        model=model,
        set=parameters,
        permutations=permutations,
        seed=seed,
        jobs=jobs,
        **options,
    )
    print_report(audit)
    raise typer.Exit(0 if audit.passed else 1)
