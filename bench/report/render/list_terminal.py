"""`bench list` in the terminal."""

import shutil
import textwrap
from collections.abc import Mapping
from typing import Any

_INDENT = 21


def _section(title: str, entries: Mapping[str, list[str]]) -> str:
    width, lines = max(shutil.get_terminal_size((120, 24)).columns, 60), [title]
    for name, paragraphs in entries.items():
        for number, paragraph in enumerate(paragraphs):
            first = f"  {name if number == 0 else ''} ".ljust(_INDENT)
            lines += textwrap.wrap(paragraph, width, initial_indent=first, subsequent_indent=" " * _INDENT)
    return "\n".join(lines)


def _model(model: Any) -> list[str]:
    settings = (
        f"{name}={default}" + (f" [{','.join(map(str, model.grid[name]))}]" if name in model.grid else "")
        for name, default in model.parameters.items()
    )
    return [
        model.summary,
        f"({' + '.join(model.modalities)}) {' '.join(settings)}" if model.modalities else "",
    ]


def listing_text(listing: Any) -> str:
    sections = {
        "Protocols": listing.protocols,
        "Sources": listing.sources,
        "Checks of `bench audit`": listing.checks,
        "Checks of `bench leakage`": listing.leakage_checks,
    }
    models = {name: _model(model) for name, model in listing.models.items()}
    return "\n\n".join(
        [
            _section(
                "Models, with (modalities), parameter=default and [the grid that selection searches]", models
            ),
            *(
                _section(title, {name: [text] for name, text in named.items()})
                for title, named in sections.items()
            ),
        ]
    )
