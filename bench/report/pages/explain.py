"""The page of `bench explain`."""

from functools import partial

from bench.core.text import counted
from bench.report.page import Block, Excerpt, Figure, Gallery, Page, Paragraph, ReportTable, Section
from bench.report.pages import attributions
from bench.report.pages.attributions import scalp_maps
from bench.report.pages.blocks import finding_cards
from bench.report.pages.methods import data_methods
from bench.report.render.figures import scatter
from bench.report.wording import (
    MODALITY_NAMES,
    SIMULATED,
    figure_footer,
    listed,
    number,
    numbers,
    p_phrase,
    p_text,
    sentences,
    with_interval,
)
from bench.results.explanation import Explanation

# The verdict names up to this many channels, each with over this share of the first one's attribution.
_MOST_LEADING_CHANNELS = 3
_LEAST_LEADING_SHARE = 0.25
_MOST_CHANNELS_NAMED = 10
_PATTERN_CAPTIONS = {
    "csp": "The pattern of each spatial filter: how its source shows at each channel, scaled to 1.",
    "evoked": "The pattern of each class's spatial filters: where its response shows, scaled to 1.",
    "amplitude": "Microvolts by which the signal changes with one standard deviation of the class's score.",
    "band-power": "How log band power changes with one standard deviation of the class's score.",
}


def page(result: Explanation) -> Page:
    attribution, simulated = result.attribution, result.data.simulated
    verdict = _verdict(result)
    return Page(
        command="explain",
        subject=f"{result.model} on {result.data.source}",
        verdict=f"{verdict}, in {SIMULATED}." if simulated else f"{verdict}.",
        tone="warn" if "warning" in result.finding_severities else "neutral",
        support=_support(result),
        facts={
            "Method": "Integrated Gradients" if attribution.completeness else "Channel swap",
            "Protocol": result.protocol,
            "Test subjects": listed(result.subjects),
            "Windows": f"{result.windows:,}",
        },
        sections=[
            Section("Findings", finding_cards(result.coded_findings)),
            Section("Channels", attributions.channels(attribution, simulated)),
            Section("Modalities, features and frames", attributions.other_axes(attribution, simulated)),
            Section("Magnitudes", attributions.magnitudes(attribution, simulated)),
            Section("Activation patterns", _patterns(result)),
            Section("Representation", _embedding(result)),
            Section("Perturbation", _perturbation(result)),
            Section("Analysis of variance", _anova(result)),
            Section("Methods", [Paragraph(sentences(data_methods(result.data), _method(result)))]),
        ],
        simulated=simulated,
    )


def _verdict(result: Explanation) -> str:
    channels = result.attribution.channels[:_MOST_LEADING_CHANNELS]
    if not channels or channels[0].value <= 0:
        return f"No channel helps {result.model}"
    least = _LEAST_LEADING_SHARE * channels[0].value
    leading = [channel.name for channel in channels if channel.value > least]
    return f"{result.model} relies most on {listed(leading)}"


def _held_out(result: Explanation) -> str:
    if len(result.data.subjects) == 1:
        return "held-out sessions of one person"
    return counted(len(result.subjects), "held-out subject")


def _support(result: Explanation) -> list[str]:
    attribution = result.attribution
    support = [
        f"On {_held_out(result)}, its balanced accuracy is "
        f"{with_interval(result.score, result.ci95)}, where chance is {result.chance:.3f}."
    ]
    if len(attribution.modalities) > 1:
        shares = [f"{MODALITY_NAMES[name]} {value:+.3f}" for name, value in attribution.modalities.items()]
        support.append(f"By modality, the attribution toward the true class is {listed(shares)}.")
    if attribution.completeness and attribution.completeness.holds:
        gap = attribution.completeness.gap
        support.append(f"The attributions sum to the change in its output within {gap:.1%}.")
    return support


