"""`bench compare`: is one decoder better than another, on the same test windows?"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

from bench.core.errors import InputError, unknown_name
from bench.core.files import write_text
from bench.core.hashing import digest
from bench.core.output import output_folder
from bench.report.render.html import write_report
from bench.results.comparison import Compared, Comparison, SubjectDifference
from bench.results.finding import Finding, finding_fields
from bench.results.pairing import SavedRun, read_run, require_same_windows, unpaired
from bench.results.predictions_file import ROWS_FILE, labelled_rows, read_predictions
from bench.stats.cells import Cell, chance_level, count_cells, subject_scores
from bench.stats.intervals import estimate_score
from bench.stats.paired import corrected, paired_difference

if TYPE_CHECKING:
    from bench.results.run import RunResult

    Run = str | Path | RunResult


def compare(
    *runs: "Run | Sequence[Run]", out: str | Path | None = None, against: str | None = None
) -> Comparison:
    """Compare the decoders of saved runs, and write comparison.json and report.html to `out`.

    A run is its folder, its result.json or its result. `against` tests only the pairs with one decoder.
    """
    given = [run for item in runs for run in (item if isinstance(item, list | tuple) else [item])]
    saved = [read_run(Path(str(getattr(run, "folder", run))).expanduser()) for run in given]
    entered = _named(saved)
    if len(entered) < 2:
        raise InputError("A comparison needs two decoders. Give another run, or a run of several models.")
    if against is not None and against not in entered:
        raise unknown_name("decoder in --against:", against, entered)
    require_same_windows(saved)
    findings = _match_rows(saved)
    if len(protocols := list(dict.fromkeys(run.protocol for run in saved if run.protocol != "unknown"))) > 1:
        sentence = f"The runs differ in protocol ({', '.join(protocols)}), so in what they trained on."
        findings.append(Finding("protocols-differ", "warning", sentence))

    cells = {name: run.cells(model, saved[0].classes) for name, (run, model) in entered.items()}
    models = {name: _compared(*entered[name], cells[name]) for name in entered}
    models = dict(sorted(models.items(), key=lambda item: -item[1].score))
    refitted, first = any(run.refitted for run in saved), next(iter(cells.values()))
    pairs = combinations(entered, 2) if against is None else [(n, against) for n in entered if n != against]
    result = Comparison(
        source=next((run for run in saved if run.data.sha256), saved[0]).data.source,
        simulated=any(run.data.simulated for run in saved),
        windows=sum(sum(cell.windows) for cell in first),
        chance=chance_level(first),
        refitted=refitted,
        against=against,
        models=models,
        differences=paired_by_subject(list(pairs), cells, refitted),
        **finding_fields(findings),
    )
    with output_folder(out, "compare", reads=[run.path for run in saved]) as folder:
        result.folder = folder
        write_text(folder / "comparison.json", result.model_dump_json(indent=1) + "\n")
        write_report(result, folder)
    return result


def paired_by_subject(
    pairs: Sequence[tuple[str, str]], cells: Mapping[str, Sequence[Cell]], refitted: bool
) -> list[SubjectDifference]:
    """The differences of these pairs, corrected together."""
    found = [paired_difference(pair, cells[pair[0]], cells[pair[1]], refitted) for pair in pairs]
    scores = {name: subject_scores(own) for name, own in cells.items()}
    return [
        SubjectDifference(
            **dict(pair),
            subjects={name: own - scores[pair.second][name] for name, own in scores[pair.first].items()},
        )
        for pair in corrected(found)
    ]


def _compared(run: SavedRun, model: str, cells: Sequence[Cell]) -> Compared:
    estimate = estimate_score(cells, run.refitted)
    return Compared(
        run=str(run.path),
        model=model,
        protocol=run.protocol,
        seed=run.seed,
        score=estimate.value,
        ci95=estimate.interval(),
        subjects=subject_scores(cells),
    )


def _named(runs: Sequence[SavedRun]) -> dict[str, tuple[SavedRun, str]]:
    """A model goes by its name, or by `run/name` if several runs have it."""
    labels = [run.path.resolve().parent.name if run.path.stem == "result" else run.path.stem for run in runs]
    labels = [f"{label}-{n}" if labels.count(label) > 1 else label for n, label in enumerate(labels, 1)]
    every = [model for run in runs for model in run.models]
    return {
        f"{label}/{model}" if every.count(model) > 1 else model: (run, model)
        for label, run in zip(labels, runs, strict=True)
        for model in run.models
    }


def _tested_rows(run: SavedRun) -> list[list[int | str]] | None:
    """Each test window's row and label, if the run's own record of them lies beside it."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        saved = json.loads(run.path.with_name(ROWS_FILE).read_bytes())
        if saved["result"] == digest(run.path.read_text(encoding="utf-8")):
            return saved["rows"]
    try:
        file = read_predictions(run.path.with_name("predictions.csv"))
    except InputError:
        return None
    model = next(iter(run.models))
    table = file.models.get(model)
    if not (file.numbered and table and count_cells(table) == run.cells(model, file.classes)):
        return None
    return labelled_rows(table)


def _match_rows(runs: Sequence[SavedRun]) -> list[Finding]:
    """Refuse runs whose counts agree but whose windows do not. Returns what could not be checked."""
    if len(runs) == 1:
        return []
    known = [(run, rows) for run in runs if (rows := _tested_rows(run))]
    for run, rows in known:
        if rows != known[0][1]:
            raise unpaired(known[0][0].path, run.path, "their predictions are for other rows or labels")
    if len(known) == len(runs):
        return []
    sentence = "Some runs do not list their rows, so windows were matched by their counts in each cell."
    return [Finding("matched-by-counts", "note", sentence)]
