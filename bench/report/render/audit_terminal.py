"""Audits in the terminal. A submission's own words are shown as plain text, never as markup."""

from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bench.audits.result import REQUIRED, SCOPE_TITLES, AuditResult
from bench.core.text import printable

if TYPE_CHECKING:
    from bench.audits.gate import GateResult
    from bench.audits.standings import Standings
    from bench.submission.manifest import Manifest

_STYLES = {"pass": "green", "warn": "yellow", "fail": "bold red", "skip": "dim"}


def plain(text: str, style: str = "") -> Text:
    """`text` without the control characters by which it could redraw the terminal."""
    return Text(printable(text), style)


def print_audit(audit: AuditResult, console: Console | None = None) -> None:
    """Every check, then each failure's cure under what it endangers, then the verdict."""
    console = console or Console()
    if audit.kind == "submission":
        console.print(plain(_conditions(audit)), end="\n\n")
    table = Table("Check", "Status", "Finding", box=None, pad_edge=False)
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    table.columns[2].overflow = "fold"
    for check in audit.checks:
        table.add_row(plain(check.id), Text(check.status, _STYLES[check.status]), plain(check.summary))
    console.print(table)
    for scope, title in SCOPE_TITLES.items():
        if failed := [check for check in audit.failed if check.scope == scope]:
            console.print(Text(f"\n{title}", "bold"))
            for check in failed:
                console.print(plain(f"  {check.id}: {check.advice or check.summary}"))
    console.print()
    console.print(plain(verdict(audit), _STYLES["pass" if audit.passed else "fail"]))


def _conditions(audit: AuditResult) -> str:
    task, confinement = audit.settings["task"], audit.settings["confinement"]
    origin = {"data": "the data's", "zip": "as the ZIP declares", "default": "PROTEUS's"}
    return (
        f"{len(task['ch_names'])} channels x {task['n_times']} samples at {task['sfreq']:g} Hz, "
        f"{task['n_classes']} classes ({origin[audit.settings['task_from']]}); "
        + ("not confined" if confinement == "none" else f"confined by {confinement}")
    )


def verdict(audit: AuditResult) -> str:
    if audit.passed:
        warned = [check.id for check in audit.checks if check.status == "warn"]
        return f"PASSED: {audit.name}" + (f", with warnings from {', '.join(warned)}" if warned else "")
    failed = [check.id for check in audit.failed]
    unsettled = [name for name in REQUIRED[audit.kind] if not audit.settled(name)]
    reason = f"fails {', '.join(failed)}" if failed else f"has no verdict from {', '.join(unsettled)}"
    return f"FAILED: {audit.name} {reason}"


def print_standings(standings: "Standings", console: Console | None = None) -> None:
    console = console or Console()
    table = Table(box=None, pad_edge=False)
    for title in ("Rank", "95%", "Entry", "Score", "95%", "Verdict", "Near-identical to", "Notes"):
        table.add_column(title, overflow="fold")
    for entry in standings.entries:
        style = {"pass": "green", "live-faults": "yellow", "fail": "red"}[entry.verdict]
        table.add_row(
            str(entry.rank or ""),
            "{}-{}".format(*entry.rank_ci95) if entry.rank_ci95 else "",
            plain(entry.name),
            "" if entry.score is None else f"{entry.score:.3f}",
            "{:.3f}-{:.3f}".format(*entry.ci95) if entry.ci95 else "",
            plain(": ".join(filter(None, (entry.verdict, ", ".join(entry.failed)))), style),
            plain(", ".join(entry.near_identical)),
            plain(" ".join(entry.notes)),
        )
    console.print(table)
    if standings.data is None:
        console.print("\nGive --data to score and rank them.")
    else:
        kind = "simulated windows" if standings.data["simulated"] else "windows"
        console.print(
            f"\nScored on the same {standings.data['windows']} {kind}. Entries that fail take no rank."
        )


def print_gate(gate: "GateResult") -> None:
    console = Console(soft_wrap=True)
    for note in gate.notes:
        console.print(plain(f"note: {note}", _STYLES["warn"]))
    for reason in gate.reasons:
        console.print(plain(f"fail: {reason}", _STYLES["fail"]))
    console.print(plain("PASSED" if gate.passed else "FAILED", _STYLES["pass" if gate.passed else "fail"]))


def print_package(path: Path, sha256: str, manifest: "Manifest", notes: list[str]) -> None:
    kind = "simulated subjects" if manifest.simulated else "subjects"
    held_out = f", without {', '.join(manifest.holdout_subjects)}" if manifest.holdout_subjects else ""
    trained = f"Trained {manifest.model} on {len(manifest.training_subjects)} {kind}{held_out}."
    for line in (trained, *notes, f"SHA-256 {sha256}"):
        Console(soft_wrap=True).print(plain(line))
    print_written(path)


def print_progress(audit: AuditResult, kept: bool) -> None:
    when = "kept from an earlier run" if kept else f"{audit.seconds:.0f} s"
    Console(stderr=True, soft_wrap=True).print(plain(f"{verdict(audit)} ({when})"))


def print_written(folder: Path | None) -> None:
    Console(soft_wrap=True).print(plain(f"Written to {folder}"))
