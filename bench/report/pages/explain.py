"""The page of `bench explain`."""

from collections.abc import Callable, Mapping
from functools import partial

from bench.core.text import counted
from bench.report.page import (
    SIMULATED,
    Block,
    Card,
    Figure,
    Gallery,
    Page,
    Paragraph,
    Section,
    axis_title,
    file_name,
    listed,
)
from bench.report.pages.methods import MODALITY_NAMES, data_methods
from bench.report.pages.tables import figures, p_phrase, p_text, with_interval
from bench.report.render import figures as draw
from bench.report.render import scalp
from bench.report.render.exports import ReportTable
from bench.results.explanation import Attribution, Explanation, Profile, Share

Maps = Callable[[str, Mapping[str, Mapping[str, float]], str], list[Block]]
_MOST_BARS, _MOST_MAPS, _MOST_ROWS = 12, 24, 40
_LARGEST_GAP = 0.1


def page(result: Explanation, scalp_maps: bool = True) -> Page:
    found, simulated = result.attribution, result.data.simulated
    maps: Maps = partial(_scalp_maps, simulated) if scalp_maps else lambda *_: []
    leading = [share.name for share in found.channels[:3] if share.value > 0.25 * found.channels[0].value > 0]
    verdict = (
        f"{result.model} relies most on {listed(leading)}" if leading else f"No channel helps {result.model}"
    )
    doubts = _doubts(result)
    return Page(
        command="explain",
        subject=f"{result.model} on {result.data.source}",
        verdict=verdict + (", in simulated data." if simulated else "."),
        tone="warn" if doubts else "neutral",
        support=[*_support(result), *doubts],
        facts={
            "Method": "Integrated Gradients" if found.completeness else "Channel swap",
            "Protocol": result.protocol,
            "Held-out subjects": listed(result.subjects),
            "Windows": f"{result.windows:,}",
        },
        sections=[
            Section("Channels", _channels(found, simulated, maps)),
            Section("Modalities, features and frames", _other_axes(found, simulated)),
            Section("Magnitudes", _magnitudes(found, simulated)),
            Section("Activation patterns", _patterns(result, maps)),
            Section("Representation", _embedding(result)),
            Section("Perturbation", _perturbation(result, maps)),
            Section("Analysis of variance", _anova(result)),
            Section("Findings", [Card(finding) for finding in result.findings]),
            Section("Methods", [Paragraph(f"{data_methods(result.data)} {_method(result)}")]),
        ],
        simulated=simulated,
    )


def _support(result: Explanation) -> list[str]:
    found = result.attribution
    said = [
        f"On {counted(len(result.subjects), 'held-out subject')} it scores "
        f"{with_interval(result.score, result.ci95)}, where chance is {result.chance:.3f}."
    ]
    if len(found.modalities) > 1:
        shares = [f"{MODALITY_NAMES[name]} {value:+.3f}" for name, value in found.modalities.items()]
        said.append(f"By modality, the attribution toward the true class is {listed(shares)}.")
    if found.completeness and found.completeness.gap <= _LARGEST_GAP:
        said.append(f"The attributions sum to the change in its output within {found.completeness.gap:.1%}.")
    return said


def _doubts(result: Explanation) -> list[str]:
    said, sums = [], result.attribution.completeness
    if sums and sums.gap > _LARGEST_GAP:
        said.append(
            f"The attributions miss the change in its output by {sums.gap:.0%}, and are not rescaled. "
            "The model jumps, or bends sharply, between the baseline and the window, so read them with care."
        )
    if result.ci95[0] <= result.chance:
        few = " Try --protocol loso, which holds every subject out in turn." * (
            result.protocol == "organiser"
        )
        said.append(
            f"These subjects do not show it to be above chance, so the ranking may not generalise.{few}"
        )
    return said


