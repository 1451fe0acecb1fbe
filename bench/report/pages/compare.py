"""The page of `bench compare`."""

from bench.core.text import counted
from bench.report.page import Block, Excerpt, Page, Paragraph, ReportTable, Section
from bench.report.pages import differences, methods
from bench.report.pages.blocks import finding_cards, scores_figure, subjects_table
from bench.report.render.forest import ForestRow
from bench.report.wording import INTERVAL, ended, number, numbers, p_phrase, sentences, with_interval
from bench.results.comparison import Comparison
from bench.stats.intervals import ALPHA
from bench.stats.measurement import METRIC_NAMES


def page(result: Comparison) -> Page:
    subjects = len(next(iter(result.models.values())).subjects)
    if subjects < 2:
        verdict = "One test subject cannot show a difference between decoders"
        support = []
    else:
        verdict = _verdict(result)
        support = [sentence for sentence in (_size(result), _power(result)) if sentence]
    statistics = sentences(
        methods.statistics_methods(result.metric, counted(subjects, "test subject"), result.refitted),
        methods.comparison_methods(len(result.differences)),
    )
    return Page(
        command="compare",
        subject=result.source,
        verdict=ended(verdict, result.simulated),
        tone="neutral",
        support=support,
        facts={
            "Decoders": str(len(result.models)),
            "Runs": str(len({model.run for model in result.models.values()})),
            "Test subjects": f"{subjects:,}",
            "Test windows": f"{result.windows:,}",
            "Metric": METRIC_NAMES[result.metric],
            "Chance": f"{result.chance:.3f}",
        },
        sections=[
            Section("Differences", _differences(result)),
            Section("Findings", finding_cards(result.coded_findings)),
            Section("Scores", _scores(result)),
            Section("Methods", [Paragraph(statistics)]),
        ],
        simulated=result.simulated,
    )


def _verdict(result: Comparison) -> str:
    pairs = result.differences
    significant = sum(pair.p_holm < ALPHA for pair in pairs)
    if len(pairs) == 1:
        pair = differences.better_first(pairs[0])
        relation = "is better than" if significant else "cannot be told apart from"
        return f"{pair.first} {relation} {pair.second}"
    if not significant:
        return f"None of {len(pairs)} differences is significant"
    verb = "is" if significant == 1 else "are"
    return f"{significant} of {len(pairs)} differences {verb} significant"


def _size(result: Comparison) -> str:
    if len(result.differences) > 1:
        best = next(iter(result.models))
        return differences.lead_sentence(best, result.differences)
    pair = differences.better_first(result.differences[0])
    return f"The difference is {with_interval(pair.difference, pair.ci95, signed=True)}, {p_phrase(pair.p)}."


def _power(result: Comparison) -> str:
    """How large a difference could be hiding in the pairs that show none."""
    sizes = [pair.detectable for pair in result.differences if pair.p_holm >= ALPHA and pair.detectable > 0]
    if not sizes:
        return ""
    least, most = number(min(sizes)), number(max(sizes))
    size = least if least == most else f"{least} to {most}, depending on the pair"
    return (
        f"The smallest difference that these data could have detected is {size}. "
        "A smaller one may well exist."
    )


def _differences(result: Comparison) -> list[Block]:
    if result.against is not None:
        against = sorted(result.differences, key=lambda pair: -pair.difference)
        return [
            differences.differences_figure(against, result.metric, result.simulated),
            differences.differences_table(against, best=None),
        ]
    pairs = differences.ranked_pairs(result.differences, list(result.models))
    best = next(iter(result.models))
    drawn = pairs if len(pairs) <= differences.MOST_PAIRS else differences.pairs_with(best, pairs)
    return [
        differences.differences_figure(drawn, result.metric, result.simulated),
        differences.differences_table(pairs, best),
    ]


def _scores(result: Comparison) -> list[Block]:
    estimates = []
    rows = []
    for name, model in result.models.items():
        above_chance = model.ci95[0] > result.chance
        estimates.append(ForestRow(name, model.score, model.ci95, model.subjects, significant=above_chance))
        rows.append([name, model.protocol, str(model.seed), *numbers(model.score, *model.ci95)])
    header = ["Decoder", "Protocol", "Seed", "Score", *INTERVAL]
    caption = f"Score is {METRIC_NAMES[result.metric]}, with its interval over subjects."
    return [
        scores_figure(estimates, result.chance, result.simulated, METRIC_NAMES[result.metric]),
        ReportTable("scores", header, rows, text_columns=2, caption=caption, excerpt=Excerpt()),
        subjects_table({name: model.subjects for name, model in result.models.items()}),
    ]
