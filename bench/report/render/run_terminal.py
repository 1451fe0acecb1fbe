"""A run's result in the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bench.core.text import printable
from bench.report.pages.tables import p_text
from bench.results.run import RunResult
from bench.stats.paired import Difference, holm

_MOST_PAIRS = 15  # beyond this, only the pairs with the best model are shown


def console() -> Console:
    """Prints users' text as it is, and wraps nothing that goes to a file or a pipe."""
    plain = Console(markup=False, highlight=False, emoji=False)
    return plain if plain.is_terminal else Console(markup=False, highlight=False, emoji=False, width=200)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> Table:
    """The first `text_columns` are set left, and the rest, which are figures, right."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, name in enumerate(header):
        made.add_column(
            Text(printable(name)), justify="left" if number < text_columns else "right", overflow="fold"
        )
    for row in rows:
        made.add_row(*(Text(printable(cell)) for cell in row))
    return made


def interval(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.3f} to {ends[1]:.3f}"


def differences_table(differences: Sequence[Difference]) -> Table:
    rows = [
        (f"{d.first} - {d.second}", f"{d.difference:+.3f}", interval(d.ci95), p_text(d.p_holm))
        for d in differences
    ]
    return table(("pair", "difference", "95% interval", "p (Holm)"), rows)


def print_run(result: RunResult) -> None:
    out = console()
    ranked = dict(sorted(result.models.items(), key=lambda item: -item[1].score))
    best, leader = next(iter(ranked.items()))
    simulated = " (simulated data)" if getattr(result.data, "simulated", False) else ""
    out.print(
        f"{result.protocol} on {result.data.source}{simulated}: {leader.windows} test windows, "
        f"{len(leader.subjects)} subjects, chance {leader.chance:.3f}\n"
    )
    against_chance = dict(zip(ranked, holm([m.p_chance for m in ranked.values()]), strict=True))
    rows = [
        (
            name, f"{m.score:.3f}", interval(m.ci95), p_text(against_chance[name]), f"{m.kappa:.2f}",
            "-" if m.auc is None else f"{m.auc:.2f}", " ".join(f"{share:.2f}" for share in m.recall.values()),
        )
        for name, m in ranked.items()
    ]  # fmt: skip
    out.print(table(("model", "score", "95% interval", "p (Holm)", "kappa", "AUC", "recall"), rows))
    out.print(printable(f"p tests against chance. Recall is for {', '.join(leader.recall)}."))
    for name, model in ranked.items():
        if model.orders:
            out.print(
                f"{name} by order: " + ", ".join(f"{o} {each.score:.3f}" for o, each in model.orders.items())
            )
    if pairs := result.differences:
        out.print()
        out.print(
            differences_table([d for d in pairs if len(pairs) <= _MOST_PAIRS or best in (d.first, d.second)])
        )
    out.print()
    for finding in result.findings:
        out.print(printable(f"Note: {finding}"), soft_wrap=True)
    out.print(f"Written to {result.folder}", soft_wrap=True)
