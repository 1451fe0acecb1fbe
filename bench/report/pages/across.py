"""Decoders over several datasets, as a comparison and a study show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import stdev

from bench.core.text import data_title
from bench.report.page import Block, Excerpt, Figure, ReportTable, Section, file_name
from bench.report.pages.differences import beats_all, better_first, differences_table, pairs_with
from bench.report.render.forest import ForestGroup, ForestRow, forest, grouped_forest
from bench.report.render.svg import INK
from bench.report.wording import (
    effect_size_text,
    interval_text,
    listed,
    marked,
    number,
    p_text,
    sentences,
    with_interval,
)
from bench.stats.across import OverallDifference
from bench.stats.measurement import METRIC_NAMES, Metric
from bench.stats.paired import Difference

_MOST_PLOTS = 6  # with more pairs, only those with the leading decoder are drawn
_MOST_DECODER_COLUMNS = 4  # with more, and fewer datasets, the table of scores has a row for each decoder


@dataclass(frozen=True)
class DecoderScore:
    value: float
    ci95: tuple[float, float] | None
    subjects: Mapping[str, float]


@dataclass(frozen=True)
class DatasetRow:
    metric: Metric
    chance: float
    subjects: int
    simulated: bool
    scores: Mapping[str, DecoderScore]  # by decoder


@dataclass(frozen=True)
class Across:
    datasets: Mapping[str, DatasetRow]
    differences: Sequence[Difference]  # in each dataset
    overall: Sequence[OverallDifference]
    against: str | None  # if set, only the pairs with this decoder were tested

    @property
    def decoders(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.datasets.values() for name in row.scores))

    @property
    def pairs(self) -> list[OverallDifference]:
        """Each with its better decoder first; those of the leading decoder come first."""
        pairs = [better_first(pair) for pair in self.overall]
        wins = [pair.first for pair in pairs]
        return sorted(pairs, key=lambda pair: (-wins.count(pair.first), pair.first, -wins.count(pair.second)))

    @property
    def shown_pairs(self) -> list[OverallDifference]:
        """For tables and figures. A decoder that all are tested against stays second, to keep signs alike."""
        return self.pairs if self.against is None else list(self.overall)

    def oriented(self, pair: Difference) -> Difference:
        """One dataset's pair, the same way round as it is shown overall."""
        shown = [(each.first, each.second) for each in self.shown_pairs]
        if self.against is not None or (pair.first, pair.second) in shown:
            return pair
        return pair.swapped() if (pair.second, pair.first) in shown else better_first(pair)

    def title(self, dataset: str) -> str:
        return data_title(dataset, self.datasets[dataset].simulated)


def verdict(across: Across) -> str:
    """Without its full stop."""
    pairs = across.pairs
    averaged = f"Averaged over these {len(across.datasets)} datasets"
    if any(len(pair.datasets) < len(across.datasets) for pair in pairs):
        averaged = "Averaged over the datasets that each pair shares"
    if not pairs:
        return "No two decoders have scores on the same two datasets"
    leader = pairs[0].first
    its_pairs = pairs_with(leader, pairs)
    met_all_everywhere = len(its_pairs) == len(across.decoders) - 1 and all(
        len(pair.datasets) == len(across.datasets) for pair in its_pairs
    )
    if met_all_everywhere and beats_all(leader, pairs):
        others = pairs[0].second if len(its_pairs) == 1 else "every other decoder"
        return f"{averaged}, {leader} is better than {others}"
    significant = sum(pair.significant for pair in pairs)
    if not significant and across.against is not None:
        return f"{averaged}, no decoder is shown to differ from {across.against}"
    if not significant:
        return f"{averaged}, no decoder is shown to be better than another"
    differ = "differs" if significant == 1 else "differ"
    return f"{averaged}, {significant} of {len(pairs)} pairs {differ}, but no decoder is shown to be the best"


def support(across: Across) -> list[str]:
    pairs = across.pairs
    said = [_on_these_datasets(pairs), _on_new_dataset(pairs), _in_no_average(across)] if pairs else []
    return [sentence for sentence in (*said, _on_single_datasets(across)) if sentence]


def _in_no_average(across: Across) -> str:
    averaged_decoders = {name for pair in across.overall for name in (pair.first, pair.second)}
    averaged_datasets = {name for pair in across.overall for name in pair.datasets}
    left_out = [f"the decoder {name}" for name in across.decoders if name not in averaged_decoders]
    left_out += [f"the dataset {name}" for name in across.datasets if name not in averaged_datasets]
    if not left_out:
        return ""
    return f"An average needs a pair with scores on two datasets, which leaves out {listed(left_out)}."


