"""The page of `bench compare`."""

from bench.report.page import Block, Card, Page, Paragraph, Section
from bench.report.pages import methods, tables
from bench.report.render.exports import ReportTable
from bench.report.render.figures import ForestRow
from bench.results.comparison import Comparison
from bench.stats.paired import Difference

_MOST_PAIRS = 15  # beyond this, the figure shows only the pairs with the best decoder


def verdict(result: Comparison) -> list[str]:
    """The answer in a sentence, then what supports it."""
    pairs = [tables.better_first(pair) for pair in result.differences]
    clear = [pair for pair in pairs if pair.p_holm < 0.05]
    where = " on simulated data." if result.simulated else "."
    if len(next(iter(result.models.values())).subjects) < 2:
        return [f"One test subject cannot show a difference between decoders{where}"]
    if len(pairs) == 1:
        (pair,) = pairs
        answer = "is better than" if clear else "cannot be told apart from"
        size = tables.with_interval(pair.difference, pair.ci95, signed=True)
        said = [
            f"{pair.first} {answer} {pair.second}{where}",
            f"The difference is {size}, {tables.p_phrase(pair.p)}.",
        ]
    else:
        count = f"{len(clear)} of {len(pairs)} differences" if clear else f"None of {len(pairs)} differences"
        said = [f"{count} {'are' if len(clear) > 1 else 'is'} significant{where}"]
        said.append(tables.lead_sentence(next(iter(result.models)), result.differences))
    return [*filter(None, said), *_power([pair for pair in pairs if pair.p_holm >= 0.05 and pair.detectable])]


def _power(unclear: list[Difference]) -> list[str]:
    if not unclear:
        return []
    ends = dict.fromkeys(tables.figures(*(end(pair.detectable for pair in unclear) for end in (min, max))))
    return [
        f"The smallest difference that these data could have detected is {' to '.join(ends)}"
        + (", depending on the pair" if len(ends) > 1 else "")
        + ". A smaller one may well exist."
    ]


def _differences(result: Comparison) -> list[Block]:
    subjects = {name: model.subjects for name, model in result.models.items()}
    pairs = tables.ranked_pairs(result.differences, list(subjects))
    if result.against:
        pairs = sorted(result.differences, key=lambda pair: -pair.difference)
    few = len(pairs) <= _MOST_PAIRS or bool(result.against)
    drawn = [pair for pair in pairs if few or next(iter(subjects)) in (pair.first, pair.second)]
    return [
        tables.differences_figure(drawn, subjects, result.simulated),
        tables.differences_table(pairs, not few),
    ]


def _scores(result: Comparison) -> list[Block]:
    models = result.models.items()
    scores = [ForestRow(name, m.score, m.ci95, m.subjects, m.ci95[0] > result.chance) for name, m in models]
    rows = [[name, m.protocol, str(m.seed), *tables.figures(m.score, *m.ci95)] for name, m in models]
    return [
        tables.scores_figure(scores, result.chance, result.simulated),
        ReportTable("scores", ["Decoder", "Protocol", "Seed", "Score", *tables.INTERVAL], rows, 2),
        tables.subjects_table({name: model.subjects for name, model in models}),
    ]


def page(result: Comparison) -> Page:
    answer, *support = verdict(result)
    subjects = len(next(iter(result.models.values())).subjects)
    how = methods.statistics_methods(subjects, result.refitted, len(result.differences))
    return Page(
        command="compare",
        subject=result.source,
        verdict=answer,
        tone="neutral",
        support=support,
        facts={
            "Decoders": str(len(result.models)),
            "Runs": str(len({model.run for model in result.models.values()})),
            "Test subjects": f"{subjects:,}",
            "Test windows": f"{result.windows:,}",
            "Chance": f"{result.chance:.3f}",
        },
        sections=[
            Section("Differences", _differences(result)),
            Section("Findings", [Card(finding) for finding in result.findings]),
            Section("Scores", _scores(result)),
            Section("Methods", [Paragraph(how)]),
        ],
        simulated=result.simulated,
    )
