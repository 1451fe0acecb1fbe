"""`bench score`: a run's statistics, for predictions that any tool made."""

from pathlib import Path

from bench.core.errors import InputError
from bench.core.output import output_folder
from bench.report.files import write_result
from bench.results.run import RunResult
from bench.results.scoring import score_file
from bench.stats.measurement import parse_metric


def score(
    predictions: str | Path,
    *,
    out: str | Path | None = None,
    refitted: bool | None = None,
    seed: int = 0,
    metric: str | None = None,
) -> RunResult:
    """Score a table of predictions, and write result.json and report.html to `out`.

    `refitted` says whether each subject's model was trained on the other test subjects. It and `metric` are
    taken from the result.json beside a file that `bench run` wrote. Otherwise refitting is assumed, as the
    safer choice, and the metric is balanced accuracy.
    """
    path = Path(predictions).expanduser()
    if path.is_dir():
        path = path / "predictions.csv"
    if seed < 0:
        raise InputError(f"--seed {seed} is not usable. Give 0 or more.")
    result = score_file(path, refitted, seed, parse_metric(metric))
    with output_folder(out, "score", reads=[path]) as folder:
        write_result(result, folder, "result.json")
    return result
