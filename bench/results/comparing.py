"""A comparison of the decoders in saved runs: on one dataset, across its preprocessing, or across several."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bench.core.errors import InputError, unknown_name
from bench.data.windows import Description
from bench.results.across import DatasetScores, across_datasets
from bench.results.comparison import Compared, ComparedDataset, Comparison
from bench.results.finding import Finding, finding_fields
from bench.results.pairing import (
    RunFile,
    Side,
    are_variants,
    have_same_trials,
    require_same_subjects,
    require_same_windows,
    windows_mismatch,
)
from bench.results.preprocessing import preprocessing_differences, preprocessing_finding
from bench.results.setup_findings import setup_findings
from bench.stats.measurement import Metric, obstacle
from bench.stats.summary import scores_by_seed

_ASSUMED_SAME_PEOPLE = Finding(
    "same-people-assumed",
    "warning",
    "Nothing records that these runs come from the same recordings. They have the same subjects and the same "
    "labels in the same order, so they are taken to.",
)


@dataclass(frozen=True, eq=False)
class _Dataset:
    """The runs on one set of recordings."""

    description: ComparedDataset
    scores: DatasetScores
    models: dict[str, Compared]  # best first
    findings: list[Finding]


def compare_runs(files: Sequence[RunFile], against: str | None, metric: Metric | None) -> Comparison:
    """Every pair of decoders, or each `against` one. Without a `metric`, a dataset's runs must share one."""
    if sum(len(file.result.models) for file in files) < 2:
        raise InputError("A comparison needs two decoders. Give another run, or a run of several models.")
    labels = dict(zip(files, _distinct([_run_name(file) for file in files]), strict=True))
    groups, findings = _by_dataset(files)
    names = _dataset_names(groups, labels)
    decoder_names = _decoder_names(groups, labels)
    datasets = {
        name: _dataset(group, labels, decoder_names, metric)
        for name, group in zip(names, groups, strict=True)
    }
    against = against or _against_of_the_study(files)
    decoders = dict.fromkeys(decoder for dataset in datasets.values() for decoder in dataset.models)
    if against is not None and against not in decoders:
        raise unknown_name("decoder in --against:", against, decoders)

    across = across_datasets({name: dataset.scores for name, dataset in datasets.items()}, against)
    if not across.differences:
        raise InputError("No two decoders have scores for the same subjects. Choose another --metric.")
    descriptions = [dataset.description for dataset in datasets.values()]
    return Comparison(
        source=", ".join(dict.fromkeys(description.source for description in descriptions)),
        simulated=all(description.simulated for description in descriptions),
        windows=sum(description.windows for description in descriptions),
        metric=descriptions[0].metric,
        chance=descriptions[0].chance,
        refitted=any(file.result.refitted for file in files),
        against=against,
        datasets=dict(zip(datasets, descriptions, strict=True)),
        models=_all_models(datasets),
        differences=across.differences,
        overall=across.overall,
        **finding_fields(findings + across.findings + _all_findings(datasets)),
    )


def _against_of_the_study(files: Sequence[RunFile]) -> str | None:
    """One study, scored again, tests the pairs that it tested before."""
    first = files[0].study
    if first and all(file.study and file.study.folder == first.folder for file in files):
        return first.against
    return None


def _by_dataset(files: Sequence[RunFile]) -> tuple[list[list[RunFile]], list[Finding]]:
    """The runs of each dataset. Runs that can be paired neither within nor across datasets are refused."""
    groups: list[list[RunFile]] = []
    for file in files:
        home = next((group for group in groups if _same_dataset(group[0], file)), None)
        if home is None:
            groups.append([file])
        else:
            home.append(file)
    if len(groups) == 1 or all(file.study for file in files) or _share_pairs(groups):
        return groups, []

    first, *others = (group[0] for group in groups)
    for other in others:
        if not have_same_trials(first.result, other.result):
            hint = "To compare across datasets, each needs at least two of the same decoders."
            require_same_windows([first, other], hint)
    return [list(files)], [_ASSUMED_SAME_PEOPLE]


def _same_dataset(first: RunFile, second: RunFile) -> bool:
    if first.study and second.study and first.study.folder == second.study.folder:
        return first.study.dataset == second.study.dataset
    one, other = first.result, second.result
    same_data = one.data_sha256 is not None and one.data_sha256 == other.data_sha256
    return same_data or are_variants(one, other) or windows_mismatch(one, other) is None


def _share_pairs(groups: Sequence[Sequence[RunFile]]) -> bool:
    """Whether every dataset has two decoders that some other dataset has as well."""
    decoders = []
    for group in groups:
        models = [model for file in group for model in file.result.models]
        decoders.append({model for model in models if models.count(model) == 1})
    return all(any(len(its & other) >= 2 for other in decoders if other is not its) for its in decoders)


