"""The files that each command leaves in its output folder."""

from collections.abc import Mapping
from pathlib import Path

from bench.core.files import write_text
from bench.report.render.html import write_report
from bench.results.run import RunResult
from bench.results.spreadsheet import write_predictions
from bench.stats.predictions import Predictions


def write_run(result: RunResult, predictions: Mapping[str, Predictions], folder: Path) -> None:
    """predictions.csv, result.json and report.html."""
    result.folder = folder
    write_predictions(folder / "predictions.csv", result.classes, predictions)
    write_text(folder / "result.json", result.model_dump_json(indent=1) + "\n")
    write_report(result, folder)
