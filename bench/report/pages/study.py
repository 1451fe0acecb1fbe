"""The page of a study: its verdict, its tables and its runs."""

from collections import defaultdict

from bench.core.text import counted, plain_value
from bench.report.page import Block, Card, Page, Passage, ReportTable, Section, file_name
from bench.report.pages import across, differences, methods
from bench.report.pages.blocks import failure_cards, finding_cards
from bench.report.pages.study_tables import table_blocks
from bench.report.wording import READ_THE_FINDINGS, SIMULATED, listed, number, sentences, with_interval
from bench.results.controls import CONTROL_TITLES
from bench.results.study import ClaimStanding, Measured, StudyResult, StudyRun
from bench.stats.measurement import USUAL_METRIC

_MOST_MODELS_NAMED = 20


def page(result: StudyResult) -> Page:
    simulated = all(data.simulated for data in result.datasets.values())
    scores = _scores_by_dataset(result)
    verdict = _verdict(result, scores)
    *of_the_file, of_all_models = _table_sections(result)
    if len(scores.datasets) > 1:
        comparison = [*across.sections(scores), of_all_models]
    else:
        comparison = [of_all_models, Section("Differences", _differences(result, simulated))]
    return Page(
        command="run",
        subject=result.name,
        verdict=f"{verdict}, on {SIMULATED}." if simulated else f"{verdict}.",
        tone="warn" if result.failed or _with_artefacts(result) else "neutral",
        support=_support(result, scores),
        facts={
            "Datasets": listed(list(result.datasets)),
            "Protocol": listed(list(dict.fromkeys(run.protocol for run in result.runs))),
            "Seeds" if len(_seeds(result)) > 1 else "Seed": listed([str(seed) for seed in _seeds(result)]),
            "Runs": str(len(result.runs)),
        },
        sections=[
            *of_the_file,
            *comparison,
            Section("Findings", [*failure_cards(result.failed), *finding_cards(result.coded_findings)]),
            Section("Methods", _methods(result, scores)),
            Section("Runs", [_run_card(run) for run in result.runs]),
        ],
        simulated=simulated,
        footer=", ".join(f"{name} {version}" for name, version in result.versions.items()),
    )


def _table_sections(result: StudyResult) -> list[Section]:
    sections = []
    for place, table in enumerate(result.tables, 1):
        name = file_name(place, table.title.partition(":")[0])
        sections.append(Section(table.title, table_blocks(result, table, name)))
    return sections


def _seeds(result: StudyResult) -> list[int]:
    return list(dict.fromkeys(run.seed for run in result.runs))


def _scored_rows(result: StudyResult, dataset: str) -> list[Measured]:
    """Those of the last table, which holds every model."""
    return [row for row in result.tables[-1].rows if row.dataset == dataset and row.value is not None]


def _ranked_rows(result: StudyResult, dataset: str) -> list[Measured]:
    """The best comes first."""
    return sorted(_scored_rows(result, dataset), key=lambda row: -(row.value or 0))


def _scores_by_dataset(result: StudyResult) -> across.Across:
    datasets = {}
    for name, data in result.datasets.items():
        rows = _scored_rows(result, name)
        if rows:
            datasets[name] = across.DatasetRow(
                rows[0].metric or USUAL_METRIC,
                rows[0].chance or 0.0,
                len(rows[0].subjects),
                data.simulated,
                {row.label: across.DecoderScore(row.value or 0.0, row.ci95, row.subjects) for row in rows},
            )
    return across.Across(datasets, result.differences, result.overall, result.against)


def _differences(result: StudyResult, simulated: bool) -> list[Block]:
    """Those of a study with one dataset."""
    if not result.differences:
        return []
    rows = [row for dataset in result.datasets for row in _ranked_rows(result, dataset)]
    best = rows[0]
    pairs = differences.ranked_pairs(result.differences, [row.label for row in rows])
    drawn = differences.pairs_with(best.label, pairs) or pairs
    return [
        differences.differences_figure(drawn, best.metric or USUAL_METRIC, simulated),
        differences.differences_table(pairs, best.label),
    ]


def _claim_standings(result: StudyResult) -> list[ClaimStanding]:
    """How each claimed score stands. One that several tables repeat counts once."""
    standings = {}
    for table in result.tables:
        for row in table.rows:
            if table.measure in ("score", "accuracy") and row.standing:
                standings[row.dataset, row.claimed, row.value] = row.standing
    return list(standings.values())


