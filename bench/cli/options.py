"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where to write.  [default: a new folder in reports/runs/]")
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Folds at a time.  [default: every core]")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="MODEL.PARAM=VALUE", help="Set a parameter; may be repeated."),
]
Modality = Annotated[
    str | None,
    typer.Option(metavar="eeg|fnirs|both", help="What to decode.  [default: all that a model can use]"),
]
Device = Annotated[str, typer.Option(metavar="D", help="Where networks train, such as cpu or cuda.")]
Metric = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="balanced-accuracy, accuracy, auc, kappa or f1: the metric of the scores, their intervals and "
        "their tests.  [default: auc for erp, else balanced-accuracy]",
    ),
]
