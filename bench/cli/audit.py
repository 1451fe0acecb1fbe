from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bench.cli.source_options import with_source_options

if TYPE_CHECKING:
    from bench.audits.result import AuditResult


@with_source_options
def command(
    zips: Annotated[
        list[Path], typer.Argument(metavar="ZIP...", help="A ZIP, a submission's folder, or many ZIPs.")
    ],
    data: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Labelled windows to score on; none are needed.")
    ] = None,
    claim: Annotated[float | None, typer.Option(metavar="SCORE", help="A score to verify on --data.")] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="Time budget for each ZIP.")] = 3600,
    memory: Annotated[float, typer.Option(metavar="GIB", help="Memory limit for each ZIP.")] = 8,
    trusted: Annotated[
        bool, typer.Option("--trusted", help="Run even on a machine that cannot confine it.")
    ] = False,
    check: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py:NAME", help="A check of your own; may be repeated.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seed of the probes.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write; many ZIPs resume from here.")
    ] = None,
    *,
    options: dict[str, Any],
) -> None:
    """Audit a submission's behaviour in confinement, or audit and rank many."""
    from bench.api.audit import audit
    from bench.report.render.terminal import print_report

    result = audit(
        zips[0] if len(zips) == 1 else zips,
        data,
        claim=claim,
        timeout=timeout,
        memory=memory,
        trusted=trusted,
        checks=check or (),
        seed=seed,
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
