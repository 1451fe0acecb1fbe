"""Audits in the terminal. A submission's own words are shown as plain text, never as markup."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bench.audits.result import REQUIRED, SCOPE_TITLES, AuditResult

_STYLES = {"pass": "green", "warn": "yellow", "fail": "bold red", "skip": "dim"}


def plain(text: str, style: str = "") -> Text:
    """`text` without the control characters by which it could redraw the terminal."""
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in text), style)


def print_audit(audit: AuditResult, console: Console | None = None) -> None:
    """Every check, then each failure's cure under what it endangers, then the verdict."""
    console = console or Console()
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
    console.print(plain(f"\n{verdict(audit)}", _STYLES["pass" if audit.passed else "fail"]))


def verdict(audit: AuditResult) -> str:
    if audit.passed:
        warned = [check.id for check in audit.checks if check.status == "warn"]
        return f"PASSED: {audit.name}" + (f", with warnings from {', '.join(warned)}" if warned else "")
    failed = [check.id for check in audit.failed]
    unsettled = [name for name in REQUIRED[audit.kind] if not audit.settled(name)]
    reason = f"fails {', '.join(failed)}" if failed else f"has no verdict from {', '.join(unsettled)}"
    return f"FAILED: {audit.name} {reason}"
