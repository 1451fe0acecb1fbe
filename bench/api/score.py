"""`bench score`: a run's statistics, for predictions that any tool made."""

from pathlib import Path

from bench.core.hashing import check_seed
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
    """Give a run's statistics for predictions that any tool made, and write result.json and report.html.

    `refitted` and `metric` are taken from the result.json beside the file, if `bench run` wrote it.

    Args:
        predictions: A table with the columns subject, label and predicted.
        out: The folder to write. By default, a new one in reports/runs/.
        refitted: Whether test subjects trained each other's models. If unknown, the safer True.
        seed: That of the bootstrap over cells.
        metric: That of the scores and tests. If unknown, "balanced-accuracy".

    Returns:
        The scores, intervals and tests.

    Examples:
        >>> run = bench.run("csp", data="simulated:subjects=3", out="run")
        >>> bench.score("run/predictions.csv").models["csp"].score == run.models["csp"].score
        True
    """
    path = Path(predictions).expanduser()
    if path.is_dir():
        path = path / "predictions.csv"
    check_seed(seed)
    result = score_file(path, refitted, seed, parse_metric(metric))
    with output_folder(out, "score", reads=[path]) as folder:
        write_result(result, folder, "result.json")
    return result
