"""One table of a study, with the claimed figure beside the measured one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bench.core.text import data_title
from bench.report.page import Block, Card, Excerpt, Figure, ReportTable, file_name
from bench.report.pages.blocks import chance_line
from bench.report.render.forest import ForestRow, forest
from bench.report.wording import interval_text, number, p_text, sentences
from bench.results.study import COST_BATCH, COST_REPEATS, Measured, StudyResult, StudyTable
from bench.stats.measurement import METRIC_NAMES, USUAL_METRIC, Metric

Cells = dict[str, str]  # one row's, by the head of their column

_COST_STANDINGS = {"not reached": "costs less", "exceeded": "costs more"}


def table_blocks(result: StudyResult, table: StudyTable, name: str) -> list[Block]:
    """`name` begins the names of its exported files."""
    if table.measure == "checks":
        cells = [{"Check": row.label, "Status": row.status, "Finding": row.note} for row in table.rows]
        return [_report_table(result, name, table.rows, cells, table.note, text_columns=3)]
    blocks: list[Block] = []
    measured = [row for row in table.rows if not row.note]
    if measured:
        blocks += _figures(result, table, name)
        blocks.append(_main_table(result, table, name, measured))
        if table is not result.tables[-1]:  # every pair of the last is shown apart
            blocks += _differences(result, table, name)
    for row in table.rows:
        if row.note:
            blocks.append(Card(f"No result for {row.label} on {row.dataset}. {row.note}", "skip"))
    return blocks


def _main_table(result: StudyResult, table: StudyTable, name: str, rows: list[Measured]) -> ReportTable:
    rows = rows + table.averages
    cells = [_cells(table, row) for row in rows]
    caption = sentences(table.note, _meaning(table))
    if any(row.standing == "other data" for row in rows):
        caption += " For other data, Claimed is the mean over the study's own datasets."
    shown = _report_table(result, name, rows, cells, caption)
    if table is result.tables[-1] and len(result.datasets) > 1:
        return replace(shown, excerpt=None)  # the table of datasets by decoders stands for it
    return shown


def _value_head(table: StudyTable) -> str:
    if table.measure == "cost" or any(row.claimed is not None for row in table.rows):
        return "Measured"
    return "Accuracy" if table.measure == "accuracy" else "Score"


def _metrics(table: StudyTable) -> list[Metric]:
    """Those of its rows. Datasets of different paradigms may have different ones."""
    return list(dict.fromkeys(row.metric for row in table.rows if row.metric))


def _meaning(table: StudyTable) -> str:
    """What its figures are, for its caption."""
    head = _value_head(table)
    if table.measure == "recall":
        return "The share of each class found, pooled over windows. Score is balanced accuracy."
    if table.measure == "cost":
        return (
            f"{head} is training time over the reference's, with its interval over {COST_REPEATS} repeats. "
            f"An epoch includes setting the network up; a batch is {COST_BATCH} windows."
        )
    if table.measure == "accuracy":
        return f"{head} is plain accuracy, averaged over subjects."
    metrics = _metrics(table)
    if metrics in ([], [USUAL_METRIC]):
        return f"{head} is balanced accuracy, averaged over cells; its interval is over subjects."
    names = " or ".join(METRIC_NAMES[metric] for metric in metrics)
    return f"{head} is {names} by subject; its interval is over subjects."


def _cells(table: StudyTable, row: Measured) -> Cells:
    if table.measure == "recall":
        recalls = {f"Recall of {name}": number(share) for name, share in row.recall.items()}
        return {"Model": row.label, "Score": number(row.score), **recalls}
    cells = {
        "Model": row.label,
        "Claimed": number(row.claimed),
        _value_head(table): number(row.value),
        "95% interval": interval_text(row.ci95),
        "Claim": row.standing,
        "SD over seeds": number(row.seeds_sd),
    }
    if table.measure == "cost":
        cells["Claim"] = _COST_STANDINGS.get(row.standing, row.standing)
        cells["Seconds per epoch"] = number(row.epoch_seconds)
        cells["ms per batch"] = f"{1000 * row.batch_seconds:.1f}" if row.batch_seconds else ""
    if len(_metrics(table)) > 1:
        cells["Metric"] = METRIC_NAMES[row.metric] if row.metric else ""
    if any(each.score is not None and number(each.score) != number(each.value) for each in table.rows):
        cells["Balanced accuracy"] = number(row.score)
    if _metrics(table) == [USUAL_METRIC] and not table.reference and any(each.claimed for each in table.rows):
        cells["Interval over cells"] = interval_text(row.ci95_cells)
    return cells


def _differences(result: StudyResult, table: StudyTable, name: str) -> list[Block]:
    rows = []
    cells = []
    for row in table.rows:
        if row.difference is None:
            continue
        rows.append(row)
        cells.append(
            {
                "Model": row.label,
                "Against": row.difference.second,
                "Claimed": number(row.claimed_difference, signed=True),
                "Difference": number(row.difference.difference, signed=True),
                "95% interval": interval_text(row.difference.ci95, signed=True),
                "p (Holm)": p_text(row.difference.p_holm),
            }
        )
    if not rows:
        return []
    caption = f"Each row minus {table.reference}, paired by subject."
    return [_report_table(result, f"{name}-differences", rows, cells, caption, text_columns=2)]


def _report_table(
    result: StudyResult,
    name: str,
    rows: Sequence[Measured],
    cells: Sequence[Cells],
    caption: str,
    text_columns: int = 1,
) -> ReportTable:
    """Empty columns are left out. Several datasets take a column, and one is named in the caption."""
    heads = dict.fromkeys(head for row in cells for head in row)
    header = [head for head in heads if any(row.get(head) for row in cells)]
    lines = [[row.get(head, "") for head in header] for row in cells]
    if len(result.datasets) > 1:
        header = ["Dataset", *header]
        lines = [[_dataset_text(result, row.dataset), *line] for row, line in zip(rows, lines, strict=True)]
        text_columns += 1
    else:
        caption = sentences(f"On {rows[0].dataset}.", caption)
    return ReportTable(name, header, lines, text_columns, caption, excerpt=Excerpt())


def _dataset_text(result: StudyResult, name: str) -> str:
    """A dataset's name, or that of the average over all, marked if simulated data went into it."""
    datasets = [result.datasets[name]] if name in result.datasets else result.datasets.values()
    return data_title(name, simulated=any(data.simulated for data in datasets))


def _figures(result: StudyResult, table: StudyTable, name: str) -> list[Block]:
    """A forest plot for each dataset."""
    if table.measure not in ("score", "accuracy"):
        return []
    figures: list[Block] = []
    for place, dataset in enumerate(result.datasets, 1):
        rows = [row for row in table.rows if row.dataset == dataset and row.subjects]
        if not rows:
            continue
        chance = rows[0].chance or 0.0
        caption = "Each small point is a subject."
        if any(row.claimed for row in rows):
            caption += " Diamonds are claims."
        axis = f"{METRIC_NAMES[rows[0].metric or USUAL_METRIC]} on {_dataset_text(result, dataset)}"
        draw = partial(forest, [_forest_row(row, chance) for row in rows], chance_line(chance), axis)
        figures.append(Figure.responsive(f"{name}-{file_name(place, dataset)}", draw, caption))
    return figures


def _forest_row(row: Measured, chance: float) -> ForestRow:
    above_chance = row.ci95 is not None and row.ci95[0] > chance
    return ForestRow(row.label, row.value or 0.0, row.ci95, row.subjects, above_chance, row.claimed)
