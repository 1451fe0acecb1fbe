"""The scores of a table's rows on one dataset, from the runs behind each row."""

from collections.abc import Mapping

import numpy as np

from bench.results.pairing import Side, can_be_paired, paired_differences
from bench.results.study import Measured
from bench.stats.cells import cell_mean, sum_over_seeds
from bench.stats.intervals import interval_over_cells
from bench.stats.measurement import Metric


def fill_scores(row: Measured, side: Side, metric: Metric) -> None:
    measured = side.measured(metric)
    row.metric = metric
    row.value = measured.value
    row.ci95 = measured.interval(side.refitted)
    row.chance = measured.chance
    row.subjects = measured.subjects
    row.seeds = {run.seed: run.models[side.model].measured(metric).value for run in side.runs}

    cells = sum_over_seeds(measured.cells_by_seed)
    row.score = cell_mean(cells)
    row.ci95_cells = interval_over_cells(cells, side.runs[0].seed)
    correct = np.sum([cell.correct for cell in cells], axis=0).tolist()
    windows = np.sum([cell.windows for cell in cells], axis=0).tolist()
    classes = side.runs[0].classes
    row.recall = {name: correct[code] / windows[code] for code, name in enumerate(classes) if windows[code]}


def fill_differences(
    rows: Mapping[str, Measured], sides: Mapping[str, Side], reference: str, metric: Metric
) -> None:
    """Both are by label. A row that cannot be paired with the reference gets no difference."""
    pairs = [
        (label, reference)
        for label, side in sides.items()
        if label != reference and can_be_paired(side, sides[reference])
    ]
    reference_claim = rows[reference].claimed
    for difference in paired_differences(pairs, sides, metric):
        row = rows[difference.first]
        row.difference = difference
        if row.claimed is not None and reference_claim is not None:
            row.claimed_difference = row.claimed - reference_claim
