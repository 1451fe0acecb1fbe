from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bench.audits import defaults
from bench.cli.source_options import with_source_options

if TYPE_CHECKING:
    from bench.audits.result import AuditResult


@with_source_options
def command(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL...",
            help="A ZIP or its folder; FILE.py:NAME; a joblib, pickle, skops, ONNX or torch file; or a "
            "folder of them.",
        ),
    ],
    data: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Labelled windows to score on; none are needed.")
    ] = None,
    geometry: Annotated[
        str | None,
        typer.Option(metavar="CHANNELSxSAMPLES@HZ", help="Its windows; recordings are cut to them."),
    ] = None,
    classes: Annotated[
        int | None, typer.Option(metavar="N", help="How many classes it has, if it does not tell.")
    ] = None,
    unit: Annotated[
        str | None,
        typer.Option(metavar="V|uV", help="The unit of EEG that a model file takes; MNE's is V."),
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="FILE.toml", help="An organiser's task, limits and packages.")
    ] = None,
    python: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The Python or environment that it runs in.")
    ] = None,
    claim: Annotated[float | None, typer.Option(metavar="SCORE", help="A score to verify on --data.")] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="Time budget for each model.")
    ] = defaults.TIMEOUT_SECONDS,
    long_run: Annotated[
        float, typer.Option(metavar="SECONDS", help="Processor time for running it to the task's length.")
    ] = defaults.LONG_RUN_SECONDS,
    memory: Annotated[
        float, typer.Option(metavar="GIB", help="Memory limit for each process of a model.")
    ] = defaults.MEMORY_GIB,
    trusted: Annotated[
        bool, typer.Option("--trusted", help="Run even on a machine that cannot confine it.")
    ] = False,
    check: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py:NAME", help="A check of your own; may be repeated.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seed of the probes.")] = 0,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Checks at a time.  [default: every core]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write; many models resume from here.")
    ] = None,
    *,
    options: dict[str, Any],
) -> None:
    """Audit a model's behaviour in confinement, or audit and rank many."""
    from bench.api.audit import audit
    from bench.report.render.terminal import print_report

    result = audit(
        models[0] if len(models) == 1 else models,
        data,
        geometry=geometry,
        classes=classes,
        unit=unit,
        profile=profile,
        python=python,
        claim=claim,
        timeout=timeout,
        long_run=long_run,
        memory=memory,
        trusted=trusted,
        checks=check or (),
        seed=seed,
        jobs=jobs,
        out=out,
        progress=_print_progress,
        **options,
    )
    print_report(result)
    raise typer.Exit(0 if result.passed else 1)


def _print_progress(audit: "AuditResult", kept: bool) -> None:
    from bench.report.pages.audit import outcome_line
    from bench.report.render.terminal import print_line

    when = "kept from an earlier run" if kept else f"{audit.seconds:.0f} s"
    print_line(f"{outcome_line(audit)} ({when})", stderr=True)
