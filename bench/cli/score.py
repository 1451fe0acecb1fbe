from pathlib import Path
from typing import Annotated

import typer

from bench.cli.options import Out, Seed


def command(
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS_CSV", help="A table with subject, label and predicted.")
    ],
    out: Out = None,
    refitted: Annotated[
        bool | None,
        typer.Option(
            "--refitted/--no-refitted",
            help="Whether test subjects trained each other's models, as in cross-validation.  [default: yes]",
            show_default=False,
        ),
    ] = None,
    seed: Seed = 0,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A metric as for `bench run`.  [default: that of the file's run, else balanced-accuracy]",
        ),
    ] = None,
) -> None:
    """Give a run's statistics for predictions that any tool made."""
    from bench.api.score import score
    from bench.report.render.terminal import print_report

    print_report(score(predictions, out=out, refitted=refitted, seed=seed, metric=metric))