def _on_single_datasets(across: Across) -> str:
    """The differences that a dataset shows, and that no average does."""
    shown_overall = {(pair.first, pair.second) for pair in across.pairs if pair.significant}
    shown = [
        f"{pair.first} over {pair.second} on {pair.dataset} ({number(pair.difference, signed=True)})"
        for pair in map(better_first, across.differences)
        if pair.significant and (pair.first, pair.second) not in shown_overall
    ]
    return f"Within single datasets, tests favour {listed(shown)}." if shown else ""


def _on_these_datasets(pairs: Sequence[OverallDifference]) -> str:
    if len(pairs) == 1:
        size = with_interval(pairs[0].difference, pairs[0].ci95, signed=True)
        return f"On these datasets, {pairs[0].first} minus {pairs[0].second} is {size}."
    shown = [
        f"{pair.first} over {pair.second} ({number(pair.difference, signed=True)})"
        for pair in pairs
        if pair.significant
    ]
    if shown:
        return f"On these datasets, tests favour {listed(shown)}."
    largest = max(pair.difference for pair in pairs)
    return f"On these datasets, the largest mean difference is {number(largest)}."


def _on_new_dataset(pairs: Sequence[OverallDifference]) -> str:
    independent = max(pair.independent_datasets for pair in pairs)
    if independent < 2:
        return "These datasets share recordings, so they say nothing of a new dataset."
    shown = [
        f"{pair.first} over {pair.second}"
        for pair in pairs
        if pair.new_dataset and pair.new_dataset.significant
    ]
    if shown:
        return f"For a new dataset like these, tests favour {listed(shown)}."
    return f"What to expect on a new dataset is left open by these {independent} independent ones."


def sections(across: Across) -> list[Section]:
    by_dataset = []
    for dataset in across.datasets:
        by_dataset += [across.oriented(pair) for pair in across.differences if pair.dataset == dataset]
    in_each: list[Block] = [differences_table(by_dataset, best=None, in_terminal=False)] if by_dataset else []
    return [
        Section("Scores by dataset", [_scores_table(across), _scores_figure(across)]),
        Section("Differences across datasets", _overall_blocks(across)),
        Section("Differences in each dataset", in_each),
    ]


def _scores_table(across: Across) -> ReportTable:
    decoders = across.decoders
    metrics = list(dict.fromkeys(METRIC_NAMES[row.metric] for row in across.datasets.values()))
    lines = [["Dataset", "Metric", "Subjects", "Chance", *decoders]]
    for dataset, row in across.datasets.items():
        facts = [across.title(dataset), METRIC_NAMES[row.metric], str(row.subjects), number(row.chance)]
        lines.append(facts + [_score_cell(row.scores.get(decoder)) for decoder in decoders])
    text_columns = 2
    if len(metrics) == 1:
        lines = [[line[0], *line[2:]] for line in lines]
        text_columns = 1
    if len(decoders) > max(_MOST_DECODER_COLUMNS, len(across.datasets)):
        lines = [list(column) for column in zip(*lines, strict=True)]
        text_columns = 1
    header, *rows = lines
    caption = (
        f"Each decoder's {' or '.join(metrics)} on each dataset, ± the standard deviation over subjects."
    )
    return ReportTable("datasets", header, rows, text_columns, caption, excerpt=Excerpt(legend=caption))


def _score_cell(score: DecoderScore | None) -> str:
    if score is None:
        return "n/a"
    if len(score.subjects) < 2:
        return number(score.value)
    return f"{number(score.value)} ± {number(stdev(score.subjects.values()))}"


def _scores_figure(across: Across) -> Figure:
    one_metric = len({row.metric for row in across.datasets.values()}) == 1
    groups = []
    for dataset, row in across.datasets.items():
        rows = [
            _forest_row(name, row.scores[name], row.chance) for name in across.decoders if name in row.scores
        ]
        heading = (
            across.title(dataset) if one_metric else f"{across.title(dataset)}: {METRIC_NAMES[row.metric]}"
        )
        groups.append(ForestGroup(heading, rows, row.chance))
    axis = METRIC_NAMES[next(iter(across.datasets.values())).metric] if one_metric else "score"
    caption = (
        "Scores with 95% intervals; each small point is a subject. Dashed lines mark chance, and a grey "
        "interval does not lie above it."
    )
    return Figure.responsive("datasets", partial(grouped_forest, groups, axis), caption)


