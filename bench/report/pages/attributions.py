"""The sections of an explanation's page that show its attributions."""

from collections.abc import Callable, Mapping
from functools import partial

from bench.report.page import (
    MOST_CLASS_COLUMNS,
    Block,
    Excerpt,
    Figure,
    Gallery,
    Paragraph,
    ReportTable,
    file_name,
)
from bench.report.render import figures, scalp
from bench.report.wording import MODALITY_NAMES, figure_footer, marked
from bench.results.explanation import Attribution, Profile, Share

_MOST_BARS = 12
_MOST_ROWS_IN_TERMINAL = 8
_MOST_MAPS = 24
_MOST_HEATMAP_ROWS = 40


def channels(attribution: Attribution, simulated: bool) -> list[Block]:
    profiles: dict[str, Profile] = {"all classes": attribution}
    profiles |= {f"class {name}": profile for name, profile in attribution.classes.items()}
    eeg = {
        title: {share.name: share.value for share in profile.channels if share.modality == "eeg"}
        for title, profile in profiles.items()
    }
    caption = (
        "Red supports the true class, and blue opposes it. A class's own map also holds how these "
        "subjects differ from the training mean, which cancels over classes."
    )
    return [
        *_axis("channel", lambda profile: _by_name(profile.channels, attribution), attribution, simulated),
        *scalp_maps("attribution", eeg, caption, simulated),
    ]


def other_axes(attribution: Attribution, simulated: bool) -> list[Block]:
    def modalities(profile: Profile) -> dict[str, float]:
        return {MODALITY_NAMES[modality]: value for modality, value in profile.modalities.items()}

    def features(profile: Profile) -> dict[str, float]:
        return _by_name(profile.features, attribution)

    def frames(profile: Profile) -> dict[str, float]:
        starts = [f"from {start:.3g} s" for start in attribution.frame_starts]
        return dict(zip(starts, profile.frames, strict=True))

    return [
        *_axis("modality", modalities, attribution, simulated),
        *_axis("feature", features, attribution, simulated),
        *_axis("frame", frames, attribution, simulated, ranked=False),
    ]


def _by_name(shares: list[Share], attribution: Attribution) -> dict[str, float]:
    if len(attribution.modalities) == 1:
        return {share.name: share.value for share in shares}
    return {f"{share.name} ({MODALITY_NAMES[share.modality]})": share.value for share in shares}


def _axis(
    name: str,
    read: Callable[[Profile], Mapping[str, float]],
    attribution: Attribution,
    simulated: bool,
    ranked: bool = True,
) -> list[Block]:
    """A figure of one axis, and its whole table by class. A ranked axis has its largest value first."""
    overall = read(attribution)
    if len(overall) < 2:
        return []
    drawn = overall
    caption = f"By {name}."
    if ranked and len(overall) > _MOST_BARS:
        drawn = dict(list(overall.items())[:_MOST_BARS])
        caption = f"By {name}: the {_MOST_BARS} largest of {len(overall)}."
    draw = partial(figures.bars, drawn, marked("attribution toward the true class", simulated))

    columns = [overall, *map(read, attribution.classes.values())]
    header = [name.capitalize(), "All classes", *attribution.classes]
    in_terminal = header if len(attribution.classes) <= MOST_CLASS_COLUMNS else header[:2]
    table = ReportTable(
        name,
        header,
        [[key, *(f"{column[key]:z.4f}" for column in columns)] for key in overall],
        caption="Mean attribution toward the true class.",
        folded=f"Every {name}, by class" if len(overall) > 2 else "",
        excerpt=Excerpt(in_terminal, _MOST_ROWS_IN_TERMINAL) if ranked else None,
    )
    return [Figure.responsive(name, draw, caption), table]


def magnitudes(attribution: Attribution, simulated: bool) -> list[Block]:
    if len(attribution.frame_starts) < 2:
        return []
    by_channel = {}
    by_feature = {}
    for each in attribution.magnitudes[:_MOST_MAPS]:
        title = f"{each.label}, {MODALITY_NAMES[each.modality]}"
        by_channel[title] = each.channels
        by_feature[title] = each.features
    panels = _heatmaps("channels", by_channel, simulated) + _heatmaps("features", by_feature, simulated)
    caption = (
        "Mean absolute attribution over correctly classified windows; darker is larger. Unlike the signed "
        "ranking above, this also counts what the decoder reacts to in vain."
    )
    return [Gallery(panels, caption)] if panels else []


def _heatmaps(axis: str, grids: Mapping[str, Mapping[str, list[float]]], simulated: bool) -> list[Figure]:
    """On one colour scale. `grids` holds, by title, each channel's or feature's value in each frame."""
    grids = {title: grid for title, grid in grids.items() if grid}
    darkest = max((max(row) for grid in grids.values() for row in grid.values()), default=0)
    panels = []
    for place, (title, grid) in enumerate(grids.items(), 1):
        largest = sorted(grid, key=lambda name: -sum(grid[name]))[:_MOST_HEATMAP_ROWS]
        rows = {name: row for name, row in grid.items() if name in largest}
        draw = partial(figures.heatmap, title, rows, "frame", darkest, figure_footer(simulated))
        panels.append(Figure(file_name("magnitude", axis, place, title), draw))
    return panels


def scalp_maps(
    name: str, maps: Mapping[str, Mapping[str, float]], caption: str, simulated: bool, signed: bool = True
) -> list[Block]:
    """On one colour scale. `maps` holds, by title, each EEG channel's value."""
    titles = [title for title in maps if maps[title]][:_MOST_MAPS]
    if not titles:
        return []
    placed = {title: scalp.placed(maps[title]) for title in titles}
    sizes = [abs(value) for values in placed.values() for value in values.values()]
    if not sizes:
        return [Paragraph("Scalp maps need four channels that are named as in the 10-5 system.")]
    largest = max(sizes) or 1.0
    limits = (-largest, largest) if signed else (0.0, largest)
    panels = []
    for place, (title, values) in enumerate(placed.items(), 1):
        drawn = scalp.ScalpMap(title, values, limits, figure_footer(simulated))
        panels.append(Figure(file_name(name, place, title), drawn.svg, alt=title, draw_pdf=drawn.pdf))
    return [Gallery(panels, caption)]
