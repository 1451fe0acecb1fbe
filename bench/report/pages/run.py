"""The page of `bench run` and `bench score`."""

from collections.abc import Mapping
from functools import partial

from bench.report.page import Block, Excerpt, Figure, Page, Paragraph, Passage, ReportTable, Section, Tone
from bench.report.pages import controls, diagnostics, differences, methods, shots
from bench.report.pages.blocks import chance_line, failure_cards, finding_cards, scores_figure, subjects_table
from bench.report.render.forest import ForestRow, forest
from bench.report.wording import (
    INTERVAL,
    MODALITY_NAMES,
    READ_THE_FINDINGS,
    ended,
    listed,
    marked,
    number,
    numbers,
    p_text,
    sentences,
    with_interval,
)
from bench.results.run import UNKNOWN_PROTOCOL, ModelResult, RunResult
from bench.stats.measurement import METRIC_NAMES, USUAL_METRIC

Ranked = Mapping[str, ModelResult]  # best first
_MOST_SEEDS_IN_TERMINAL = 5
_MOST_RECALLS_IN_A_CELL = 4  # with more classes, the table of scores gives their range


def page(result: RunResult) -> Page:
    models = dict(sorted(result.models.items(), key=lambda item: -item[1].score))
    best = next(iter(models.values()))
    simulated = result.simulated
    verdict, tone = _verdict(result, models)
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    return Page(
        command="run" if result.folds else "score",
        subject=result.data.source,
        verdict=ended(verdict + shots.verdict_clause(result), simulated),
        tone="warn" if result.failed else tone,
        support=_support(result, models),
        facts={
            "Protocol": result.protocol,
            "Test subjects": f"{len(best.subjects):,}",
            "Test windows": f"{best.windows:,}",
            "Classes": listed(result.classes),
            "Metric": METRIC_NAMES[result.metric],
            "Chance": f"{best.chance:.3f}",
        },
        sections=[
            Section("Calibration curve", shots.blocks(result, models)),
            Section("Scores", _scores(result, models)),
            Section("Leakage and other findings", _findings(result)),
            Section("Artefact controls", controls.blocks(result)),
            Section("Seeds", _seeds(models)),
            Section("Delivery order", _orders(result, models)),
            Section("Differences", _differences(result, models)),
            Section("Errors", diagnostics.errors(models, result.classes, simulated)),
            Section(
                "Calibration of probabilities" if result.shots else "Calibration",
                diagnostics.calibration(models, simulated),
            ),
            Section("Learning curves", diagnostics.learning_curves(models, simulated)),
            Section("Time", diagnostics.times(models, result.device)),
            Section("Methods", _methods(result, models)),
        ],
        simulated=simulated,
        footer=f"{result.created:%Y-%m-%d %H:%M} UTC. {versions}",
    )


def _verdict(result: RunResult, models: Ranked) -> tuple[str, Tone]:
    name, best = next(iter(models.items()))
    score = f"{best.score:.3f}"
    if controls.rivals(result):
        return f"{name} scores {score}, but {controls.headline_clause(result)}", "warn"
    person = " in this one person" if len(best.subjects) == 1 else ""
    above = sum(model.beats_chance for model in models.values())
    if len(models) == 1 and above:
        return f"{name} scores {score}, above chance{person}", "neutral"
    if len(models) == 1:
        return f"{name} scores {score}, not shown to be above chance{person}", "warn"
    if not above:
        return f"None of {len(models)} decoders is shown to be above chance{person}", "warn"
    if best.beats_chance and differences.beats_all(name, result.differences):
        return f"{name} scores {score}, better than chance and than every other decoder{person}", "neutral"
    return (
        f"{above} of {len(models)} decoders beat chance, with scores up to {score}, "
        f"and none is shown to be the best{person}"
    ), "neutral"


def _support(result: RunResult, models: Ranked) -> list[str]:
    name, best = next(iter(models.items()))
    score = f"The {METRIC_NAMES[result.metric]} of {name} is {with_interval(best.score, best.ci95)}."
    if result.metric != USUAL_METRIC:
        score += f" Its balanced accuracy is {number(best.by_metric.get(USUAL_METRIC))}."
    support = [sentences(score, differences.lead_sentence(name, result.differences))]
    if len(best.shots) > 1:
        support.append(shots.gain_sentence(name, best))
    if result.trains_on_test_subjects:
        support.append("Test subjects were also trained on, so these scores do not hold for new people.")
    if result.failed:
        support.append(f"There is no score for {listed(list(result.failed))}.")
    if "warning" in result.finding_severities:
        support.append(READ_THE_FINDINGS)
    return support


def _scores(result: RunResult, models: Ranked) -> list[Block]:
    estimates = [
        ForestRow(name, model.score, model.ci95, model.subjects, significant=model.beats_chance)
        for name, model in models.items()
    ]
    estimates += controls.forest_rows(result)
    best = next(iter(models.values()))
    over = methods.units_text(best)
    return [
        scores_figure(estimates, best.chance, result.simulated, METRIC_NAMES[result.metric], over),
        _scores_table(result, models),
        subjects_table({name: model.subjects for name, model in models.items()}),
    ]


