from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.source_options import SOURCE_HELP, with_source_options


@with_source_options
def command(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=SOURCE_HELP)],
    out: Annotated[Path | None, typer.Option(metavar="FILE.npz", help="Also write a windows file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the description as JSON.")] = False,
    *,
    options: dict[str, Any],
) -> None:
    """Describe a source, convert it to a windows file, or write a manifest for a folder of recordings."""
    from bench.api.describe import describe
    from bench.report.render.terminal import print_report

    summary = describe(source, out, **options)
    if as_json:
        typer.echo(summary.model_dump_json(indent=2))
    else:
        print_report(summary)
