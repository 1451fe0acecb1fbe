"""A run's statistics, for a file of predictions that any tool made."""

from collections.abc import Mapping
from pathlib import Path
from unicodedata import normalize

from bench.core.errors import InputError
from bench.results.data_findings import as_findings
from bench.results.finding import Finding, finding_fields
from bench.results.pairing import made_predictions, read_run, require_same_rows, windows_digest
from bench.results.paradigm import paradigm_transfer_rate
from bench.results.predictions_file import PredictionsFile, read_predictions
from bench.results.run import UNKNOWN_PROTOCOL, ModelResult, RunResult, ScoredFile
from bench.results.score_findings import score_findings
from bench.stats.cells import count_cells
from bench.stats.measurement import USUAL_METRIC, Metric, obstacle
from bench.stats.paired import all_differences
from bench.stats.predictions import Predictions
from bench.stats.shots import ShotsScore, summarise_shots
from bench.stats.summary import summarise_seeds

_ASSUMED_REFITTED = Finding(
    "assumed-refitted",
    "note",
    "The file does not say how it was made, so intervals are widened as for cross-validation. "
    "If one fixed model made every prediction, --no-refitted narrows them.",
)


def score_file(path: Path, refitted: bool | None, seed: int, metric: Metric | None) -> RunResult:
    """What is None is taken from the run that made the file, if its result lies beside it."""
    file = read_predictions(path)
    require_same_rows(path, file.models, file.numbered)
    first = next(iter(file.models.values()))
    origin = _origin(path, file)
    if origin is None:
        _require_one_spelling(path, first)

    findings = []
    if refitted is None and origin is None:
        findings.append(_ASSUMED_REFITTED)
    if refitted is None:
        refitted = origin.refitted if origin else True
    if metric is None:
        metric = origin.metric if origin else USUAL_METRIC
    data = origin.data if origin else ScoredFile(source=path.name, windows=len(first.row))

    models = {}
    for name, tables in file.by_seed.items():
        by_seed = _with_seed(tables, seed)
        _require_metric(path, name, by_seed, metric)
        scores = summarise_seeds(by_seed, refitted, metric)
        rate = paradigm_transfer_rate(data, scores.cells_by_seed)
        shots = _shots(path, file, name, refitted, metric)
        models[name] = ModelResult(**dict(scores), transfer_rate=rate, shots=shots)
    measured = {name: model.measured(metric) for name, model in models.items()}
    return RunResult(
        protocol=origin.protocol if origin else UNKNOWN_PROTOCOL,
        seed=seed,
        order=origin.order if origin else "recorded",
        metric=metric,
        data=data,
        classes=list(file.classes),
        test_windows_sha256=windows_digest(first) if file.numbered else None,
        refitted=refitted,
        models=models,
        failed=origin.failed if origin else {},
        differences=all_differences(measured, refitted),
        **finding_fields(_findings(file, models, refitted, origin) + findings),
    )


def _require_metric(path: Path, model: str, by_seed: Mapping[int, Predictions], metric: Metric) -> None:
    for table in by_seed.values():
        cause = obstacle(count_cells(table), metric)
        if cause is not None:
            raise InputError(f"{path}: {model} {cause}.")


def _with_seed(tables: Mapping[int | None, Predictions], seed: int) -> dict[int, Predictions]:
    """`seed` stands in where the file names none."""
    return {seed if key is None else key: table for key, table in tables.items()}


def _shots(
    path: Path, file: PredictionsFile, model: str, refitted: bool, metric: Metric
) -> dict[int, ShotsScore]:
    if model not in file.curves:
        return {}
    curve = {budget: _with_seed(tables, 0) for budget, tables in file.curves[model].items()}
    named = {}
    for budget, by_seed in curve.items():
        training = " alone" if budget.alone else ""
        named[f"{model} with {budget.shots} shots{training}"] = next(iter(by_seed.values()))
    require_same_rows(path, named, file.numbered)
    return summarise_shots(curve, refitted, metric)


def _findings(
    file: PredictionsFile, models: dict[str, ModelResult], refitted: bool, origin: RunResult | None
) -> list[Finding]:
    findings = score_findings(models, refitted)
    findings += as_findings(file.warnings)
    tested = next(iter(models.values())).recall
    for name in file.classes:
        if name not in tested:
            findings.append(Finding("untested-class", "note", f"No window is labelled {name}."))
    if origin is None:
        return findings
    # A finding of the first release has no code, so only its sentence shows that it is there already.
    return origin.coded_findings + [
        finding for finding in findings if finding.sentence not in origin.findings
    ]


def _origin(path: Path, file: PredictionsFile) -> RunResult | None:
    """The run that made this file, if its result lies beside it and has the same counts."""
    try:
        run = read_run(path.with_name("result.json")).result
    except (InputError, OSError):
        return None
    if isinstance(run.data, ScoredFile) or not made_predictions(run, file.models):
        return None
    return run


def _require_one_spelling(path: Path, table: Predictions) -> None:
    """Ids are opaque, but `S1` beside `s1` is more likely a slip than two people."""
    for column in ("subject", "session", "context"):
        spellings: dict[str, str] = {}
        for name in sorted(set(getattr(table, column).tolist())):
            key = normalize("NFKC", name).casefold()
            if key in spellings:
                raise InputError(
                    f"{path} has the {column}s {spellings[key]!r} and {name!r}. Spell them alike if they are "
                    "one, or else give them names that differ by more than their case."
                )
            spellings[key] = name
