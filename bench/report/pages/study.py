"""The page of a study: each table with the claimed figure beside the measured one."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean, stdev

from bench.core.text import counted
from bench.report.page import Block, Card, Figure, Page, Paragraph, Section, axis_title, file_name, listed
from bench.report.pages import methods
from bench.report.pages.tables import figures, p_text, with_interval
from bench.report.render.exports import ReportTable
from bench.report.render.figures import ForestRow, forest
from bench.results.study import Measured, StudyResult, StudyTable
from bench.stats.paired import Difference
from bench.studies.cost import BATCH, REPEATS

Columns = dict[str, Callable[[Measured], str]]
_AXES = {"score": "balanced accuracy", "accuracy": "accuracy"}
_MEANING = {
    "score": "Measured is balanced accuracy, averaged over cells; its interval is over subjects.",
    "accuracy": "Measured is plain accuracy, averaged over subjects.",
    "recall": "The share of each class found, pooled over windows.",
    "cost": f"Measured is training time over the reference's, with its interval over {REPEATS} repeats. "
    f"An epoch includes setting the network up; a batch is {BATCH} windows.",
    "checks": "",
}


def page(result: StudyResult) -> Page:
    simulated = [name for name, data in result.datasets.items() if data.simulated]
    everything = len(simulated) == len(result.datasets)
    verdict, *support = _verdict(result)
    support += [f"{listed(simulated)}: simulated data."] * (bool(simulated) and not everything)
    support += [f"Changed from the study file: {'; '.join(result.changes)}."] * bool(result.changes)
    support += [f"{counted(len(result.failed), 'model run')} raised an error."] * bool(result.failed)
    sections = [
        Section(table.title, _blocks(result, table, file_name(number, table.title.partition(":")[0])))
        for number, table in enumerate(result.tables, 1)
    ]
    runs: list[Block] = [
        Card(
            f"Seed {run.seed}: {listed(run.models, 20)}.",
            "link",
            run.folder,
            link=f"./{run.folder}/report.html",
        )
        for run in result.runs
    ]
    findings = dict.fromkeys(f"{run.dataset}: {finding}" for run in result.runs for finding in run.findings)
    failures = [Card(cause, "fail", name) for name, cause in result.failed.items()]
    return Page(
        command="run",
        subject=result.name,
        verdict=verdict + (", on simulated data." if everything else "."),
        tone="warn" if result.failed else "neutral",
        support=support,
        facts={
            "Datasets": listed(list(result.datasets)),
            "Protocol": listed(list(dict.fromkeys(run.protocol for run in result.runs))),
            "Seeds": listed(list(dict.fromkeys(str(run.seed) for run in result.runs))),
            "Runs": str(len(result.runs)),
        },
        sections=[
            *sections,
            Section("Findings", [*failures, *map(Card, findings)]),
            Section(
                "Data", [Paragraph(f"{n}: {methods.data_methods(d)}") for n, d in result.datasets.items()]
            ),
            Section("Runs", runs),
        ],
        simulated=everything,
    )


def _verdict(result: StudyResult) -> list[str]:
    """The answer without its full stop, then the sentences that support it."""
    scores = [row for table in result.tables if table.measure in _AXES for row in table.rows]
    # A figure that several tables repeat counts once.
    standings = list({(r.dataset, r.claimed, r.value): r.standing for r in scores if r.standing}.values())
    every = [row for row in result.tables[-1].rows if row.value is not None]
    leaders = {row.dataset: row for row in sorted(every, key=lambda row: row.value or 0)}
    said = [
        f"On {name}, {best.label} scores highest: {with_interval(best.value or 0, best.ci95 or (0, 1))}."
        for name in result.datasets
        if (best := leaders.get(name))
    ]
    if tested := [standing for standing in standings if standing != "other data"]:
        reached, claims = len(tested) - tested.count("not reached"), counted(len(tested), "claimed figure")
        return [f"The measured intervals reach {reached} of {claims}", *said]
    if standings:
        said.append("The claims are about other data or another protocol, so these figures do not test them.")
    names = list(dict.fromkeys(row.label for row in leaders.values()))
    if len(names) == 1:
        return [f"{names[0]} scores highest" + " on every dataset" * (len(leaders) > 1), *said]
    return ["No model scores highest on every dataset" if names else "No model finished", *said]


def _figure(value: float | None, signed: bool = False) -> str:
    return figures(value, signed=signed)[0]


def _ends(interval: Sequence[float] | None, signed: bool = False) -> str:
    return " to ".join(figures(*interval or (), signed=signed))


def _columns(table: StudyTable) -> Columns:
    """Every column of figures that the measure can have."""
    if table.measure == "recall":
        classes = dict.fromkeys(name for row in table.rows for name in row.recall)
        recall: Columns = {
            f"Recall of {n}": partial(lambda n, row: _figure(row.recall.get(n)), n) for n in classes
        }
        return {"Score": lambda row: _figure(row.score)} | recall
    columns: Columns = {
        "Claimed": lambda row: _figure(row.claimed),
        "Measured": lambda row: _figure(row.value),
        "95% interval": lambda row: _ends(row.ci95),
        "Claim": lambda row: row.standing,
        "SD over seeds": lambda row: _figure(stdev(row.seeds.values())) if len(row.seeds) > 1 else "",
        "Seconds per epoch": lambda row: _figure(row.epoch_seconds),
        "ms per batch": lambda row: f"{1000 * row.batch_seconds:.1f}" if row.batch_seconds else "",
    }
    if table.measure == "cost":
        columns["Claim"] = lambda row: {"not reached": "costs less", "exceeded": "costs more"}.get(
            row.standing, row.standing
        )
    if table.measure == "accuracy" and any(_figure(row.score) != _figure(row.value) for row in table.rows):
        columns["Score"] = lambda row: _figure(row.score)
    if table.measure == "score" and not table.reference and any(row.claimed for row in table.rows):
        columns["Interval over cells"] = lambda row: _ends(row.ci95_cells)
    return columns


def _differences(result: StudyResult, table: StudyTable, name: str) -> list[Block]:
    rows = [row for row in table.rows if row.difference]

    def of(cell: Callable[[Difference], str]) -> Callable[[Measured], str]:
        return lambda row: cell(row.difference) if row.difference else ""

    columns: Columns = {
        f"Less {table.reference}": lambda row: row.label,
        "Claimed": lambda row: _figure(row.claimed_difference, signed=True),
        "Measured": of(lambda pair: _figure(pair.difference, signed=True)),
        "95% interval": of(lambda pair: _ends(pair.ci95, signed=True)),
        "p (Holm)": of(lambda pair: p_text(pair.p_holm)),
    }
    caption = [f"Each row less {table.reference}, paired by subject."]
    return [_table(result, f"{name}-differences", rows, columns, 1, caption)] if rows else []


def _averages(table: StudyTable, datasets: int) -> list[Measured]:
    """A row's mean over the datasets, where it has a figure and a claim for each."""
    means = []
    for label in dict.fromkeys(row.label for row in table.rows):
        pairs = [
            (r.value, r.claimed) for r in table.rows if r.label == label and r.value is not None and r.claimed
        ]
        if len(pairs) == datasets > 1 and table.measure in _AXES:
            value, claimed = map(fmean, zip(*pairs, strict=True))
            means.append(Measured(label=label, dataset="average", value=value, claimed=claimed))
    return means


