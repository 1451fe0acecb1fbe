"""The tables and figures that several pages share."""

from collections.abc import Mapping, Sequence

from bench.report.page import Figure, axis_title, listed
from bench.report.render.exports import ReportTable
from bench.report.render.figures import ForestRow, forest
from bench.stats.paired import Difference

INTERVAL = ("95% low", "95% high")


def figures(*values: float | None, signed: bool = False) -> list[str]:
    """To three decimals; empty for None."""
    return ["" if value is None else format(value, "+z.3f" if signed else "z.3f") for value in values]


def p_text(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def p_phrase(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def with_interval(value: float, ends: Sequence[float], signed: bool = False) -> str:
    return "{} (95% interval {} to {})".format(*figures(value, *ends, signed=signed))


def better_first(pair: Difference) -> Difference:
    if pair.difference >= 0:
        return pair
    return pair.model_copy(
        update={
            "first": pair.second,
            "second": pair.first,
            "difference": -pair.difference,
            "ci95": (-pair.ci95[1], -pair.ci95[0]),
            "effect_size": pair.effect_size and -pair.effect_size,
        }
    )


def ranked_pairs(pairs: Sequence[Difference], ranking: Sequence[str]) -> list[Difference]:
    """Each with its better decoder first, in the order of `ranking`."""
    return sorted(map(better_first, pairs), key=lambda d: (ranking.index(d.first), ranking.index(d.second)))


def lead_sentence(best: str, pairs: Sequence[Difference]) -> str:
    """Which of the others the `best` decoder is shown to beat."""
    own = {p.second if p.first == best else p.first: p for p in pairs if best in (p.first, p.second)}
    beaten = [name for name, pair in own.items() if pair.p_holm < 0.05]
    level = [name for name in own if name not in beaten]
    said = [f"is better than {listed(beaten)}"] * bool(beaten)
    said += [f"cannot be told apart from {listed(level)}"] * bool(level)
    return f"By paired tests over subjects, {best} {', but '.join(said)}." if said else ""


def differences_table(pairs: Sequence[Difference], folded: bool = False) -> ReportTable:
    rows = [
        [
            *(pair.first, pair.second, *figures(pair.difference, *pair.ci95, signed=True)),
            "" if pair.effect_size is None else f"{pair.effect_size:z.2f}",
            *(p_text(pair.p), p_text(pair.p_holm), *figures(pair.detectable)),
        ]
        for pair in pairs
    ]
    return ReportTable(
        "differences",
        ["First", "Second", "Difference", *INTERVAL, "Effect size", "p", "p (Holm)", "Detectable"],
        rows,
        text_columns=2,
        caption="The first decoder's score minus the second's, paired by subject. The effect size is Cohen's "
        "dz. Detectable is the smallest true difference that the uncorrected test finds 80% of the time.",
        folded=f"All {len(pairs)} pairs" if folded else "",
    )


def differences_figure(
    pairs: Sequence[Difference], subjects: Mapping[str, Mapping[str, float]], simulated: bool
) -> Figure:
    """`subjects` holds each decoder's score by subject."""
    rows = [
        ForestRow(
            f"{pair.first} − {pair.second}",
            pair.difference,
            pair.ci95,
            {name: own - subjects[pair.second][name] for name, own in subjects[pair.first].items()},
            pair.p_holm < 0.05,
        )
        for pair in pairs
    ]
    axis = axis_title("difference in score", simulated)
    return Figure.responsive(
        "differences",
        lambda width: forest(rows, ("no difference", 0), axis, width, signed=True),
        "Paired differences with 95% intervals; each small point is a subject. Blue rows are significant "
        "after Holm's correction.",
    )


def scores_figure(rows: Sequence[ForestRow], chance: float, simulated: bool) -> Figure:
    axis = axis_title("balanced accuracy", simulated)
    points = "; each small point is a subject" if any(row.points for row in rows) else ""
    grey = " Grey rows are not shown to be above chance." if not all(row.clear for row in rows) else ""
    return Figure.responsive(
        "scores",
        lambda width: forest(rows, (f"chance {chance:.2f}", chance), axis, width),
        f"Scores with 95% intervals over subjects{points}.{grey}",
    )


def subjects_table(subjects: Mapping[str, Mapping[str, float]]) -> ReportTable:
    names = dict.fromkeys(name for scores in subjects.values() for name in scores)
    rows = [[name, *figures(*(scores.get(name) for scores in subjects.values()))] for name in names]
    return ReportTable(
        "subjects", ["Subject", *subjects], rows, caption="Score by subject.", folded="Each subject's score"
    )
