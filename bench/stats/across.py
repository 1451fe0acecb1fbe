"""One pair of decoders over several datasets: on these datasets, and on a new one."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import numpy as np
from pydantic import BaseModel

from bench.stats.intervals import ALPHA, Estimate, Uncertain
from bench.stats.paired import Difference, mirrored


class OnNewDataset(BaseModel):
    """The same difference, as what to expect of a further dataset like these."""

    ci95: tuple[float, float]
    p: float
    p_holm: float

    @property
    def significant(self) -> bool:
        return self.p_holm < ALPHA


class OverallDifference(Difference):
    """The mean over datasets. Its own interval and tests hold for new people in these very datasets."""

    datasets: dict[str, float]  # the difference in each
    independent_datasets: int  # those that share recordings count as one
    # With a single independent dataset, the rest is None.
    new_dataset: OnNewDataset | None
    spread: float | None  # the standard deviation of datasets' true differences (tau)
    disagreement: float | None  # the share of their observed variance that is not noise (I squared)

    def swapped(self) -> Self:
        swapped = super().swapped()
        swapped.datasets = {name: -difference for name, difference in self.datasets.items()}
        if self.new_dataset is not None:
            swapped.new_dataset = self.new_dataset.model_copy(
                update={"ci95": mirrored(self.new_dataset.ci95)}
            )
        return swapped


@dataclass(frozen=True)
class SharedMean(Uncertain):
    """The mean of estimates that may err in step, as those from the same recordings do."""

    value: float
    parts: Sequence[Uncertain]

    def distance(self, tail: float) -> float:
        return fmean(part.distance(tail) for part in self.parts)


@dataclass(frozen=True)
class IndependentMean(Uncertain):
    """The mean of independent estimates. Each keeps its own degrees of freedom."""

    value: float
    parts: Sequence[Uncertain]

    def distance(self, tail: float) -> float:
        return float(np.linalg.norm([part.distance(tail) for part in self.parts]) / len(self.parts))


@dataclass(frozen=True)
class _NewDatasetMean(Uncertain):
    """Datasets are the units. They may agree by luck, so it is never surer than the mean on these."""

    value: float
    on_these: IndependentMean

    def distance(self, tail: float) -> float:
        values = [part.value for part in self.on_these.parts]
        over_datasets = Estimate(self.value, np.std(values, ddof=1) / np.sqrt(len(values)), len(values))
        return max(over_datasets.distance(tail), self.on_these.distance(tail))


def overall_difference(
    names: tuple[str, str], groups: Sequence[dict[str, Estimate]], largest: float = 1.0
) -> OverallDifference:
    """`groups` holds each dataset's difference by its name. Datasets that share recordings share a group.

    Groups count equally, so that one large dataset does not speak for all.
    """
    means = [
        SharedMean(fmean(each.value for each in group.values()), list(group.values())) for group in groups
    ]
    on_these = IndependentMean(fmean(mean.value for mean in means), means)
    new_dataset = None
    spread = None
    disagreement = None
    if len(means) > 1:
        on_new = _NewDatasetMean(on_these.value, on_these)
        p_new = on_new.p_value(0)
        new_dataset = OnNewDataset(ci95=on_new.interval(-largest, largest), p=p_new, p_holm=p_new)
        spread, disagreement = _heterogeneity(groups, means)
    p = on_these.p_value(0)
    return OverallDifference(
        first=names[0],
        second=names[1],
        difference=on_these.value,
        ci95=on_these.interval(-largest, largest),
        p=p,
        p_holm=p,
        effect_size=None,
        detectable=min(on_these.detectable(), 1),
        datasets={name: each.value for group in groups for name, each in group.items()},
        independent_datasets=len(groups),
        new_dataset=new_dataset,
        spread=spread,
        disagreement=disagreement,
    )


def _heterogeneity(groups: Sequence[dict[str, Estimate]], means: Sequence[SharedMean]) -> tuple[float, float]:
    """Tau and I squared, from the variance between datasets, less their noise."""
    observed = float(np.var([mean.value for mean in means], ddof=1))
    errors = [fmean(each.total_error for each in group.values()) for group in groups]
    true = max(observed - fmean(error**2 for error in errors), 0.0)
    return true**0.5, true / observed if true > 0 else 0.0
