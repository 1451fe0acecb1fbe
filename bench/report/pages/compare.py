"""The page of `bench compare`."""

from bench.core.text import counted
from bench.report.page import Block, Excerpt, Page, Passage, ReportTable, Section
from bench.report.pages import across, differences, methods
from bench.report.pages.blocks import finding_cards, scores_figure, subjects_table
from bench.report.render.forest import ForestRow
from bench.report.wording import INTERVAL, ended, number, numbers, p_phrase, sentences, with_interval
from bench.results.comparison import Comparison
from bench.stats.measurement import METRIC_NAMES


def page(result: Comparison) -> Page:
    if len(result.datasets) > 1:
        return _page_across_datasets(result)
    first = next(iter(result.models.values()))
    verdict = _verdict(result)
    if len(first.subjects) == 1:
        verdict += " in this one person"
    return Page(
        command="compare",
        subject=result.source,
        verdict=ended(verdict, result.simulated),
        tone="neutral",
        support=[sentence for sentence in (_size(result), _power(result)) if sentence],
        facts={
            "Decoders": str(len(result.models)),
            "Runs": str(len({model.run for model in result.models.values()})),
            "Test subjects": f"{len(first.subjects):,}",
            "Test windows": f"{result.windows:,}",
            "Metric": METRIC_NAMES[result.metric],
            "Chance": f"{result.chance:.3f}",
        },
        sections=[
            Section("Differences", _differences(result)),
            Section("Findings", finding_cards(result.coded_findings)),
            Section("Scores", _scores(result)),
            Section("Methods", [*_preprocessing(result), Passage("methods", [_methods(result)])]),
        ],
        simulated=result.simulated,
    )


def _page_across_datasets(result: Comparison) -> Page:
    rows = {}
    for name, dataset in result.datasets.items():
        models = [model for model in result.models.values() if model.dataset == name]
        scores = {
            str(model.decoder): across.DecoderScore(model.score, model.ci95, model.subjects)
            for model in models
        }
        subjects = len(models[0].subjects)
        rows[name] = across.DatasetRow(dataset.metric, dataset.chance, subjects, dataset.simulated, scores)
    shown = across.Across(rows, result.differences, result.overall, result.against)
    return Page(
        command="compare",
        subject=", ".join(result.datasets),
        verdict=ended(across.verdict(shown), result.simulated),
        tone="neutral",
        support=across.support(shown),
        facts={
            "Datasets": str(len(rows)),
            "Decoders": str(len(shown.decoders)),
            "Runs": str(len({model.run for model in result.models.values()})),
        },
        sections=[
            *across.sections(shown),
            Section("Findings", finding_cards(result.coded_findings)),
            Section("Scores with their intervals", [_scores_table(result, in_terminal=False)]),
            Section("Methods", [Passage("methods", [sentences(_methods(result), across.methods(shown))])]),
        ],
        simulated=result.simulated,
    )


def _methods(result: Comparison) -> str:
    models = list(result.models.values())
    metrics = [dataset.metric for dataset in result.datasets.values()] or [result.metric]
    over_blocks = any(model.ci95_over != "subjects" for model in models)
    if len(result.datasets) > 1:
        units = methods.datasets_units_text(over_blocks)
    elif over_blocks:
        units = f"one person's {models[0].ci95_over}"
    else:
        units = counted(len(models[0].subjects), "test subject")
    return sentences(
        methods.statistics_methods(metrics, units, widened=result.refitted or over_blocks),
        methods.seeds_methods(max((list(model.seeds) for model in models), key=len)),
        methods.comparison_methods(result.differences, result.against),
    )


def _preprocessing(result: Comparison) -> list[Block]:
    """A table of what differs between the runs."""
    options = next((dataset.preprocessing for dataset in result.datasets.values()), {})
    if not options:
        return []
    runs = next(iter(options.values()))
    rows = [[run, *(values[run] for values in options.values())] for run in runs]
    header = ["Run", *(option.capitalize() for option in options)]
    return [ReportTable("preprocessing", header, rows, len(header), "How the runs' preprocessing differs.")]


def _verdict(result: Comparison) -> str:
    pairs = result.differences
    significant = sum(pair.significant for pair in pairs)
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
    sizes = [pair.detectable for pair in result.differences if not pair.significant and pair.detectable > 0]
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
    estimates = [
        ForestRow(name, model.score, model.ci95, model.subjects, significant=model.ci95[0] > result.chance)
        for name, model in result.models.items()
    ]
    over = next(iter(result.models.values())).ci95_over
    return [
        scores_figure(estimates, result.chance, result.simulated, METRIC_NAMES[result.metric], over),
        _scores_table(result, in_terminal=True),
        subjects_table({name: model.subjects for name, model in result.models.items()}),
    ]


def _scores_table(result: Comparison, in_terminal: bool) -> ReportTable:
    rows = [
        [
            name,
            model.protocol,
            ", ".join(map(str, model.seeds or [model.seed])),
            *numbers(model.score, *model.ci95),
        ]
        for name, model in result.models.items()
    ]
    header = ["Decoder", "Protocol", "Seed", "Score", *INTERVAL]
    metric = "each dataset's metric" if len(result.datasets) > 1 else METRIC_NAMES[result.metric]
    return ReportTable(
        "scores", header, rows, 2, f"Score is {metric}.", excerpt=Excerpt() if in_terminal else None
    )