def _method(result: Explanation) -> str:
    if result.attribution.method == "channel-swap":
        method = (
            "Each channel in turn was taken from another window of the same subject; its attribution is the "
            "probability that the true class lost."
        )
    else:
        steps = result.attribution.steps
        integration = f"in {steps} Gauss-Legendre steps" if steps else "in closed form"
        method = (
            "Attributions are Integrated Gradients of the true class's logit less the mean logit, from a "
            f"zero baseline (for standardised features, the training mean), {integration}."
        )
    return (
        f"{result.model} was fitted under {result.protocol} (seed {result.seed}), and explained only on "
        f"{_held_out(result)}. {method} Attributions were averaged with their signs within "
        "each class, then over classes."
    )


def _patterns(result: Explanation) -> list[Block]:
    blocks: list[Block] = []
    for kind, caption in _PATTERN_CAPTIONS.items():
        patterns = {pattern.name: pattern.values for pattern in result.patterns if pattern.kind == kind}
        if not patterns:
            continue
        channels = next(iter(patterns.values()))
        rows = [[name, *numbers(*(pattern[name] for pattern in patterns.values()))] for name in channels]
        header = ["Channel", *patterns]
        blocks += scalp_maps(f"pattern-{kind}", patterns, caption, result.data.simulated)
        blocks.append(ReportTable(f"patterns-{kind}", header, rows, caption=caption, folded="As a table"))
    return blocks


def _embedding(result: Explanation) -> list[Block]:
    embedding = result.embedding
    if embedding is None:
        return []
    footer = figure_footer(result.data.simulated)
    panels = []
    for name, groups in (("class", embedding.labels), ("subject", embedding.subjects)):
        if len(set(groups)) > 1:
            draw = partial(scatter, f"by {name}", embedding.points, groups, footer)
            panels.append(Figure(f"tsne-{name}", draw))
    caption = (
        f"t-SNE of the {embedding.of} for {len(embedding.points):,} held-out windows, at perplexity "
        f"{embedding.perplexity:g}. Distances between clusters mean little."
    )
    return [Gallery(panels, caption)]


def _perturbation(result: Explanation) -> list[Block]:
    found = result.perturbation
    is_eeg = found.modality == "eeg"
    unit = " µV" if is_eeg else ""
    label = next(iter(found.maps))
    similar = "" if found.correlation is None else f", and the maps correlate at r = {found.correlation:.3f}"
    text = (
        f"{listed(found.channels, _MOST_CHANNELS_NAMED)} received a spike of {found.spike:.3g}{unit}, and "
        f"all got noise of {found.noise:.3g}{unit}. On subject {found.subject}'s amplitude map of {label}, "
        f"Wilcoxon's W is {found.wilcoxon:g} ({p_phrase(found.p)}){similar}. That test involves no decoder. "
        f"The table shows what the same change, made to each window, did to {result.model}."
    )
    rows = [["none", *numbers(0, 0, result.score)]]
    for name, effect in (("noise alone", found.noise_alone), ("spikes and noise", found.with_spikes)):
        rows.append([name, *numbers(effect.probability_change, effect.decisions_changed, effect.score)])
    header = ["Change", "Probability moved", "Decisions changed", "Score"]
    blocks: list[Block] = [Paragraph(text), ReportTable("perturbation", header, rows, excerpt=Excerpt())]
    if is_eeg:
        maps = found.maps | {f"{label}, perturbed": found.perturbed}
        caption = f"Root-mean-square amplitude of subject {found.subject}, in µV."
        blocks += scalp_maps("amplitude", maps, caption, result.data.simulated, signed=False)
    return blocks


def _anova(result: Explanation) -> list[Block]:
    rows = [
        [
            MODALITY_NAMES[test.modality],
            test.source,
            f"{test.f:.2f}",
            "{}, {}".format(*test.degrees),
            p_text(test.p),
            number(test.eta_squared),
            p_text(test.p_subjects),
        ]
        for test in result.anova
        if test.f is not None
    ]
    if not rows:
        return []
    header = ["Modality", "Across", "F", "df", "p", "Variance explained", "p by subject"]
    caption = (
        "One-way tests on the mean z-score of EPECT's frame features; they describe the data alone. "
        "p treats windows as independent, and so is too small; p by subject does not."
    )
    return [ReportTable("anova", header, rows, 2, caption, excerpt=Excerpt())]
