"""A source in the terminal. Names come from users' files, so they are shown as plain text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table

from bench.core.text import abridged, counted
from bench.data.windows import DataSummary
from bench.report.render.audit_terminal import plain

_MODALITIES = {"eeg": "EEG", "fnirs": "fNIRS"}
_MOST_CLASS_COLUMNS = 6


def print_data(summary: DataSummary, console: Console | None = None) -> None:
    console = console or Console()
    title = f"{summary.source}{' (simulated)' if summary.simulated else ''}"
    console.print(
        plain(
            f"{title}: {counted(len(summary.subjects), 'subject')}, {counted(summary.sessions, 'session')}",
            "bold",
        )
    )
    console.print(_table((), _overview(summary)))
    console.print()
    console.print(_sessions(summary))
    if summary.dropped:
        console.print()
        console.print(_table(("Dropped", "Reason", "From"), _drops(summary)))
    if remarks := [*_cautions(summary), *summary.notes]:
        console.print()
        for remark in remarks:
            console.print(plain(remark))
    if summary.file:
        console.print(plain(f"\nWrote {summary.file}"), soft_wrap=True)


def _table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(box=None, pad_edge=False, show_header=bool(headers))
    for header in headers:
        table.add_column(plain(header))
    for row in rows:
        table.add_row(*(plain(str(cell)) for cell in row))
    for column in table.columns:
        column.overflow = "fold"
    return table


def _overview(summary: DataSummary) -> Iterable[tuple[str, str]]:
    yield (
        "Windows",
        f"{summary.found:,} found, {summary.windows:,} kept, {summary.found - summary.windows:,} dropped",
    )
    yield "Classes", ", ".join(f"{name} ({count:,})" for name, count in summary.classes.items())
    for modality, shape in summary.modalities.items():
        size = (
            f"{len(shape.channels)} channels x {shape.samples} samples, "
            f"{shape.seconds:.4g} s at {shape.sfreq:g} Hz"
        )
        yield _MODALITIES[modality], f"{size}\n{', '.join(shape.channels)}"


def _sessions(summary: DataSummary) -> Table:
    sessions = summary.by_session
    columns: list[tuple[str, Sequence[object]]] = [
        ("Subject", [each.subject for each in sessions]),
        ("Session", [each.session for each in sessions]),
        ("Runs", [each.runs for each in sessions]),
        ("Contexts", [", ".join(each.contexts) for each in sessions]),
        ("Split", [", ".join(each.splits) for each in sessions]),
        ("Windows", [sum(each.classes.values()) for each in sessions]),
    ]
    if len(summary.classes) <= _MOST_CLASS_COLUMNS:
        columns += [(name, [each.classes[name] for each in sessions]) for name in summary.classes]
    columns = [(header, cells) for header, cells in columns if any(cells)]
    return _table([header for header, _ in columns], zip(*(cells for _, cells in columns), strict=True))


def _drops(summary: DataSummary) -> Iterable[tuple[str, str, str]]:
    by_reason = defaultdict(list)
    for drop in summary.dropped:
        by_reason[drop.reason].append(drop)
    for reason, drops in by_reason.items():
        places = [f"{drop.recording} ({drop.windows:,})" for drop in drops]
        yield f"{sum(drop.windows for drop in drops):,}", reason, abridged(places, 40)


def _cautions(summary: DataSummary) -> Iterable[str]:
    if summary.non_finite_windows:
        yield f"{summary.non_finite_windows:,} windows hold NaN or infinite samples."
    if summary.flat_channel_windows:
        yield f"{summary.flat_channel_windows:,} windows have a flat channel."
    if summary.lookahead_seconds:
        yield (
            f"Preprocessing looks up to {summary.lookahead_seconds:.4g} s past a window's end, "
            "which a live system could not."
        )
