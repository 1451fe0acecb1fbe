"""A table's scores, from the cells of the runs behind each row."""

from collections.abc import Mapping, Sequence

import numpy as np

from bench.results.run import RunResult
from bench.results.study import Measured
from bench.stats.cells import Cell, by_subject, cell_mean, chance_level, subject_scores
from bench.stats.intervals import cell_bootstrap, estimate_score
from bench.stats.paired import corrected, paired_difference


def _summed(cells: Sequence[Cell]) -> Cell:
    windows, correct = np.sum([(cell.windows, cell.correct) for cell in cells], axis=0).tolist()
    return cells[0].model_copy(update={"windows": windows, "correct": correct})


def pooled_cells(runs: Sequence[RunResult], model: str) -> list[Cell]:
    """Counts summed over seeds, so that a subject's score is their mean. Seeds add no subjects."""
    groups: dict[tuple[str, ...], list[Cell]] = {}
    for cell in (cell for run in runs for cell in run.models[model].cells):
        groups.setdefault((cell.subject, cell.session, cell.context), []).append(cell)
    return [_summed(own) for own in groups.values()]


def accuracy_cells(cells: Sequence[Cell]) -> list[Cell]:
    """One classless cell per subject, whose score is that subject's plain accuracy."""
    totals = [_summed(own) for own in by_subject(cells).values()]
    return [c.model_copy(update={"windows": [sum(c.windows)], "correct": [sum(c.correct)]}) for c in totals]


def score_rows(
    rows: Mapping[str, tuple[Measured, str, Sequence[RunResult]]], accuracy: bool, reference: str | None
) -> None:
    """Fill in one dataset's rows, each given by label with its model and its run for each seed."""
    measure = accuracy_cells if accuracy else list
    balanced = {label: pooled_cells(runs, model) for label, (_, model, runs) in rows.items()}
    cells: dict[str, list[Cell]] = {label: measure(own) for label, own in balanced.items()}
    refitted = {label: any(run.refitted for run in runs) for label, (_, _, runs) in rows.items()}
    for label, (row, model, runs) in rows.items():
        estimate, total = estimate_score(cells[label], refitted[label]), _summed(balanced[label])
        row.value, row.ci95, row.subjects = estimate.value, estimate.interval(), subject_scores(cells[label])
        row.score = cell_mean(balanced[label])
        row.ci95_cells = cell_bootstrap([cell_mean([cell]) for cell in balanced[label]], runs[0].seed)
        # Plain accuracy has to beat naming the commonest class.
        row.chance = max(total.windows) / sum(total.windows) if accuracy else chance_level(balanced[label])
        row.seeds = {run.seed: cell_mean(measure(run.models[model].cells)) for run in runs}
        counts = zip(runs[0].classes, total.correct, total.windows, strict=True)
        row.recall = {name: right / count for name, right, count in counts if count}
    if reference is None or reference not in rows:
        return
    shape = [(cell.subject, cell.windows) for cell in cells[reference]]
    paired = [n for n in rows if n != reference and [(c.subject, c.windows) for c in cells[n]] == shape]
    found = [
        paired_difference((n, reference), cells[n], cells[reference], refitted[n] or refitted[reference])
        for n in paired
    ]
    for pair in corrected(found):
        row, claim = rows[pair.first][0], rows[reference][0].claimed
        row.difference = pair
        row.claimed_difference = None if row.claimed is None or claim is None else row.claimed - claim
