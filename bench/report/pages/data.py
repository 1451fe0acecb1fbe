"""The page of `bench data`."""

from collections import defaultdict

from bench.core.text import abridged, counted
from bench.data.summary import DataSummary
from bench.data.windows import Drop
from bench.report.page import MOST_CLASS_COLUMNS, Block, Card, Excerpt, Page, ReportTable, Section
from bench.report.pages.blocks import finding_cards
from bench.report.wording import MODALITY_NAMES
from bench.results.data_findings import DROPPED_WINDOWS, RESCALED, data_findings

_MOST_RECORDINGS_NAMED = 40


def page(summary: DataSummary) -> Page:
    sizes = f"{counted(len(summary.subjects), 'subject')}, {counted(summary.sessions, 'session')}"
    return Page(
        command="data",
        subject=summary.source,
        verdict=f"{summary.source}: {sizes}",
        tone="neutral",
        support=[],
        facts=_facts(summary),
        sections=[
            Section("Sessions", [_sessions_table(summary)]),
            Section("Dropped windows", _drops(summary)),
            Section("Findings", _findings(summary)),
        ],
        simulated=summary.simulated,
        closing=f"Wrote {summary.file}" if summary.file else "",
    )


def _facts(summary: DataSummary) -> dict[str, str]:
    dropped = summary.found - summary.windows
    facts = {
        "Windows": f"{summary.found:,} found, {summary.windows:,} kept, {dropped:,} dropped",
        "Classes": ", ".join(f"{name} ({count:,})" for name, count in summary.classes.items()),
    }
    for modality, geometry in summary.modalities.items():
        facts[MODALITY_NAMES[modality]] = (
            f"{len(geometry.channels)} channels x {geometry.samples} samples, "
            f"{geometry.seconds:.4g} s at {geometry.sfreq:g} Hz ({', '.join(geometry.channels)})"
        )
    if summary.paradigm:
        facts["Paradigm"] = summary.paradigm
    if summary.frequencies:
        facts["Frequencies"] = ", ".join(
            f"{name}: {hertz:g} Hz" for name, hertz in summary.frequencies.items()
        )
    return facts


def _sessions_table(summary: DataSummary) -> ReportTable:
    sessions = summary.by_session
    names = [
        ("Subject", [session.subject for session in sessions]),
        ("Session", [session.session for session in sessions]),
        ("Contexts", [", ".join(session.contexts) for session in sessions]),
        ("Split", [", ".join(session.splits) for session in sessions]),
    ]
    names = [(head, cells) for head, cells in names if any(cells)]
    counts = [
        ("Runs", [str(session.runs) for session in sessions]),
        ("Windows", [str(sum(session.classes.values())) for session in sessions]),
    ]
    if len(summary.classes) <= MOST_CLASS_COLUMNS:
        for name in summary.classes:
            counts.append((name, [str(session.classes[name]) for session in sessions]))

    header, columns = zip(*names, *counts, strict=True)
    rows = list(zip(*columns, strict=True))
    return ReportTable("sessions", header, rows, text_columns=len(names), excerpt=Excerpt())


def _drops(summary: DataSummary) -> list[Block]:
    if not summary.dropped:
        return []
    by_reason: dict[str, list[Drop]] = defaultdict(list)
    for drop in summary.dropped:
        by_reason[drop.reason].append(drop)
    rows = []
    for reason, drops in by_reason.items():
        places = [f"{drop.recording} ({drop.windows:,})" for drop in drops]
        total = sum(drop.windows for drop in drops)
        rows.append([reason, abridged(places, _MOST_RECORDINGS_NAMED), f"{total:,}"])
    return [ReportTable("dropped", ["Reason", "From", "Windows"], rows, text_columns=2, excerpt=Excerpt())]


def _findings(summary: DataSummary) -> list[Card]:
    # Here dropped windows have a table of their own, and each rescaling has its note.
    shown_in_full = (DROPPED_WINDOWS, RESCALED)
    warned = {warning.sentence for warning in summary.warnings}
    cards = finding_cards(finding for finding in data_findings(summary) if finding.code not in shown_in_full)
    if summary.lookahead_seconds and not summary.can_run_live:
        sentence = (
            f"Preprocessing looks up to {summary.lookahead_seconds:.4g} s past a window's end, "
            "which a live system could not."
        )
        cards.append(Card(sentence, "note"))
    return cards + [Card(note, "note") for note in summary.notes if note not in warned]
