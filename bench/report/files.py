"""The files that each command leaves in its output folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from bench.core.files import write_text
from bench.report.render.html import write_report
from bench.results.run import RunResult
from bench.results.spreadsheet import write_curve_predictions, write_predictions_by_seed

if TYPE_CHECKING:
    from bench.engine.run import FinishedRun
    from bench.results.comparison import Comparison
    from bench.results.explanation import Explanation
    from bench.results.study import StudyResult


def write_result(
    result: "RunResult | Comparison | Explanation | StudyResult", folder: Path, name: str
) -> None:
    """The result as the JSON file `name`, and its report.html."""
    result.folder = folder
    write_text(folder / name, result.model_dump_json(indent=1) + "\n")
    write_report(result, folder)


def write_run(run: "FinishedRun", folder: Path) -> None:
    """predictions.csv, result.json and report.html."""
    if run.curves:
        write_curve_predictions(folder / "predictions.csv", run.result.classes, run.curves)
    else:
        write_predictions_by_seed(folder / "predictions.csv", run.result.classes, run.predictions)
    write_result(run.result, folder, "result.json")