def _table(
    result: StudyResult, name: str, rows: Sequence[Measured], columns: Columns, text: int, caption: list[str]
) -> ReportTable:
    """Empty columns are left out. Several datasets take a column, and one is named in the caption."""

    def dataset(row: Measured) -> str:
        own = [result.datasets[row.dataset]] if row.dataset in result.datasets else result.datasets.values()
        marked = any(data.simulated for data in own) and "simulated" not in row.dataset
        return row.dataset + " (simulated)" * marked

    columns = {title: cell for title, cell in columns.items() if any(map(cell, rows))}
    if len(result.datasets) > 1:
        columns, text = {"Dataset": dataset, **columns}, text + 1
    else:
        caption = [f"On {rows[0].dataset}.", *caption]
    cells = [[cell(row) for cell in columns.values()] for row in rows]
    return ReportTable(name, list(columns), cells, text, " ".join(filter(None, caption)))


def _blocks(result: StudyResult, table: StudyTable, name: str) -> list[Block]:
    if table.measure == "checks":
        found: Columns = {
            "Check": lambda r: r.label,
            "Status": lambda r: r.status,
            "Finding": lambda r: r.note,
        }
        return [_table(result, name, table.rows, found, 3, [table.note])]
    absent: list[Block] = [
        Card(f"No figure for {row.label} on {row.dataset}. {row.note}", "skip")
        for row in table.rows
        if row.note
    ]
    rows = [row for row in table.rows if not row.note] + _averages(table, len(result.datasets))
    if not rows:
        return absent
    columns: Columns = {"Model": lambda row: row.label, **_columns(table)}
    caption = [table.note, _MEANING[table.measure]]
    caption += ["Score is balanced accuracy."] * ("Score" in columns)
    if any(row.standing == "other data" for row in rows):
        caption.append("For other data, Claimed is the mean over the study's own datasets.")
    shown = _table(result, name, rows, columns, 1, caption)
    return [*_figures(result, table, name), shown, *_differences(result, table, name), *absent]


def _figures(result: StudyResult, table: StudyTable, name: str) -> list[Block]:
    drawn: list[Block] = []
    for number, (dataset, data) in enumerate(result.datasets.items(), 1):
        rows = [row for row in table.rows if row.dataset == dataset and row.subjects]
        if rows and table.measure in _AXES:
            chance = rows[0].chance or 0
            estimates = [
                ForestRow(
                    r.label, r.value or 0, r.ci95, r.subjects, bool(r.ci95 and r.ci95[0] > chance), r.claimed
                )
                for r in rows
            ]
            axis = axis_title(
                f"{_AXES[table.measure]} on {dataset}", data.simulated and "simulated" not in dataset
            )
            caption = "Each small point is a subject." + " Diamonds are claims." * any(
                r.claimed for r in rows
            )
            draw = partial(forest, estimates, (f"chance {chance:.2f}", chance), axis)
            drawn.append(Figure.responsive(f"{name}-{file_name(number, dataset)}", draw, caption))
    return drawn
