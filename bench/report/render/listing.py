"""`bench list` as text."""

import shutil
import textwrap
from collections.abc import Mapping

from bench.results.listing import Listing, ModelListing

_INDENT = 21  # columns before a summary
_PIPE_WIDTH = 120  # columns, where there is no terminal
_LEAST_WIDTH = 60


def listing_text(listing: Listing) -> str:
    models = {name: _model_paragraphs(model) for name, model in listing.models.items()}
    title = "Models, with (modalities), parameter=default and [the grid that selection searches]"
    sections = [_section(title, models)]
    summaries = {
        "Protocols": listing.protocols,
        "Sources": listing.sources,
        "Checks of `bench audit`": listing.checks,
        "Checks of `bench leakage`": listing.leakage_checks,
    }
    for title, by_name in summaries.items():
        sections.append(_section(title, {name: [summary] for name, summary in by_name.items()}))
    return "\n\n".join(sections)


def _model_paragraphs(model: ModelListing) -> list[str]:
    if not model.modalities:  # a plug-in, which is listed without being imported
        return [model.summary]
    settings = []
    for name, default in model.parameters.items():
        settings.append(f"{name}={default}")
        if name in model.grid:
            settings.append(f"[{','.join(map(str, model.grid[name]))}]")
    return [model.summary, f"({' + '.join(model.modalities)}) {' '.join(settings)}"]


def _section(title: str, paragraphs_by_name: Mapping[str, list[str]]) -> str:
    width = max(shutil.get_terminal_size((_PIPE_WIDTH, 0)).columns, _LEAST_WIDTH)
    indent = " " * _INDENT
    lines = [title]
    for name, paragraphs in paragraphs_by_name.items():
        label = f"  {name} ".ljust(_INDENT)
        for paragraph in paragraphs:
            lines += textwrap.wrap(paragraph, width, initial_indent=label, subsequent_indent=indent)
            label = indent
    return "\n".join(lines)
