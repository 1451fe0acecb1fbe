"""`bench compare`: is one decoder better than another, on the same test windows?"""

from collections.abc import Sequence
from pathlib import Path

from bench.core.errors import InputError
from bench.core.output import output_folder
from bench.report.files import write_result
from bench.results.comparing import compare_runs
from bench.results.comparison import Comparison
from bench.results.run import RunResult
from bench.results.study import StudyResult
from bench.stats.measurement import parse_metric
from bench.studies.saved import read_runs

RunLike = str | Path | RunResult | StudyResult


def compare(
    *runs: RunLike | Sequence[RunLike],
    out: str | Path | None = None,
    against: str | None = None,
    metric: str | None = None,
) -> Comparison:
    """Compare the decoders of saved runs, and write comparison.json and report.html.

    Args:
        *runs: Each is a run or a study: its folder, its JSON file or its result.
        out: The folder to write. By default, a new one in reports/runs/.
        against: Test only the pairs with this decoder.
        metric: Score them all in this metric, in place of the one that the runs share.

    Returns:
        Each decoder's score, and the paired `differences`.

    Examples:
        >>> runs = [bench.run(name, data="simulated:subjects=3") for name in ("csp", "mdm")]
        >>> len(bench.compare(runs).differences)
        1
    """
    files = []
    for item in runs:
        several = [item] if isinstance(item, RunLike) else item
        for run in several:
            files += read_runs(_path_of(run))
    result = compare_runs(files, against, parse_metric(metric))
    with output_folder(out, "compare", reads=[file.path for file in files]) as folder:
        write_result(result, folder, "comparison.json")
    return result


def _path_of(run: RunLike) -> Path:
    if isinstance(run, str | Path):
        return Path(run).expanduser()
    if run.folder is None:
        raise InputError("This result does not know its folder. Give the path of its JSON file.")
    return run.folder
