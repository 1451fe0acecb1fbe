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
    """A packaged decoder's answers, with the preprocessing that its ZIP records. No labels are needed.

    Parameters
    ----------
    model : a ZIP of `bench.package`.
    data : a recording's file, any source, or "lsl:NAME" for a live stream.
    out : a CSV file to write. Its page goes beside it, ending in .html.
    duration : answer only so many seconds of the stream, or of each recording.
    trusted : run the ZIP's code in this process, and not in a confined one.
    listener : is called with each live answer, and with each piece of news as a sentence.
    options : those of `bench.load`. `step=0.5` answers twice a second, and `events` names where to answer.

    Returns
    -------
    The `onset`, the `predicted` class and the `probability` of each answer, with `findings`.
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
    """The decoder in a ZIP of `bench.package`, with `reset`, `predict` and `predict_proba`.

    A ZIP is code, and this runs it with your rights. Load only what you trust.
    """
    return load_from(path)
