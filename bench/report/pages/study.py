"""The page of a study: its verdict, its tables and its runs."""

from bench.core.text import counted
from bench.report.page import Card, Page, Paragraph, Section, file_name
from bench.report.pages.blocks import failure_cards, finding_cards
from bench.report.pages.methods import data_methods
from bench.report.pages.study_tables import table_blocks
from bench.report.wording import SIMULATED, listed, with_interval
from bench.results.controls import CONTROL_TITLES
from bench.results.finding import Finding
from bench.results.study import Measured, StudyResult, StudyRun

_MOST_MODELS_NAMED = 20


def page(result: StudyResult) -> Page:
    simulated = all(data.simulated for data in result.datasets.values())
    verdict = _verdict(result)
    with_artefacts = _datasets_with_artefacts(result)
    if with_artefacts:
        verdict += f", but artefacts give the label in {listed(with_artefacts)}"
    tables = []
    for place, table in enumerate(result.tables, 1):
        name = file_name(place, table.title.partition(":")[0])
        tables.append(Section(table.title, table_blocks(result, table, name)))
    data = [Paragraph(f"{name}: {data_methods(dataset)}") for name, dataset in result.datasets.items()]
    return Page(
        command="run",
        subject=result.name,
        verdict=f"{verdict}, on {SIMULATED}." if simulated else f"{verdict}.",
        tone="warn" if result.failed or with_artefacts else "neutral",
        support=_support(result),
        facts={
            "Datasets": listed(list(result.datasets)),
            "Protocol": listed(list(dict.fromkeys(run.protocol for run in result.runs))),
            "Seeds": listed(list(dict.fromkeys(str(run.seed) for run in result.runs))),
            "Runs": str(len(result.runs)),
        },
        sections=[
            *tables,
            Section("Findings", [*failure_cards(result.failed), *finding_cards(_findings(result))]),
            Section("Data", data),
            Section("Runs", [_run_card(run) for run in result.runs]),
        ],
        simulated=simulated,
    )


def _standings(result: StudyResult) -> list[str]:
    """How each claimed score stands. One that several tables repeat counts once."""
    standings = {}
    for table in result.tables:
        for row in table.rows:
            if table.measure in ("score", "accuracy") and row.standing:
                standings[row.dataset, row.claimed, row.value] = row.standing
    return list(standings.values())


def _leaders(result: StudyResult) -> dict[str, Measured]:
    """Each dataset's best row in the last table, which holds every model."""
    leaders = {}
    for dataset in result.datasets:
        rows = [row for row in result.tables[-1].rows if row.dataset == dataset and row.value is not None]
        if rows:
            leaders[dataset] = max(rows, key=lambda row: row.value or 0)
    return leaders


def _verdict(result: StudyResult) -> str:
    tested = [standing for standing in _standings(result) if standing != "other data"]
    if tested:
        reached = len(tested) - tested.count("not reached")
        return f"The measured intervals reach {reached} of {counted(len(tested), 'claimed figure')}"
    labels = [row.label for row in _leaders(result).values()]
    if not labels:
        return "No model finished"
    if len(set(labels)) > 1:
        return "No model scores highest on every dataset"
    if len(labels) > 1:
        return f"{labels[0]} scores highest on every dataset"
    return f"{labels[0]} scores highest"


def _datasets_with_artefacts(result: StudyResult) -> list[str]:
    names = [run.dataset for run in result.runs if CONTROL_TITLES.keys() & run.finding_codes]
    return list(dict.fromkeys(names))


def _support(result: StudyResult) -> list[str]:
    support = []
    for dataset, row in _leaders(result).items():
        if row.value is not None and row.ci95 is not None:
            support.append(f"On {dataset}, {row.label} scores highest: {with_interval(row.value, row.ci95)}.")
    if set(_standings(result)) == {"other data"}:
        support.append(
            "The claims are about other data or another protocol, so these figures do not test them."
        )
    simulated = [name for name, data in result.datasets.items() if data.simulated]
    if 0 < len(simulated) < len(result.datasets):
        support.append(f"{listed(simulated)}: {SIMULATED}.")
    if result.changes:
        support.append(f"Changed from the study file: {'; '.join(result.changes)}.")
    if result.failed:
        support.append(f"{counted(len(result.failed), 'model run')} raised an error.")
    return support


def _findings(result: StudyResult) -> list[Finding]:
    """Those of every run, under the name of its dataset, and once each."""
    findings = [
        Finding(finding.code, finding.severity, f"{run.dataset}: {finding.sentence}")
        for run in result.runs
        for finding in run.coded_findings
    ]
    return list(dict.fromkeys(findings))


def _run_card(run: StudyRun) -> Card:
    text = f"Seed {run.seed}: {listed(run.models, _MOST_MODELS_NAMED)}."
    return Card(text, "link", run.folder, link=f"./{run.folder}/report.html")