def _method(result: Explanation) -> str:
    steps = result.attribution.steps
    how = (
        "Each channel in turn was taken from another window of the same subject; its attribution is the "
        "probability that the true class lost."
        if result.attribution.method == "channel-swap"
        else "Attributions are Integrated Gradients of the true class's logit less the mean logit, from a "
        "zero baseline (for standardised features, the training mean), "
        + (f"in {steps} Gauss-Legendre steps." if steps else "in closed form.")
    )
    return (
        f"{result.model} was fitted under {result.protocol} (seed {result.seed}), and explained only on "
        f"subjects that it was not fitted to. {how} Attributions were averaged with their signs within "
        "each class, then over classes."
    )


def _names(shares: list[Share], found: Attribution) -> dict[str, float]:
    several = len(found.modalities) > 1
    return {s.name + f" ({MODALITY_NAMES[s.modality]})" * several: s.value for s in shares}


def _axis(
    name: str, read: Callable[[Profile], Mapping[str, float]], found: Attribution, simulated: bool
) -> list[Block]:
    """One axis of the attributions: a figure, and the whole table by class."""
    overall, by_class = read(found), [read(profile) for profile in found.classes.values()]
    if len(overall) < 2:
        return []
    drawn = dict(list(overall.items())[: None if name == "frame" else _MOST_BARS])
    axis = axis_title("attribution toward the true class", simulated)
    caption = f"By {name}" + (f": the {len(drawn)} largest of {len(overall)}." if drawn != overall else ".")
    rows = [[key, *(f"{own[key]:z.4f}" for own in (overall, *by_class))] for key in overall]
    header = [name.capitalize(), "All classes", *found.classes]
    folded = f"Every {name}, by class" if len(rows) > 2 or name != "modality" else ""
    return [
        Figure.responsive(name, partial(draw.bars, drawn, axis), caption),
        ReportTable(name, header, rows, caption="Mean attribution toward the true class.", folded=folded),
    ]


def _channels(found: Attribution, simulated: bool, maps: Maps) -> list[Block]:
    profiles = {"all classes": found} | {f"class {name}": own for name, own in found.classes.items()}
    eeg = {k: {s.name: s.value for s in own.channels if s.modality == "eeg"} for k, own in profiles.items()}
    return [
        *_axis("channel", lambda own: _names(own.channels, found), found, simulated),
        *maps(
            "attribution",
            eeg,
            "Red supports the true class, and blue opposes it. A class's own map also holds how these "
            "subjects differ from the training mean, which cancels over classes.",
        ),
    ]


def _other_axes(found: Attribution, simulated: bool) -> list[Block]:
    starts = [f"from {start:.3g} s" for start in found.frame_starts]
    return [
        *_axis(
            "modality",
            lambda own: {MODALITY_NAMES[m]: v for m, v in own.modalities.items()},
            found,
            simulated,
        ),
        *_axis("feature", lambda own: _names(own.features, found), found, simulated),
        *_axis("frame", lambda own: dict(zip(starts, own.frames, strict=True)), found, simulated),
    ]


def _magnitudes(found: Attribution, simulated: bool) -> list[Block]:
    if len(found.frame_starts) < 2:
        return []
    panels = []
    for axis in ("channels", "features"):
        grids = [(each, getattr(each, axis)) for each in found.magnitudes[:_MOST_MAPS] if getattr(each, axis)]
        top = max((max(row) for _, grid in grids for row in grid.values()), default=0)
        for number, (each, grid) in enumerate(grids, 1):
            largest = sorted(grid, key=lambda name: -sum(grid[name]))[:_MOST_ROWS]
            names, title = [n for n in grid if n in largest], f"{each.label}, {MODALITY_NAMES[each.modality]}"
            svg = draw.heatmap(title, [grid[n] for n in names], names, "frame", top, SIMULATED * simulated)
            panels.append(Figure(file_name("magnitude", axis, number, title), svg))
    caption = (
        "Mean absolute attribution over correctly classified windows; darker is larger. Unlike the signed "
        "ranking above, this also counts what the decoder reacts to in vain."
    )
    return [Gallery(panels, caption)] if panels else []