def _forest_row(decoder: str, score: DecoderScore, chance: float) -> ForestRow:
    above_chance = score.ci95 is not None and score.ci95[0] > chance
    return ForestRow(decoder, score.value, score.ci95, score.subjects, above_chance)


def _overall_blocks(across: Across) -> list[Block]:
    pairs = across.shown_pairs
    if not pairs:
        return []
    drawn = pairs if len(pairs) <= _MOST_PLOTS else pairs_with(across.against or pairs[0].first, pairs)
    figures = [_forest(across, pair, place) for place, pair in enumerate(drawn, 1)]
    return [_on_these_table(pairs, len(drawn)), _on_new_table(pairs, len(drawn)), *figures]


def _on_these_table(pairs: Sequence[OverallDifference], in_terminal: int) -> ReportTable:
    rows = [
        [
            pair.first,
            pair.second,
            str(len(pair.datasets)),
            number(pair.difference, signed=True),
            interval_text(pair.ci95, signed=True),
            effect_size_text(pair.effect_size),
            p_text(pair.p),
            p_text(pair.p_holm),
        ]
        for pair in pairs
    ]
    header = ["First", "Second", "Datasets", "Difference", "95% interval", "Effect size", "p", "p (Holm)"]
    legend = "On these datasets: the mean of their differences, for new people in each."
    caption = f"{legend} The effect size is the mean of their Cohen's dz."
    columns = [head for head in header if head not in ("Effect size", "p")]
    return ReportTable("overall", header, rows, 2, caption, excerpt=Excerpt(columns, in_terminal, legend))


def _on_new_table(pairs: Sequence[OverallDifference], in_terminal: int) -> ReportTable:
    rows = []
    for pair in pairs:
        test = pair.new_dataset
        cells = [pair.first, pair.second, str(pair.independent_datasets)]
        cells += [interval_text(test.ci95, signed=True), p_text(test.p_holm)] if test else ["", ""]
        share = "" if pair.disagreement is None else f"{pair.disagreement:.0%}"
        rows.append([*cells, number(pair.spread), share])
    header = ["First", "Second", "Independent", "95% interval", "p (Holm)", "Spread", "Disagreement"]
    legend = "On a new dataset: the same difference, with the independent datasets as the units."
    caption = (
        f"{legend} Spread is the standard deviation of their true differences (tau), and disagreement is the "
        "share of their observed variance that is not noise (I squared). With few datasets, both are rough."
    )
    return ReportTable("new-dataset", header, rows, 2, caption, excerpt=Excerpt(None, in_terminal, legend))


def _forest(across: Across, pair: OverallDifference, place: int) -> Figure:
    rows = []
    for each in pairs_with(pair.second, pairs_with(pair.first, across.differences)):
        oriented = each if each.first == pair.first else each.swapped()
        name = across.title(str(each.dataset))
        rows.append(ForestRow(name, oriented.difference, oriented.ci95, oriented.subjects, each.significant))
    rows.append(ForestRow("On these datasets", pair.difference, pair.ci95, {}, pair.significant, colour=INK))
    if pair.new_dataset:
        significant = pair.new_dataset.significant
        rows.append(
            ForestRow("On a new dataset", pair.difference, pair.new_dataset.ci95, {}, significant, colour=INK)
        )
    simulated = all(row.simulated for row in across.datasets.values())
    axis = marked(f"{pair.first} − {pair.second}", simulated)
    caption = (
        f"{pair.first} minus {pair.second}, with 95% intervals; each small point is a subject. "
        "Grey rows are not significant after Holm's correction."
    )
    draw = partial(forest, rows, ("no difference", 0), axis, signed=True)
    return Figure.responsive(file_name("across", place, pair.first, pair.second), draw, caption)


def methods(across: Across) -> str:
    if not across.overall:
        return ""
    said = [
        "Each pair's differences were averaged over datasets with equal weights. For these datasets, the "
        "interval combines those of the single datasets."
    ]
    if any(len(pair.datasets) < len(across.datasets) for pair in across.overall):
        said.append("Each average is over the datasets on which both decoders have a score.")
    if any(pair.independent_datasets < len(pair.datasets) for pair in across.overall):
        said.append("Datasets that share recordings were first averaged, as if they erred in step.")
    if any(pair.new_dataset for pair in across.overall):
        said.append(
            "For a new dataset, it is Student's t over the independent datasets, and never narrower than the "
            "first."
        )
    if len({row.metric for row in across.datasets.values()}) > 1:
        said.append("Each dataset's differences are in its own metric.")
    if len(across.overall) > 1:
        said.append(f"Both tests have Holm's correction over {len(across.overall)} pairs.")
    return sentences(*said)
