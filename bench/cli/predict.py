from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.source_options import with_source_options


@with_source_options
def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL.zip", help="A ZIP of `bench package`.")],
    data: Annotated[
        str,
        typer.Argument(
            metavar="INPUT", help="A recording, any source, or lsl:NAME[,NAME...] for live streams."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The answers. Their page goes beside it.")],
    duration: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop after this much of the stream or recording.")
    ] = None,
    trusted: Annotated[
        bool, typer.Option("--trusted", help="Run the ZIP's code in this process, unconfined.")
    ] = False,
    *,
    options: dict[str, Any],
) -> None:
    """Answer a recording or a live stream with a packaged decoder: at its events, or every --step seconds."""
    from bench.api.predict import predict
    from bench.report.render.terminal import print_line, print_report

    def show(news: Any) -> None:
        if isinstance(news, str):
            print_line(news, "warn", stderr=True)
            return
        answer = f"{news.predicted} ({news.probability.max():.2f})"
        marker = f"  marked {news.label}" if news.label else ""
        print_line(f"{news.onset:9.2f} s  {answer}{marker}  latency {1000 * news.latency:.1f} ms")

    result = predict(model, data, out=out, duration=duration, trusted=trusted, listener=show, **options)
    print_report(result)
    if result.has_failed:
        raise typer.Exit(1)