def _scalp_maps(
    simulated: bool, name: str, maps: Mapping[str, Mapping[str, float]], caption: str
) -> list[Block]:
    """Maps on one colour scale."""
    placed = {title: scalp.placed(values) for title, values in list(maps.items())[:_MOST_MAPS] if values}
    every = [value for values in placed.values() for value in values.values()]
    if not every:
        return [Paragraph("Scalp maps need four channels that are named as in the 10-5 system.")] * bool(
            placed
        )
    reach = max(map(abs, every)) or 1.0
    limits = (0.0, reach) if name == "amplitude" else (-reach, reach)
    panels = [
        Figure(
            file_name(name, n, title),
            scalp.scalp_map(title, values, limits, SIMULATED * simulated),
            alt=title,
        )
        for n, (title, values) in enumerate(placed.items(), 1)
    ]
    return [Gallery(panels, caption)]


def _patterns(result: Explanation, maps: Maps) -> list[Block]:
    captions = {
        "csp": "The pattern of each spatial filter: how its source shows at each channel, scaled to 1.",
        "band-power": "How log band power changes with one standard deviation of the class's score.",
    }
    blocks: list[Block] = []
    for kind, caption in captions.items():
        if own := {pattern.name: pattern.values for pattern in result.patterns if pattern.kind == kind}:
            rows = [
                [name, *figures(*(each[name] for each in own.values()))] for name in next(iter(own.values()))
            ]
            table = ReportTable(
                f"patterns-{kind}", ["Channel", *own], rows, caption=caption, folded="As a table"
            )
            blocks += [*maps(f"pattern-{kind}", own, caption), table]
    return blocks


def _embedding(result: Explanation) -> list[Block]:
    if not (found := result.embedding):
        return []
    footer = SIMULATED * result.data.simulated
    panels = [
        Figure(f"tsne-{name}", draw.scatter(f"by {name}", found.points, groups, footer))
        for name, groups in (("class", found.labels), ("subject", found.subjects))
        if len(set(groups)) > 1
    ]
    caption = (
        f"t-SNE of the {found.of} for {len(found.points):,} held-out windows, at perplexity "
        f"{found.perplexity:g}. Distances between clusters mean little."
    )
    return [Gallery(panels, caption)]


def _perturbation(result: Explanation, maps: Maps) -> list[Block]:
    found = result.perturbation
    unit, label = " µV" * (found.modality == "eeg"), next(iter(found.maps))
    similar = "" if found.correlation is None else f", and the maps correlate at r = {found.correlation:.3f}"
    text = (
        f"{listed(found.channels, 10)} received a spike of {found.spike:.3g}{unit}, and all got noise of "
        f"{found.noise:.3g}{unit}. On subject {found.subject}'s amplitude map of {label}, Wilcoxon's W is "
        f"{found.wilcoxon:g} ({p_phrase(found.p)}){similar}. That test involves no decoder. The table shows "
        f"what the same change, made to each window, did to {result.model}."
    )
    rows = [["none", *figures(0, 0, result.score)]] + [
        [name, *figures(each.probability_change, each.decisions_changed, each.score)]
        for name, each in (("noise alone", found.noise_alone), ("spikes and noise", found.with_spikes))
    ]
    shown = found.maps | {f"{label}, perturbed": found.perturbed} if unit else {}
    return [
        Paragraph(text),
        ReportTable("perturbation", ["Change", "Probability moved", "Decisions changed", "Score"], rows),
        *maps("amplitude", shown, f"Root-mean-square amplitude of subject {found.subject}, in µV."),
    ]


def _anova(result: Explanation) -> list[Block]:
    rows = [
        [
            *(MODALITY_NAMES[test.modality], test.source, f"{test.f:.2f}", "{}, {}".format(*test.degrees)),
            *(p_text(test.p), *figures(test.eta_squared), p_text(test.p_subjects)),
        ]
        for test in result.anova
        if test.f is not None
    ]
    header = ["Modality", "Across", "F", "df", "p", "Variance explained", "p by subject"]
    caption = (
        "One-way tests on the mean z-score of EPECT's frame features; they describe the data alone. "
        "p treats windows as independent, and so is too small; p by subject does not."
    )
    return [ReportTable("anova", header, rows, 2, caption)] if rows else []
