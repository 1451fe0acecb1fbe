"""`bench.predict` and `bench.load_model`: use a packaged decoder."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.submission.predicting.loading import LoadedModel, load_from

if TYPE_CHECKING:
    from bench.data.sources import Data
    from bench.results.prediction import PredictionResult
    from bench.submission.predicting.live import Listener


def predict(
    model: str | Path,
    data: "Data",
    *,
    out: str | Path | None = None,
    duration: float | None = None,
    trusted: bool = False,
    listener: "Listener | None" = None,
    **options: Any,
) -> "PredictionResult":
    """Answer a recording or a live stream with a packaged decoder, preprocessed as its ZIP records.

    Args:
        model: A ZIP of `bench.package`.
        data: A recording's file, any source, or "lsl:NAME" for a live stream. No labels are needed.
        out: A CSV file to write. Its page goes beside it, ending in .html.
        duration: Answer only so many seconds of the stream, or of each recording.
        trusted: Run the ZIP's code in this process, and not in a confined one.
        listener: Is called with each live answer, and with each piece of news as a sentence.
        **options: Source options. `step=0.5` answers twice a second, and `events` names where to answer.

    Returns:
        The `onset`, the `predicted` class and the `probability` of each answer, with `findings`.

    Examples:
        >>> _ = bench.package("csp", "simulated:subjects=3", holdout="S03", out="csp.zip")
        >>> len(bench.predict("csp.zip", "simulated:subjects=3", subjects="S03", trusted=True).predicted)
        48
    """
    from bench.core.output import output_file
    from bench.report.render.html import is_page_of, write_page
    from bench.submission.predicting.answers import is_our_csv
    from bench.submission.predicting.predict import predict_with

    given = {name: value for name, value in options.items() if value is not None}
    if out is None:
        return predict_with(model, data, given, None, duration, trusted, listener)
    table = output_file(out, ".csv", is_our_csv)
    page = output_file(table.with_suffix(".html"), ".html", lambda path: is_page_of("predict", path))
    result = predict_with(model, data, given, table, duration, trusted, listener)
    write_page(result, page)
    return result


def load_model(path: str | Path) -> LoadedModel:
    """Load a packaged decoder for a loop of your own. A ZIP is code, and this runs it with your rights.

    Args:
        path: A ZIP of `bench.package` that you trust.

    Returns:
        The decoder, with `reset`, `predict` and `predict_proba`.

    Examples:
        >>> _ = bench.package("csp", "simulated:subjects=3", out="csp.zip")
        >>> bench.load_model("csp.zip").predict_proba(np.ones((1, 16, 480))).shape
        (1, 2)
    """
    return load_from(path)
