"""The page of `bench audit` for several submissions."""

from urllib.parse import quote

from bench.audits.standings import Standing, Standings
from bench.core.text import counted
from bench.report.page import Block, Card, Page, Section, listed
from bench.report.pages import tables
from bench.report.render import figures as draw
from bench.report.render.exports import ReportTable

_STATUS = {"pass": "pass", "live-faults": "warn", "fail": "fail"}


def page(standings: Standings) -> Page:
    entries, data = standings.entries, standings.data
    simulated = bool(data and data["simulated"])
    passed = sum(entry.verdict == "pass" for entry in entries)
    ranked = [entry for entry in entries if entry.rank]
    verdict = f"{passed} of {counted(len(entries), 'submission')} passed the audit"
    if first := [entry.name for entry in ranked if entry.rank == 1]:
        verdict += f"; {listed(first)} {'ranks' if len(first) == 1 else 'rank'} first"
        verdict += " on simulated data" * simulated
    support = [] if data else ["Without data, nothing was scored or ranked."]
    if rivals := [e.name for e in ranked if e.rank != 1 and e.rank_ci95 and e.rank_ci95[0] == 1]:
        support.append(f"Paired tests over subjects leave first place open to {listed(rivals)} as well.")
    if alike := [entry.name for entry in entries if entry.near_identical]:
        support.append(f"Each of these answers almost exactly as another does: {listed(alike)}.")
    if trained := [e.name for e in ranked if any(note.startswith("Trained") for note in e.notes)]:
        support.append(
            f"These were trained on some of the test subjects, which flatters them: {listed(trained)}."
        )
    facts = {"Test windows": f"{data['windows']:,}", "Subjects": f"{len(data['subjects']):,}"} if data else {}
    return Page(
        command="audit",
        subject=counted(len(entries), "submission") + (f" on {data['source']}" if data else ""),
        verdict=f"{verdict}.",
        tone="pass" if standings.passed else "warn",
        support=support,
        facts=facts | {"Seed": str(standings.seed)},
        sections=[
            Section("Standings", [*_figure(ranked, standings, simulated), _table(entries)]),
            Section("Audits", [_card(entry) for entry in entries]),
        ],
        simulated=simulated,
    )


def _figure(ranked: list[Standing], standings: Standings, simulated: bool) -> list[Block]:
    if not (ranked and standings.data):
        return []
    chance = 1 / len(standings.data["classes"])
    rows = [
        draw.ForestRow(e.name, e.score or 0, e.ci95, clear=bool(e.ci95 and e.ci95[0] > chance))
        for e in ranked
    ]
    return [tables.scores_figure(rows, chance, simulated)]


def _table(entries: list[Standing]) -> ReportTable:
    rows = [
        [
            *(entry.name, entry.verdict, str(entry.rank or "")),
            "{} to {}".format(*entry.rank_ci95) if entry.rank_ci95 else "",
            *tables.figures(entry.score, *(entry.ci95 or (None, None))),
        ]
        for entry in entries
    ]
    header = ["Submission", "Verdict", "Rank", "Possible ranks", "Score", *tables.INTERVAL]
    caption = "Possible ranks are those that paired tests leave open. A submission that fails takes no rank."
    return ReportTable("standings", header, rows, 2, caption)


def _card(entry: Standing) -> Card:
    said = {
        "pass": "Passed.",
        "live-faults": f"Keeps to the rules, but would break in live use: fails {listed(entry.failed, 20)}.",
        "fail": f"Fails {listed(entry.failed, 20)}."
        if entry.failed
        else "A required check reached no verdict.",
    }[entry.verdict]
    if entry.near_identical:
        said += f" Near-identical to {listed(entry.near_identical)}."
    return Card(
        " ".join([said, *entry.notes]),
        _STATUS[entry.verdict],
        entry.file or entry.name,
        link=f"./{quote(entry.name)}/report.html",
    )