def _scores_table(result: RunResult, models: Ranked) -> ReportTable:
    best = next(iter(models.values()))
    cells = [_score_cells(name, model, result) for name, model in models.items()]

    in_terminal = ["Decoder", "Score", *INTERVAL, "Artefact", "p (Holm)"]
    in_terminal += ["Balanced accuracy", "ITR", "Recall"]
    if result.metric == USUAL_METRIC:
        in_terminal += ["AUC"] if best.transfer_rate else ["Kappa", "AUC"]
    if len(best.recall) <= _MOST_RECALLS_IN_A_CELL:
        recall = f"Recall is for {', '.join(best.recall)}."
    else:
        recall = f"Recall is the lowest and the highest of {len(best.recall)} classes."
    legend = sentences("Tests are against chance.", recall, methods.transfer_rate_methods(result))

    under = f" under {result.protocol}" if result.protocol != UNKNOWN_PROTOCOL else ""
    caption = sentences(
        f"Score is {METRIC_NAMES[result.metric]}{under}, with its interval over {methods.units_text(best)}.",
        "Accuracy and the columns after it are pooled over windows.",
        legend,
    )
    rows = [list(row.values()) for row in cells]
    return ReportTable(
        "scores", list(cells[0]), rows, caption=caption, excerpt=Excerpt(in_terminal, legend=legend)
    )


def _score_cells(name: str, model: ModelResult, result: RunResult) -> dict[str, str]:
    """A row of the table of scores, by the head of each column."""
    cells = {"Decoder": f"{name} (streamed)" if model.streamed else name, "Score": number(model.score)}
    cells |= dict(zip(INTERVAL, numbers(*model.ci95), strict=True))
    if controls.rivals(result):
        cells["Artefact"] = ", ".join(controls.rivals(result, name))
    cells |= {"p": p_text(model.p_chance), "p (Holm)": p_text(model.p_chance_holm)}
    if result.metric != USUAL_METRIC:
        cells["Balanced accuracy"] = number(model.by_metric.get(USUAL_METRIC))
    if model.transfer_rate is not None:
        cells["ITR"] = f"{model.transfer_rate.bits_per_minute:.1f}"
    cells["Accuracy"] = number(model.accuracy)
    if cells.keys().isdisjoint({"Artefact", "Balanced accuracy", "ITR"}):  # or the table would be too wide
        cells["Precision"] = number(model.precision)
    return cells | {
        "F1": number(model.f1),
        "Kappa": number(model.kappa),
        "AUC": number(model.auc),
        "Recall": _recall_text(model.recall),
    }


def _recall_text(recall: Mapping[str, float]) -> str:
    if len(recall) <= _MOST_RECALLS_IN_A_CELL:
        return " ".join(f"{share:.2f}" for share in recall.values())
    return f"{min(recall.values()):.2f} to {max(recall.values()):.2f}"


def _findings(result: RunResult) -> list[Block]:
    cards = [*failure_cards(result.failed), *finding_cards(result.coded_findings)]
    if not result.folds:
        advice = "Leakage cannot be seen in predictions. Run bench leakage on the data."
    elif cards:
        advice = "For the full audit of these data, run bench leakage."
    else:
        advice = "The checks that every run makes found nothing. For the full audit, run bench leakage."
    return [*cards, Paragraph(advice)]


def _seeds(models: Ranked) -> list[Block]:
    seeds = list(dict.fromkeys(seed for model in models.values() for seed in model.seeds))
    if not seeds:
        return []
    rows = [
        [name, "yes" if model.later_cells else "no", *numbers(model.seeds_sd, *map(model.seeds.get, seeds))]
        for name, model in models.items()
    ]
    header = ["Decoder", "Random", "SD over seeds", *(f"Seed {seed}" for seed in seeds)]
    caption = "The score under each seed. Scores elsewhere are the means, and intervals include the spread."
    excerpt = Excerpt(header[: 3 + _MOST_SEEDS_IN_TERMINAL])
    return [ReportTable("seeds", header, rows, 2, caption, excerpt=excerpt)]


def _orders(result: RunResult, models: Ranked) -> list[Block]:
    estimates = []
    rows = []
    for name, model in models.items():
        for order, scored in model.orders.items():
            estimates.append(ForestRow(f"{name}, {order}", scored.score, scored.ci95))
            rows.append([name, order, *numbers(scored.score, *scored.ci95)])
    if not rows:
        return []
    chance = next(iter(models.values())).chance
    figure = Figure.responsive(
        "orders",
        partial(
            forest, estimates, chance_line(chance), marked(METRIC_NAMES[result.metric], result.simulated)
        ),
        "These decoders adapt within a session, so each fitted model was tested in three orders. One "
        "that scores well only in recorded order is reading the clock, not the brain.",
    )
    table = ReportTable(
        "orders",
        ["Decoder", "Order", "Score", *INTERVAL],
        rows,
        text_columns=2,
        caption="Score by the order in which test windows were delivered.",
        folded="As a table",
        excerpt=Excerpt(["Decoder", "Order", "Score"]),
    )
    return [figure, table]


def _differences(result: RunResult, models: Ranked) -> list[Block]:
    pairs = differences.ranked_pairs(result.differences, list(models))
    if not pairs:
        return []
    best = next(iter(models))
    return [
        differences.differences_figure(differences.pairs_with(best, pairs), result.metric, result.simulated),
        differences.differences_table(pairs, best),
    ]


def _methods(result: RunResult, models: Ranked) -> list[Block]:
    blocks: list[Block] = [Passage("methods", [methods.run_methods(result)])]
    rows = [
        [name, listed([MODALITY_NAMES[key] for key in model.modalities]), methods.parameters_text(model)]
        for name, model in models.items()
        if model.modalities
    ]
    if rows:
        header = ["Decoder", "Reads", "Parameters"]
        blocks.append(ReportTable("parameters", header, rows, 3, "Parameters as they were used."))
    return blocks
