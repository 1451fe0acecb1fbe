"""The files that each command leaves in its output folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from bench.core.files import write_text
from bench.report.render.html import write_report
from bench.results.run import RunResult
from bench.results.spreadsheet import write_predictions_by_seed
from bench.stats.predictions import Predictions

if TYPE_CHECKING:
    from bench.results.comparison import Comparison
    from bench.results.study import StudyResult


def write_result(result: "RunResult | Comparison | StudyResult", folder: Path, name: str) -> None:
    """The result as the JSON file `name`, and its report.html."""
    result.folder = folder
    write_text(folder / name, result.model_dump_json(indent=1) + "\n")
    write_report(result, folder)


def write_run(result: RunResult, predictions: Mapping[str, Mapping[int, Predictions]], folder: Path) -> None:
    """predictions.csv, result.json and report.html. `predictions` is by model and seed."""
    write_predictions_by_seed(folder / "predictions.csv", result.classes, predictions)
    write_result(result, folder, "result.json")
