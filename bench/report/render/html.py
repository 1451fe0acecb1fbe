"""A page as one offline HTML file, with each table and figure again under exports/."""

import base64
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bench.core.files import atomic, write_text
from bench.report.page import Figure, Gallery, Page, Passage, ReportTable
from bench.report.pages import page_of
from bench.report.render.exports import as_csv, as_latex, as_markdown, text_as_latex, text_as_markdown
from bench.report.render.pdf import as_pdf, at_print_size
from bench.report.wording import sentences

_EXPORTS = "exports"
_HEAD_BYTES = 1024  # of a page, which hold its title
_MEDIA_TYPES = {
    ".csv": "text/csv;charset=utf-8",
    ".md": "text/markdown;charset=utf-8",
    ".tex": "text/x-tex;charset=utf-8",
    ".svg": "image/svg+xml;charset=utf-8",
    ".pdf": "application/pdf",
}


def write_report(result: BaseModel, folder: Path) -> Path:
    """Write a result's page to `folder`/report.html, and its exports beside it."""
    page = page_of(result)
    exports = dict(_exports(page))
    html = _html(page, exports)

    target = folder / "report.html"
    for name, content in exports.items():
        with atomic(folder / _EXPORTS / name) as draft:
            draft.write_bytes(content)
    write_text(target, html)
    return target


def write_page(result: BaseModel, path: Path) -> None:
    """Write a result's page alone. Its exports can still be saved from it."""
    page = page_of(result)
    write_text(path, _html(page, dict(_exports(page))))


def is_page_of(command: str, path: Path) -> bool:
    with path.open("rb") as file:
        return f"<title>bench {command}: ".encode() in file.read(_HEAD_BYTES)


def _exports(page: Page) -> Iterator[tuple[str, bytes]]:
    """The file name and the content of every table, passage and figure."""
    for section in page.sections:
        for block in section.blocks:
            if isinstance(block, ReportTable):
                yield from _table_exports(block, page.simulated)
            elif isinstance(block, Passage):
                yield f"{block.name}.md", text_as_markdown(block.paragraphs).encode()
                yield f"{block.name}.tex", text_as_latex(block.paragraphs).encode()
            elif isinstance(block, Figure):
                yield from _figure_exports(block)
            elif isinstance(block, Gallery):
                for figure in block.figures:
                    yield from _figure_exports(figure)


def _table_exports(table: ReportTable, simulated: bool) -> Iterator[tuple[str, bytes]]:
    if simulated:
        table = replace(table, caption=sentences(table.caption, "Simulated data."))
    yield f"{table.name}.csv", as_csv(table, simulated).encode()
    yield f"{table.name}.md", as_markdown(table).encode()
    yield f"{table.name}.tex", as_latex(table).encode()


def _figure_exports(figure: Figure) -> Iterator[tuple[str, bytes]]:
    if figure.draw_pdf is not None:
        yield f"{figure.name}.svg", figure.draw().encode()
        yield f"{figure.name}.pdf", figure.draw_pdf()
        return
    svg = figure.draw() if figure.draw_narrow is None else figure.draw_narrow()
    yield f"{figure.name}.svg", at_print_size(svg).encode()
    yield f"{figure.name}.pdf", as_pdf(svg)


def _html(page: Page, exports: dict[str, bytes]) -> str:
    def address(name: str) -> str:
        content = base64.b64encode(exports[name]).decode()
        return f"data:{_MEDIA_TYPES[Path(name).suffix]};base64,{content}"

    sections = [section for section in page.sections if section.blocks]
    return _template().render(page=page, sections=sections, address=address)


@cache
def _template() -> Any:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")
