"""Paired differences between decoders, as a run and a comparison show them."""

from collections.abc import Sequence
from functools import partial

from bench.report.page import Excerpt, Figure, ReportTable
from bench.report.render.forest import ForestRow, forest
from bench.report.wording import INTERVAL, effect_size_text, listed, marked, number, numbers, p_text
from bench.stats.measurement import METRIC_NAMES, Metric
from bench.stats.paired import AnyDifference, Difference

MOST_PAIRS = 15  # with more, the table is folded, and the terminal shows only the pairs with the best decoder
_OVER_SUBJECTS = ("Effect size", "p (plain t)", "p (Wilcoxon)")  # columns that one person leaves empty


def better_first(pair: AnyDifference) -> AnyDifference:
    return pair if pair.difference >= 0 else pair.swapped()


def ranked_pairs(pairs: Sequence[Difference], ranking: Sequence[str]) -> list[Difference]:
    """Each with its better decoder first. The pairs with the best decoder lead, as `ranking` has it."""

    def places(pair: Difference) -> list[int]:
        return sorted([ranking.index(pair.first), ranking.index(pair.second)])

    return sorted(map(better_first, pairs), key=places)


def pairs_with(name: str, pairs: Sequence[AnyDifference]) -> list[AnyDifference]:
    return [pair for pair in pairs if name in (pair.first, pair.second)]


def beats_all(name: str, pairs: Sequence[Difference]) -> bool:
    """Whether tests show it to be better than each decoder that it was paired with."""
    its_pairs = [better_first(pair) for pair in pairs_with(name, pairs)]
    return bool(its_pairs) and all(pair.first == name and pair.significant for pair in its_pairs)


def lead_sentence(best: str, pairs: Sequence[Difference]) -> str:
    """Which of the others the `best` decoder is shown to beat."""
    beaten: list[str] = []
    level: list[str] = []
    for pair in pairs_with(best, pairs):
        other = pair.second if pair.first == best else pair.first
        if pair.significant:
            beaten.append(other)
        else:
            level.append(other)
    claims = []
    if beaten:
        claims.append(f"is better than {listed(beaten)}")
    if level:
        claims.append(f"cannot be told apart from {listed(level)}")
    if not claims:
        return ""
    return f"By paired tests, {best} {', but '.join(claims)}."


def differences_table(pairs: Sequence[Difference], best: str | None, in_terminal: bool = True) -> ReportTable:
    """Of a long table, the terminal shows only the pairs with a `best` decoder, which come first."""
    one_person = _are_of_one_person(pairs)
    cells = [_difference_cells(pair) for pair in pairs]
    header = [head for head in cells[0] if not (one_person and head in _OVER_SUBJECTS)]
    rows = [[row[head] for head in header] for row in cells]
    text_columns = header.index("Difference")
    folded = f"All {len(pairs)} pairs" if len(pairs) > MOST_PAIRS else ""
    rows_in_terminal = len(pairs_with(best, pairs)) if folded and best is not None else None
    excerpt = Excerpt(
        ["First", "Second", "Difference", *INTERVAL, "p (Holm)", "Detectable"], rows_in_terminal
    )
    unit = "one person's runs or blocks" if one_person else "subject"
    caption = (
        f"The first decoder's score minus the second's, paired by {unit}. "
        "Detectable is the smallest true difference that the uncorrected test finds 80% of the time."
    )
    if not one_person:
        caption += (
            " The effect size is Cohen's dz. The plain t and Wilcoxon tests are uncorrected, and take "
            "subjects to be independent. They are only to compare with published ones."
        )
    return ReportTable(
        "differences", header, rows, text_columns, caption, folded, excerpt if in_terminal else None
    )


def _are_of_one_person(pairs: Sequence[Difference]) -> bool:
    return all(len(pair.subjects) == 1 for pair in pairs)


def _difference_cells(pair: Difference) -> dict[str, str]:
    """A row of the table of differences, by the head of each column."""
    cells = {} if pair.dataset is None else {"Dataset": pair.dataset}
    cells |= {"First": pair.first, "Second": pair.second, "Difference": number(pair.difference, signed=True)}
    cells |= dict(zip(INTERVAL, numbers(*pair.ci95, signed=True), strict=True))
    return cells | {
        "Effect size": effect_size_text(pair.effect_size),
        "p": p_text(pair.p),
        "p (Holm)": p_text(pair.p_holm),
        "Detectable": number(pair.detectable),
        "p (plain t)": p_text(pair.p_t),
        "p (Wilcoxon)": p_text(pair.p_wilcoxon),
    }


def differences_figure(pairs: Sequence[Difference], metric: Metric, simulated: bool) -> Figure:
    rows = [
        ForestRow(
            f"{pair.first} − {pair.second}",
            pair.difference,
            pair.ci95,
            pair.subjects,
            significant=pair.significant,
        )
        for pair in pairs
    ]
    axis = marked(f"difference in {METRIC_NAMES[metric]}", simulated)
    points = "" if _are_of_one_person(pairs) else "; each small point is a subject"
    return Figure.responsive(
        "differences",
        partial(forest, rows, ("no difference", 0), axis, signed=True),
        f"Paired differences with 95% intervals{points}. Blue rows are significant after Holm's correction.",
    )
