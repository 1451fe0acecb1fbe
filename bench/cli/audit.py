from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.source_options import with_source_options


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
    from bench.audits.result import AuditResult
    from bench.report.render.audit_terminal import print_audit, print_progress, print_standings, print_written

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
        progress=print_progress,
        **options,
    )
    if isinstance(result, AuditResult):
        print_audit(result)
    else:
        print_standings(result)
    print_written(result.folder)
    raise typer.Exit(0 if result.passed else 1)