def _verdict(result: StudyResult, scores: across.Across) -> str:
    tested = [standing for standing in _claim_standings(result) if standing != "other data"]
    if tested:
        reached = len(tested) - tested.count("not reached")
        return f"The measured intervals reach {reached} of {counted(len(tested), 'claimed figure')}"
    if not scores.datasets:
        return "No model finished"
    if len(scores.decoders) == 1:
        rows = [row for dataset in scores.datasets for row in _ranked_rows(result, dataset)]
        return f"{rows[0].label} scores {listed([f'{number(row.value)} on {row.dataset}' for row in rows])}"
    if len(scores.datasets) > 1:
        return across.verdict(scores)
    best, *others = _ranked_rows(result, next(iter(scores.datasets)))
    met_all = len(differences.pairs_with(best.label, result.differences)) == len(others)
    if met_all and differences.beats_all(best.label, result.differences):
        return f"{best.label} is better than {others[0].label if len(others) == 1 else 'every other decoder'}"
    return f"None of {len(others) + 1} decoders is shown to be the best"


def _with_artefacts(result: StudyResult) -> dict[str, list[str]]:
    """By dataset, the artefacts that rival a decoder there."""
    found: dict[str, list[str]] = defaultdict(list)
    for run in result.runs:
        artefacts = [CONTROL_TITLES[code] for code in run.finding_codes if code in CONTROL_TITLES]
        for artefact in artefacts:
            if artefact not in found[run.dataset]:
                found[run.dataset].append(artefact)
    return found


def _support(result: StudyResult, scores: across.Across) -> list[str]:
    support = []
    if len(scores.datasets) > 1:
        support += across.support(scores)
    elif scores.datasets:
        best = _ranked_rows(result, next(iter(scores.datasets)))[0]
        score = f"{best.label} scores {with_interval(best.value or 0.0, best.ci95 or (0, 1))}."
        support.append(sentences(score, differences.lead_sentence(best.label, result.differences)))
    for dataset, artefacts in _with_artefacts(result).items():
        support.append(f"On {dataset}, much of the score can be had from {listed(artefacts)} alone.")
    if set(_claim_standings(result)) == {"other data"}:
        support.append(
            "The claims are about other data or another protocol, so these figures do not test them."
        )
    simulated = [name for name, data in result.datasets.items() if data.simulated]
    if 0 < len(simulated) < len(result.datasets):
        support.append(f"{listed(simulated)}: {SIMULATED}.")
    if result.changes:
        support.append(f"Changed from the study file: {'; '.join(result.changes)}.")
    if "warning" in result.finding_severities:
        support.append(READ_THE_FINDINGS)
    if result.failed:
        support.append(f"{counted(len(result.failed), 'model run')} gave no score.")
    return support


def _methods(result: StudyResult, scores: across.Across) -> list[Block]:
    paragraphs = [f"{name}: {methods.data_methods(data)}" for name, data in result.datasets.items()]
    paragraphs.append(_variants_methods(result))
    if scores.datasets:
        paragraphs += [_decoders_methods(result, scores), _statistics_methods(result, scores)]
    blocks: list[Block] = [Passage("methods", [text for text in paragraphs if text])]
    if result.parameters:
        blocks.append(_parameters_table(result))
    return blocks


def _variants_methods(result: StudyResult) -> str:
    if not result.variants:
        return ""
    variants = [
        f"{name} ({plain_value(options) or 'unchanged'})" for name, options in result.variants.items()
    ]
    text = f"The data were preprocessed as {listed(variants, len(variants))}, and paired by subject."
    return f"{text} The first is described above."


def _decoders_methods(result: StudyResult, scores: across.Across) -> str:
    protocols = dict.fromkeys(run.protocol for run in result.runs)
    searched = {name: result.searched.get(name, {}) for name in result.parameters}
    return sentences(
        methods.decoders_methods(result.methods),
        *(f"{methods.protocol_text(protocol)}." for protocol in protocols),
        methods.tuning_methods(searched, [row.metric for row in scores.datasets.values()]),
    )


def _statistics_methods(result: StudyResult, scores: across.Across) -> str:
    one_person = any(row.subjects == 1 for row in scores.datasets.values())
    return sentences(
        methods.statistics_methods(
            [row.metric for row in scores.datasets.values()],
            methods.datasets_units_text(one_person),
            widened=one_person or any(run.refitted for run in result.runs),
        ),
        methods.seeds_methods(_seeds(result)),
        methods.comparison_methods(result.differences, result.against),
        across.methods(scores),
        methods.software_methods(result.versions),
    )


def _parameters_table(result: StudyResult) -> ReportTable:
    rows = []
    for name, parameters in result.parameters.items():
        texts = methods.fixed_parameters(parameters)
        for parameter, values in result.searched.get(name, {}).items():
            texts[parameter] = f"selected among {methods.values_text(values)}"
        rows.append([name, methods.settings_text(texts)])
    caption = "Each decoder's parameters."
    if result.searched:
        caption += " The report of each run says which values its folds selected."
    return ReportTable("parameters", ["Decoder", "Parameters"], rows, 2, caption)


def _run_card(run: StudyRun) -> Card:
    text = f"Seed {run.seed}: {listed(run.models, _MOST_MODELS_NAMED)}."
    return Card(text, "link", run.folder, link=f"./{run.folder}/report.html")
