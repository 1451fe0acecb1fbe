"""`bench score`: a run's statistics, for predictions that any tool made."""

import json
from collections.abc import Mapping
from pathlib import Path
from unicodedata import normalize

from pydantic import ValidationError

from bench.core.errors import InputError
from bench.core.files import write_text
from bench.core.hashing import digest
from bench.core.output import output_folder
from bench.report.render.html import write_report
from bench.results.finding import Finding, finding_fields
from bench.results.predictions_file import ROWS_FILE, labelled_rows, read_predictions
from bench.results.run import ModelResult, RunResult, ScoredFile
from bench.results.score_findings import score_findings
from bench.stats.cells import count_cells
from bench.stats.paired import all_differences
from bench.stats.predictions import Predictions
from bench.stats.summary import summarise

_ASSUMED = Finding(
    "assumed-refitted",
    "note",
    "The file does not say how it was made, so intervals are widened as for cross-validation. "
    "If one fixed model made every prediction, --no-refitted narrows them.",
)


def score(
    predictions: str | Path, *, out: str | Path | None = None, refitted: bool | None = None, seed: int = 0
) -> RunResult:
    """Score a table of predictions, and write result.json and report.html to `out`.

    `refitted` says whether each subject's model was trained on the other test subjects. It is taken from
    the result.json beside a file that `bench run` wrote, and is otherwise assumed, as the safer choice.
    """
    path = Path(predictions).expanduser()
    path = path / "predictions.csv" if path.is_dir() else path
    if seed < 0:
        raise InputError(f"--seed {seed} is not usable. Give 0 or more.")
    file = read_predictions(path)
    _require_same_windows(path, file.models, file.numbered)
    origin = _origin(path, file.models)
    if origin is None:
        _require_one_spelling(path, next(iter(file.models.values())))
    assumed = refitted is None and origin is None
    if refitted is None:
        refitted = origin.refitted if origin else True
    models = {
        name: ModelResult(**dict(summarise(table, refitted, seed))) for name, table in file.models.items()
    }
    first = next(iter(models.values()))
    untested = [name for name in file.classes if name not in first.recall]
    findings = origin.coded_findings if origin else []
    known = {finding.sentence for finding in findings}
    findings += [finding for finding in score_findings(models) if finding.sentence not in known]
    findings += [Finding("untested-class", "note", f"No window is labelled {name}.") for name in untested]
    if assumed:
        findings.append(_ASSUMED)
    result = RunResult(
        protocol=origin.protocol if origin else "unknown",
        seed=seed,
        data=origin.data if origin else ScoredFile(source=path.name, windows=first.windows),
        classes=list(file.classes),
        refitted=refitted,
        models=models,
        differences=all_differences({name: model.cells for name, model in models.items()}, refitted),
        **finding_fields(findings),
    )
    text = result.model_dump_json(indent=1) + "\n"
    rows = labelled_rows(next(iter(file.models.values()))) if file.numbered else None
    with output_folder(out, "score", reads=[path]) as folder:
        result.folder = folder
        write_text(folder / "result.json", text)
        write_text(folder / ROWS_FILE, json.dumps({"result": digest(text), "rows": rows}))
        write_report(result, folder, predictions=file.models)
    return result


def _require_same_windows(path: Path, models: Mapping[str, Predictions], numbered: bool) -> None:
    def windows(table: Predictions) -> list[tuple[object, ...]]:
        columns = (table.row * numbered, table.subject, table.session, table.context, table.label)
        return sorted(zip(*(column.tolist() for column in columns), strict=True))

    (first, table), *others = models.items()
    expected = windows(table) if others else []
    for name, other in others:
        if windows(other) != expected:
            raise InputError(
                f"{path}: {first} ({len(table.row):,} rows) and {name} ({len(other.row):,} rows) differ in "
                "their test windows or labels, so they cannot be paired. Put each in a file of its own."
            )


def _require_one_spelling(path: Path, table: Predictions) -> None:
    """Ids are opaque, but `S1` beside `s1` is more likely a slip than two people."""
    for column in ("subject", "session", "context"):
        seen: dict[str, str] = {}
        for name in sorted(set(getattr(table, column).tolist())):
            if (other := seen.setdefault(normalize("NFKC", name).casefold(), name)) != name:
                raise InputError(
                    f"{path} has the {column}s {other!r} and {name!r}. Spell them alike if they are one, "
                    "or else give them names that differ by more than their case."
                )


def _origin(path: Path, models: Mapping[str, Predictions]) -> RunResult | None:
    """The run that made this file, if its result lies beside it and has the same counts."""
    try:
        run = RunResult.model_validate_json(path.with_name("result.json").read_bytes())
    except (OSError, ValidationError):
        return None
    same = all(name in run.models and run.models[name].cells == count_cells(t) for name, t in models.items())
    return run if same and not isinstance(run.data, ScoredFile) else None
