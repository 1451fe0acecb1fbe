"""The page of `bench audit` for several submissions."""

from urllib.parse import quote

from bench.audits.standings import Standing, Standings
from bench.core.text import counted
from bench.report.page import Block, Card, CardStatus, Excerpt, Page, ReportTable, Section
from bench.report.pages.audit import data_cards
from bench.report.pages.blocks import scores_figure
from bench.report.render.forest import ForestRow
from bench.report.wording import INTERVAL, ended, listed, number, numbers, sentences

_CARD_STATUSES: dict[str, CardStatus] = {"pass": "pass", "live-faults": "warn", "fail": "fail"}
_MOST_CHECKS_NAMED = 20


def page(standings: Standings) -> Page:
    entries, data = standings.entries, standings.data
    simulated = data is not None and data["simulated"]
    subject = counted(len(entries), "submission")
    facts = {}
    if data is not None:
        subject += f" on {data['source']}"
        facts = {"Test windows": f"{data['windows']:,}", "Subjects": f"{len(data['subjects']):,}"}
    return Page(
        command="audit",
        subject=subject,
        verdict=_verdict(entries, simulated),
        tone="pass" if standings.passed else "warn",
        support=_support(standings),
        facts=facts | {"Seed": str(standings.seed)},
        sections=[
            Section("Standings", [*_figure(standings, simulated), _table(entries)]),
            Section("The data", data_cards(data)),
            Section("Audits", [_card(entry) for entry in entries]),
        ],
        simulated=simulated,
    )


def _verdict(entries: list[Standing], simulated: bool) -> str:
    passed = sum(entry.verdict == "pass" for entry in entries)
    verdict = f"{passed} of {counted(len(entries), 'submission')} passed the audit"
    winners = [entry.name for entry in entries if entry.rank == 1]
    if not winners:
        return f"{verdict}."
    verb = "ranks" if len(winners) == 1 else "rank"
    return ended(f"{verdict}; {listed(winners)} {verb} first", simulated)


def _support(standings: Standings) -> list[str]:
    support = []
    if standings.data is None:
        support.append("Nothing was scored or ranked. Give --data for that.")
    ranked = [entry for entry in standings.entries if entry.rank]
    rivals = [entry.name for entry in ranked if entry.rank != 1 and _could_be_first(entry)]
    if rivals:
        support.append(f"Paired tests over subjects leave first place open to {listed(rivals)} as well.")
    alike = [entry.name for entry in standings.entries if entry.near_identical]
    if alike:
        support.append(f"Each of these answers almost exactly as another does: {listed(alike)}.")
    flattered = [entry.name for entry in ranked if entry.trained_on]
    if flattered:
        support.append(
            f"These were trained on some of the test subjects, which flatters them: {listed(flattered)}."
        )
    return support


def _could_be_first(entry: Standing) -> bool:
    return entry.rank_ci95 is not None and entry.rank_ci95[0] == 1


def _figure(standings: Standings, simulated: bool) -> list[Block]:
    if standings.data is None:
        return []
    chance = 1 / len(standings.data["classes"])
    rows = [
        ForestRow(entry.name, entry.score, entry.ci95, significant=entry.ci95[0] > chance)
        for entry in standings.entries
        if entry.rank and entry.score is not None and entry.ci95
    ]
    return [scores_figure(rows, chance, simulated)] if rows else []


def _table(entries: list[Standing]) -> ReportTable:
    rows = [
        [
            entry.name,
            entry.verdict,
            str(entry.rank) if entry.rank else "",
            "{} to {}".format(*entry.rank_ci95) if entry.rank_ci95 else "",
            number(entry.score),
            *(numbers(*entry.ci95) if entry.ci95 else ["", ""]),
        ]
        for entry in entries
    ]
    header = ["Submission", "Verdict", "Rank", "Possible ranks", "Score", *INTERVAL]
    caption = "Possible ranks are those that paired tests leave open. A submission that fails takes no rank."
    return ReportTable("standings", header, rows, 2, caption, excerpt=Excerpt(legend=caption))


def _card(entry: Standing) -> Card:
    failed = listed(entry.failed, _MOST_CHECKS_NAMED)
    if entry.verdict == "pass":
        verdict = "Passed."
    elif entry.verdict == "live-faults":
        verdict = f"Keeps to the rules, but would break in live use: fails {failed}."
    elif entry.failed:
        verdict = f"Fails {failed}."
    else:
        verdict = "A required check reached no verdict."
    alike = f"Near-identical to {listed(entry.near_identical)}." if entry.near_identical else ""
    return Card(
        sentences(verdict, alike, *entry.notes),
        _CARD_STATUSES[entry.verdict],
        entry.file or entry.name,
        link=f"./{quote(entry.name)}/report.html",
    )
