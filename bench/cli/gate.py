from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[
        Path, typer.Argument(metavar="JSON", help="An audit.json, a result.json, or its folder.")
    ],
    policy: Annotated[
        str | None, typer.Option(metavar="FILE.toml|rules-only", help="What to demand of the audit.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", "--zip", metavar="FILE", help="Fail unless the audit is of this model."),
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="JSON", help="Fail if a score fell below this earlier audit's or run's."),
    ] = None,
    margin: Annotated[
        float | None, typer.Option(metavar="X", help="The fall from the baseline that is accepted.")
    ] = None,
) -> None:
    """Pass or fail an audit under a policy, and an audit or a run against a baseline."""
    from bench.api.gate import gate
    from bench.report.render.terminal import print_line

    result = gate(file, policy, zip=model, baseline=baseline, margin=margin)
    for note in result.notes:
        print_line(f"note: {note}", "warn")
    for reason in result.reasons:
        print_line(f"fail: {reason}", "fail")
    if result.passed:
        print_line("PASSED", "pass")
    else:
        print_line("FAILED", "fail")
    raise typer.Exit(0 if result.passed else 1)
