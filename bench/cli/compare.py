from pathlib import Path
from typing import Annotated

import typer

from bench.cli.options import Out


def command(
    runs: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUN_DIR...", help="What `bench run` or `bench score` wrote: a run or a study."
        ),
    ],
    out: Out = None,
    against: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Test only the pairs with this decoder.")
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A metric as for `bench run`.  [default: the runs' own]"),
    ] = None,
) -> None:
    """Compare decoders by their paired differences over subjects."""
    from bench.api.compare import compare
    from bench.report.render.terminal import print_report

    print_report(compare(runs, out=out, against=against, metric=metric))
