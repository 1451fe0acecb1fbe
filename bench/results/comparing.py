"""A comparison of the decoders in saved runs."""

from collections.abc import Sequence
from itertools import combinations

from bench.core.errors import InputError, unknown_name
from bench.results.comparison import Compared, Comparison
from bench.results.finding import finding_fields
from bench.results.pairing import RunFile, Side, paired_differences, require_same_windows, unlikenesses
from bench.stats.measurement import Metric, obstacle


def compare_runs(files: Sequence[RunFile], against: str | None, metric: Metric | None) -> Comparison:
    """Every pair of decoders, or each `against` one. Without a `metric`, the runs must agree on theirs."""
    decoders = _named_decoders(files)
    if len(decoders) < 2:
        raise InputError("A comparison needs two decoders. Give another run, or a run of several models.")
    if against is not None and against not in decoders:
        raise unknown_name("decoder in --against:", against, decoders)
    runs = [file.result for file in files]
    findings = require_same_windows(files) + unlikenesses(runs)
    findings += [finding for run in runs for finding in run.coded_findings if finding.severity == "warning"]
    metric = metric or _shared_metric(files)

    models = {name: _compared(file, model, metric) for name, (file, model) in decoders.items()}
    sides = {name: Side(model, [file.result]) for name, (file, model) in decoders.items()}
    if against is None:
        pairs = list(combinations(sides, 2))
    else:
        pairs = [(name, against) for name in sides if name != against]
    described = [run for run in runs if run.data_sha256]
    return Comparison(
        source=(described or runs)[0].data.source,
        simulated=any(run.simulated for run in runs),
        windows=next(iter(runs[0].models.values())).windows,
        metric=metric,
        chance=next(iter(sides.values())).measured(metric).chance,
        refitted=any(run.refitted for run in runs),
        against=against,
        models=dict(sorted(models.items(), key=lambda item: -item[1].score)),
        differences=paired_differences(pairs, sides, metric),
        **finding_fields(findings),
    )


def _shared_metric(files: Sequence[RunFile]) -> Metric:
    first, *others = files
    for other in others:
        if other.result.metric != first.result.metric:
            raise InputError(
                f"{first.path} is scored in {first.result.metric}, and {other.path} in "
                f"{other.result.metric}. Choose one for the comparison with --metric."
            )
    return first.result.metric


def _compared(file: RunFile, model: str, metric: Metric) -> Compared:
    run = file.result
    cause = obstacle(run.models[model].cells, metric)
    if cause is not None:
        raise InputError(f"{model} in {file.path} {cause}.")
    measured = Side(model, [run]).measured(metric)
    return Compared(
        run=str(file.path),
        model=model,
        protocol=run.protocol,
        seed=run.seed,
        score=measured.value,
        ci95=measured.interval(run.refitted),
        subjects=measured.subjects,
    )


def _named_decoders(files: Sequence[RunFile]) -> dict[str, tuple[RunFile, str]]:
    """A model goes by its name, or by `run/name` if several runs have it."""
    models = [model for file in files for model in file.result.models]
    decoders = {}
    for label, file in zip(_run_labels(files), files, strict=True):
        for model in file.result.models:
            name = f"{label}/{model}" if models.count(model) > 1 else model
            decoders[name] = file, model
    return decoders


def _run_labels(files: Sequence[RunFile]) -> list[str]:
    """A run is called as its folder, or as its file if that was renamed. Those called alike are numbered."""
    names = []
    for file in files:
        names.append(file.path.resolve().parent.name if file.path.stem == "result" else file.path.stem)
    return [f"{name}-{place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]
