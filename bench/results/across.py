"""Decoders over several datasets, for `compare` and studies alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from bench.results.finding import Finding
from bench.results.pairing import Side, can_be_paired, measured_pair, paired_differences
from bench.results.run import RunResult
from bench.stats.across import OverallDifference, overall_difference
from bench.stats.cells import Cell
from bench.stats.measurement import Metric, largest_difference
from bench.stats.paired import Difference, corrected, err_in_step, estimate_difference, holm


@dataclass(frozen=True, eq=False)
class DatasetScores:
    """The decoders that one dataset has scores for."""

    sides: Mapping[str, Side]  # by the decoder's name, which means the same in every dataset
    metric: Metric

    def has_pair(self, first: str, second: str) -> bool:
        if first not in self.sides or second not in self.sides:
            return False
        return can_be_paired(self.sides[first], self.sides[second])

    @property
    def runs(self) -> list[RunResult]:
        return [side.runs[0] for side in self.sides.values()]


@dataclass(frozen=True)
class AcrossDatasets:
    differences: list[Difference]  # in each dataset, corrected within it
    overall: list[OverallDifference]  # of each pair that two datasets or more have
    findings: list[Finding]


def across_datasets(datasets: Mapping[str, DatasetScores], against: str | None = None) -> AcrossDatasets:
    """Every pair of decoders, or each `against` one. A single dataset gives no overall differences."""
    decoders = list(dict.fromkeys(name for scores in datasets.values() for name in scores.sides))
    if against is None:
        pairs = list(combinations(decoders, 2))
    else:
        pairs = [(name, against) for name in decoders if name != against]

    differences = []
    for name, scores in datasets.items():
        its_pairs = [pair for pair in pairs if scores.has_pair(*pair)]
        for difference in paired_differences(its_pairs, scores.sides, scores.metric):
            difference.dataset = name if len(datasets) > 1 else None
            differences.append(difference)
    if len(datasets) < 2:
        return AcrossDatasets(differences, [], [])

    groups = _dependent_groups(datasets)
    overall = []
    for pair in pairs:
        of_pair = {each.dataset: each for each in differences if (each.first, each.second) == pair}
        if len(of_pair) > 1:
            holding = [[name for name in group if name in of_pair] for group in groups]
            overall.append(_overall(pair, [group for group in holding if group], datasets, of_pair))
    return AcrossDatasets(differences, _corrected(overall), _findings(datasets, groups))


def _overall(
    pair: tuple[str, str],
    groups: Sequence[Sequence[str]],
    datasets: Mapping[str, DatasetScores],
    differences: Mapping[str | None, Difference],
) -> OverallDifference:
    estimates = []
    effect_sizes = []
    for group in groups:
        by_dataset = {}
        for name in group:
            first, second = (datasets[name].sides[decoder] for decoder in pair)
            measured = measured_pair(first, second, datasets[name].metric)
            by_dataset[name] = estimate_difference(*measured, first.refitted or second.refitted)
        estimates.append(by_dataset)
        effect_sizes.append(_mean_or_none([differences[name].effect_size for name in group]))
    largest = max(largest_difference(scores.metric) for scores in datasets.values())
    overall = overall_difference(pair, estimates, largest)
    overall.effect_size = _mean_or_none(effect_sizes)
    return overall


def _mean_or_none(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None


def _corrected(overall: Sequence[OverallDifference]) -> list[OverallDifference]:
    """Each of the two questions is corrected over the pairs."""
    on_new = [pair.new_dataset for pair in overall if pair.new_dataset]
    for test, p in zip(on_new, holm([test.p for test in on_new]), strict=True):
        test.p_holm = p
    return corrected(overall)


def _dependent_groups(datasets: Mapping[str, DatasetScores]) -> list[list[str]]:
    """The datasets' names, with those that share recordings, directly or through a third, in one group."""
    groups: list[list[str]] = []
    for name, scores in datasets.items():
        linked = [
            group for group in groups if any(_share_recordings(scores, datasets[each]) for each in group)
        ]
        groups = [group for group in groups if group not in linked]
        groups.append([each for group in linked for each in group] + [name])
    return groups


def _share_recordings(first: DatasetScores, second: DatasetScores) -> bool:
    """Their ids say so; or, if they were prepared elsewhere, a decoder errs on the same windows in both."""
    if _recording_ids(first) & _recording_ids(second):
        return True
    for name in first.sides.keys() & second.sides.keys():
        if err_in_step(_first_cells(first.sides[name]), _first_cells(second.sides[name])):
            return True
    return False


def _first_cells(side: Side) -> list[Cell]:
    return side.runs[0].models[side.model].cells


def _recording_ids(scores: DatasetScores) -> set[str]:
    return {each for run in scores.runs for ids in run.recordings.values() for each in ids}


def _findings(datasets: Mapping[str, DatasetScores], groups: Sequence[Sequence[str]]) -> list[Finding]:
    findings = []
    for group in groups:
        if len(group) > 1:
            sentence = (
                f"The datasets {', '.join(group)} share recordings, so they are not independent evidence. "
                "Overall, they count as one."
            )
            findings.append(Finding("shared-recordings", "warning", sentence))
    unknown = [name for name, scores in datasets.items() if not _recording_ids(scores)]
    if unknown and len(groups) > 1:
        sentence = (
            f"The results for {', '.join(unknown)} do not say which recordings they come from. "
            "If two datasets share any, the overall intervals are too narrow."
        )
        findings.append(Finding("recordings-unknown", "note", sentence))
    return findings
