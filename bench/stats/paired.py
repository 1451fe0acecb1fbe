"""Comparisons of decoders by their paired differences over subjects."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from pydantic import BaseModel

from bench.stats.cells import Cell, cell_mean, counting_error, subject_scores, without_each_subject
from bench.stats.intervals import jackknife


class Difference(BaseModel):
    """The score of `first` minus that of `second`, on the same test windows."""

    first: str
    second: str
    difference: float
    ci95: tuple[float, float]
    p: float
    p_holm: float  # corrected for the other comparisons made with it
    effect_size: float | None  # Cohen's d_z over subjects; None if their differences do not vary
    detectable: float  # the least true difference that this test finds 80% of the time; at most 1


def paired_difference(
    names: tuple[str, str], first: Sequence[Cell], second: Sequence[Cell], refitted: bool
) -> Difference:
    identical = list(first) == list(second)
    gaps = np.subtract([*subject_scores(first).values()], [*subject_scores(second).values()])
    estimate = jackknife(
        cell_mean(first) - cell_mean(second),
        without_each_subject(first) - without_each_subject(second),
        refitted,
        fallback=0.0 if identical else float(np.sqrt(2)) * counting_error(first),
        own=gaps,
    )
    p = estimate.p_value(0)
    return Difference(
        first=names[0],
        second=names[1],
        difference=estimate.value,
        ci95=estimate.interval(-1, 1),
        p=p,
        p_holm=p,
        effect_size=gaps.mean() / gaps.std(ddof=1) if np.ptp(gaps) > 1e-12 else None,
        detectable=min((estimate.quantile(0.975) + estimate.quantile(0.8)) * estimate.standard_error, 1),
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def corrected(pairs: Sequence[Difference]) -> list[Difference]:
    """The differences with `p_holm` taken over them all."""
    adjusted = holm([pair.p for pair in pairs])
    return [pair.model_copy(update={"p_holm": p}) for pair, p in zip(pairs, adjusted, strict=True)]


def all_differences(cells: Mapping[str, Sequence[Cell]], refitted: bool) -> list[Difference]:
    """Every pair of models, corrected together."""
    return corrected(
        [paired_difference((a, b), cells[a], cells[b], refitted) for a, b in combinations(cells, 2)]
    )
