"""The page of `bench data` for a folder that is not BIDS."""

import shlex
from collections import defaultdict

from bench.core.text import abridged, counted
from bench.data.sources.starter import StarterManifest
from bench.report.page import Block, Card, Excerpt, Page, ReportTable, Section

_MOST_SESSIONS_SHOWN = 20
_MOST_EVENTS_SHOWN = 60


def page(starter: StarterManifest) -> Page:
    subjects = {row["subject"] for row in starter.rows}
    sessions = _sessions_table(starter)
    found = [(len(starter.rows), "recording"), (len(subjects), "subject"), (len(sessions.rows), "session")]
    written = "Wrote" if starter.is_new else "They are listed in"
    quoted = shlex.quote(starter.manifest.as_posix())
    return Page(
        command="data",
        subject=starter.source,
        verdict=f"{starter.source}: {', '.join(counted(count, noun) for count, noun in found)}",
        tone="neutral",
        support=[f"{written} {starter.manifest}"],
        facts={},
        sections=[
            Section("Sessions", [sessions]),
            Section("Events", _events(starter)),
            Section("What to check", [Card(sentence, "note") for sentence in starter.checks]),
        ],
        closing=f"Correct the manifest where need be, then see its windows: bench data {quoted}",
    )


def _sessions_table(starter: StarterManifest) -> ReportTable:
    by_session = defaultdict(list)
    for row in starter.rows:
        by_session[row["subject"], row["session"]].append(row)
    rows = []
    for (subject, session), listed in by_session.items():
        runs = list(dict.fromkeys(row["run"] for row in listed))
        rows.append([subject, session, abridged(runs), listed[0]["path"]])
    header = ["Subject", "Session", "Runs", "First file"]
    return ReportTable("sessions", header, rows, len(header), excerpt=_first(_MOST_SESSIONS_SHOWN, len(rows)))


def _events(starter: StarterManifest) -> list[Block]:
    rows = [[name, f"{count.times:,}", f"{count.recordings:,}"] for name, count in starter.events.items()]
    if not rows:
        return []
    header = ["Event", "Times", "Recordings"]
    return [ReportTable("events", header, rows, excerpt=_first(_MOST_EVENTS_SHOWN, len(rows)))]


def _first(most: int, rows: int) -> Excerpt:
    return Excerpt(rows=most, legend=f"And {rows - most:,} more; --json lists all." if rows > most else "")