def _dataset(
    files: Sequence[RunFile],
    labels: Mapping[RunFile, str],
    decoder_names: Mapping[tuple[RunFile, str], str],
    metric: Metric | None,
) -> _Dataset:
    runs = [file.result for file in files]
    preprocessing, findings = _check_pairing(files, labels)
    findings += setup_findings(runs)
    findings += [finding for run in runs for finding in run.coded_findings if finding.severity == "warning"]
    metric = metric or _shared_metric(files)

    sides = {}
    models = {}
    for file in files:
        for model in file.result.models:
            name = decoder_names[file, model]
            sides[name] = Side(model, [file.result])
            models[name] = _compared(file, model, metric)
    described = [run for run in runs if run.data_sha256]
    description = ComparedDataset(
        source=(described or runs)[0].data.source,
        simulated=any(run.simulated for run in runs),
        windows=next(iter(runs[0].models.values())).windows,
        metric=metric,
        chance=next(iter(sides.values())).measured(metric).chance,
        preprocessing=preprocessing,
    )
    best_first = dict(sorted(models.items(), key=lambda item: -item[1].score))
    return _Dataset(description, DatasetScores(sides, metric), best_first, findings)


def _check_pairing(
    files: Sequence[RunFile], labels: Mapping[RunFile, str]
) -> tuple[dict[str, dict[str, str]], list[Finding]]:
    """Runs on the same signals need the same test windows. Returns how the others' preprocessing differs."""
    signals = list(dict.fromkeys(file.result.data_sha256 for file in files if file.result.data_sha256))
    if len(signals) <= 1:
        return {}, require_same_windows(files)
    findings = []
    for sha256 in signals:
        findings += require_same_windows([file for file in files if file.result.data_sha256 == sha256])
    require_same_subjects(files)
    data = {labels[file]: file.result.data for file in files if isinstance(file.result.data, Description)}
    differences = preprocessing_differences(data)
    return differences, [preprocessing_finding(differences), *findings]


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
    scores = run.models[model]
    cause = obstacle(scores.cells, metric)
    if cause is not None:
        raise InputError(f"{model} in {file.path} {cause}.")
    measured = scores.measured(metric)
    return Compared(
        run=str(file.path),
        model=model,
        protocol=run.protocol,
        seed=run.seed,
        score=measured.value,
        ci95=measured.interval(run.refitted),
        subjects=measured.subjects,
        ci95_over=scores.ci95_over,
        seeds=scores_by_seed(list(scores.seeds), measured),
    )


def _all_models(datasets: Mapping[str, _Dataset]) -> dict[str, Compared]:
    if len(datasets) == 1:
        return next(iter(datasets.values())).models
    return {
        f"{name}/{decoder}": dataset.models[decoder].model_copy(update={"dataset": name, "decoder": decoder})
        for name, dataset in datasets.items()
        for decoder in dataset.scores.sides
    }


def _all_findings(datasets: Mapping[str, _Dataset]) -> list[Finding]:
    if len(datasets) == 1:
        return next(iter(datasets.values())).findings
    return [
        replace(finding, sentence=f"{name}: {finding.sentence}")
        for name, dataset in datasets.items()
        for finding in dataset.findings
    ]


def _run_name(file: RunFile) -> str:
    """A run is called as its folder, or as its file if that was renamed."""
    if file.study:
        return "/".join(file.path.resolve().parts[-4:-1])  # the study's folder, the dataset's and its own
    return file.path.resolve().parent.name if file.path.stem == "result" else file.path.stem


def _decoder_names(
    groups: Sequence[Sequence[RunFile]], labels: Mapping[RunFile, str]
) -> dict[tuple[RunFile, str], str]:
    """By run and model. One that recurs in a dataset is `run/model` there, or `study/model` everywhere."""
    folders = list(dict.fromkeys(file.study.folder for file in labels if file.study))
    studies = dict(zip(folders, _distinct([folder.name for folder in folders]), strict=True))
    recurring_anywhere = set().union(*map(_recurring, groups))
    names = {}
    for group in groups:
        for file in group:
            origin = studies[file.study.folder] if file.study else labels[file]
            recurring = recurring_anywhere if file.study else _recurring(group)
            for model in file.result.models:
                names[file, model] = f"{origin}/{model}" if model in recurring else model
    return names


def _recurring(files: Sequence[RunFile]) -> set[str]:
    """The models that several of these runs have."""
    counts = Counter(model for file in files for model in file.result.models)
    return {model for model, count in counts.items() if count > 1}


def _dataset_names(groups: Sequence[Sequence[RunFile]], labels: Mapping[RunFile, str]) -> list[str]:
    """As its study or its source calls it, or as its first run if several are called alike."""
    firsts = [group[0] for group in groups]
    sources = [file.study.dataset if file.study else file.result.data.source for file in firsts]
    if len(set(sources)) == len(sources):
        return sources
    return [labels[file] for file in firsts]


def _distinct(names: Sequence[str]) -> list[str]:
    """Those that recur are numbered by their place."""
    return [f"{name}-{place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]
