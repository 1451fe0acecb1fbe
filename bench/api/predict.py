"""`bench.load_model`: use a packaged decoder."""

from pathlib import Path

from bench.submission.predicting.loading import LoadedModel, load_from


def load_model(path: str | Path) -> LoadedModel:
    """The decoder in a ZIP of `bench.package`, with `reset`, `predict` and `predict_proba`.

    A ZIP is code, and this runs it with your rights. Load only what you trust.
    """
    return load_from(path)
