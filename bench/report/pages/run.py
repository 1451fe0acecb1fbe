"""The page of `bench run` and `bench score`."""

from collections.abc import Mapping
from contextlib import suppress

from bench.core.errors import InputError
from bench.core.text import counted
from bench.data.windows import Description
from bench.report.page import (
    SIMULATED,
    Block,
    Card,
    Figure,
    Gallery,
    Page,
    Paragraph,
    Section,
    Tone,
    axis_title,
    file_name,
    listed,
)
from bench.report.pages import methods, tables
from bench.report.pages.tables import INTERVAL, figures, p_text
from bench.report.render import figures as draw
from bench.report.render.exports import ReportTable
from bench.results.predictions_file import read_predictions
from bench.results.run import ModelResult, RunResult
from bench.stats.calibration import calibration
from bench.stats.paired import holm
from bench.stats.predictions import Predictions

Ranked = Mapping[str, ModelResult]  # best first
_MOST_OPEN_PAIRS = 10


def page(result: RunResult, predictions: Mapping[str, Predictions] | None = None) -> Page:
    """Without `predictions`, they are read from the run's folder."""
    models = dict(sorted(result.models.items(), key=lambda item: -item[1].score))
    leader = next(iter(models.values()))
    simulated = getattr(result.data, "simulated", False)
    if predictions is None and result.folder:
        with suppress(InputError):
            predictions = read_predictions(result.folder / "predictions.csv").models
    verdict, tone = _verdict(models)
    return Page(
        command="run" if leader.folds else "score",
        subject=result.data.source,
        verdict=verdict + (" on simulated data." if simulated else "."),
        tone="warn" if result.failed else tone,
        support=_support(result, models),
        facts={
            "Protocol": result.protocol,
            "Test subjects": f"{len(leader.subjects):,}",
            "Test windows": f"{leader.windows:,}",
            "Classes": listed(result.classes),
            "Chance": f"{leader.chance:.3f}",
        },
        sections=[
            Section("Scores", _scores(models, result.protocol, simulated)),
            Section("Leakage and other findings", _findings(result)),
            Section("Delivery order", _orders(models, simulated)),
            Section("Differences", _differences(result, models, simulated)),
            Section("Errors", _errors(models, result.classes, simulated)),
            Section("Calibration", _calibration(models, predictions or {}, simulated)),
            Section("Learning curves", _curves(models, simulated)),
            Section("Time", _times(models, result.device)),
            Section("Methods", _methods(result, models)),
        ],
        simulated=simulated,
        footer=f"{result.created:%Y-%m-%d %H:%M} UTC. "
        + ", ".join(f"{name} {number}" for name, number in result.versions.items()),
    )


def _verdict(models: Ranked) -> tuple[str, Tone]:
    """The best of many decoders is likely to look good by luck, so its test is corrected for the others."""
    name, best = next(iter(models.items()))
    figure = f"{best.score:.3f}"
    if len(best.subjects) < 2:
        return f"{name} scores {figure}, in a single test subject", "warn"
    corrected = holm([model.p_chance for model in models.values()])
    above = [
        n for (n, m), p in zip(models.items(), corrected, strict=True) if p < 0.05 and m.score > m.chance
    ]
    if len(models) == 1:
        return f"{name} scores {figure}, {'above' if above else 'not shown to be above'} chance", (
            "neutral" if above else "warn"
        )
    if not above:
        return f"None of {len(models)} decoders is shown to be above chance", "warn"
    return (
        f"{name} scores highest, {figure}, and {len(above)} of {len(models)} decoders beat chance",
        "neutral",
    )


def _support(result: RunResult, models: Ranked) -> list[str]:
    name, best = next(iter(models.items()))
    said = [f"{name} has a balanced accuracy of {tables.with_interval(best.score, best.ci95)}."]
    if len(models) > 1:
        said[0] += f" {tables.lead_sentence(name, result.differences)}"
    if methods.shares_subjects(result):
        said.append("Test subjects were also trained on, so these scores do not hold for new people.")
    if result.failed:
        said.append(f"There is no score for {listed(list(result.failed))}, which raised an error.")
    if result.findings:
        said.append("Read the findings below before quoting these scores.")
    return said


def _scores(models: Ranked, protocol: str, simulated: bool) -> list[Block]:
    corrected = dict(zip(models, holm([model.p_chance for model in models.values()]), strict=True))
    estimates = [
        draw.ForestRow(name, m.score, m.ci95, m.subjects, corrected[name] < 0.05 and m.score > m.chance)
        for name, m in models.items()
    ]
    rows = [
        [
            f"{name} (streamed)" if m.streamed else name,
            *figures(m.score, *m.ci95),
            *(p_text(m.p_chance), p_text(corrected[name])),
            *figures(m.accuracy, m.precision, m.f1, m.kappa, m.auc),
        ]
        for name, m in models.items()
    ]
    header = ["Decoder", "Score", *INTERVAL, "p", "p (Holm)", "Accuracy", "Precision", "F1", "Kappa", "AUC"]
    tested = counted(len(next(iter(models.values())).subjects), "test subject")
    caption = (
        f"Score is balanced accuracy{f' under {protocol}' * (protocol != 'unknown')}, with its interval over "
        f"{tested}. Tests are against chance. Accuracy and the columns after it are pooled over windows."
    )
    return [
        tables.scores_figure(estimates, next(iter(models.values())).chance, simulated),
        ReportTable("scores", header, rows, caption=caption),
        tables.subjects_table({name: model.subjects for name, model in models.items()}),
    ]


def _findings(result: RunResult) -> list[Block]:
    cards: list[Block] = [Card(cause, "fail", name) for name, cause in result.failed.items()]
    cards += [Card(finding) for finding in result.findings]
    if not next(iter(result.models.values())).folds:
        return [*cards, Paragraph("Leakage cannot be seen in predictions. Run bench leakage on the data.")]
    lead = "" if cards else "The checks that every run makes found nothing. "
    return [*cards, Paragraph(f"{lead}For the full audit of these data, run bench leakage.")]


def _orders(models: Ranked, simulated: bool) -> list[Block]:
    scores = [(name, order, each) for name, m in models.items() for order, each in m.orders.items()]
    if not scores:
        return []
    rows = [draw.ForestRow(f"{name}, {order}", each.score, each.ci95) for name, order, each in scores]
    chance, axis = next(iter(models.values())).chance, axis_title("balanced accuracy", simulated)
    return [
        Figure.responsive(
            "orders",
            lambda width: draw.forest(rows, (f"chance {chance:.2f}", chance), axis, width),
            "These decoders adapt within a session, so each fitted model was tested in three orders. One "
            "that scores well only in recorded order is reading the clock, not the brain.",
        ),
        ReportTable(
            "orders",
            ["Decoder", "Order", "Score", *INTERVAL],
            [[name, order, *figures(each.score, *each.ci95)] for name, order, each in scores],
            text_columns=2,
            caption="Score by the order in which test windows were delivered.",
            folded="As a table",
        ),
    ]


def _differences(result: RunResult, models: Ranked, simulated: bool) -> list[Block]:
    pairs = tables.ranked_pairs(result.differences, list(models))
    if not pairs:
        return []
    leading = [pair for pair in pairs if next(iter(models)) in (pair.first, pair.second)]
    return [
        tables.differences_figure(leading, {name: m.subjects for name, m in models.items()}, simulated),
        tables.differences_table(pairs, folded=len(pairs) > _MOST_OPEN_PAIRS),
    ]


def _errors(models: Ranked, classes: list[str], simulated: bool) -> list[Block]:
    rows = [[name, *figures(*map(model.recall.get, classes))] for name, model in models.items()]
    recall = ReportTable(
        "recall", ["Decoder", *classes], rows, caption="Recall: the share of each class found."
    )
    if len(classes) > draw.MOST_CLASSES:
        return [Paragraph("With this many classes, the confusion matrices are only in result.json."), recall]
    matrices = [
        Figure(
            file_name("confusion", n, name), draw.confusion(name, m.confusion, classes, SIMULATED * simulated)
        )
        for n, (name, m) in enumerate(models.items(), 1)
    ]
    return [Gallery(matrices, "Windows by true and predicted class. Colour is the share of the row."), recall]


def _calibration(models: Ranked, predictions: Mapping[str, Predictions], simulated: bool) -> list[Block]:
    panels, rows = [], []
    for number, name in enumerate(models, 1):
        if (table := predictions.get(name)) and table.probability is not None:
            found = calibration(table.label, table.probability)
            svg = draw.reliability(name, list(found.confidence), list(found.accuracy), SIMULATED * simulated)
            panels.append(
                Figure(file_name("calibration", number, name), svg, caption=f"error {found.error:.3f}")
            )
            rows.append([name, *figures(found.error, found.brier)])
    if not rows:
        return []
    caption = "The error is the mean gap between confidence and accuracy. For both, lower is better."
    return [
        Gallery(panels, "Windows in up to ten equal bins. Below the diagonal, a decoder is overconfident."),
        ReportTable(
            "calibration", ["Decoder", "Error", "Brier score"], rows, caption=caption, folded="As a table"
        ),
    ]


def _curves(models: Ranked, simulated: bool) -> list[Block]:
    panels = [
        Figure(file_name("curves", number, name), draw.learning_curves(name, curves, SIMULATED * simulated))
        for number, (name, model) in enumerate(models.items(), 1)
        if (curves := [fold.curve for fold in model.folds if fold.curve.get("train")])
    ]
    return [Gallery(panels, "Training loss (blue) and validation loss (orange), a line per fold.")] * bool(
        panels
    )


def _times(models: Ranked, device: str) -> list[Block]:
    timed = {name: model for name, model in models.items() if model.folds}
    if not timed:
        return []
    seconds = {name: model.seconds for name, model in timed.items()}
    rows = [
        [name, *figures(m.seconds, m.seconds / len(m.folds)), str(sum(fold.cached for fold in m.folds))]
        for name, m in timed.items()
    ]
    caption = (
        f"Fitting and predicting on {device}, summed over folds, without computing features. "
        "A saved fold keeps the time that it first took."
    )
    header = ["Decoder", "Seconds", "Seconds per fold", "Saved folds"]
    return [
        Figure.responsive("time", lambda width: draw.bars(seconds, "seconds", width), caption),
        ReportTable("time", header, rows, caption=caption, folded="As a table"),
    ]


def _methods(result: RunResult, models: Ranked) -> list[Block]:
    leader = next(iter(models.values()))
    said = [
        methods.data_methods(result.data) if isinstance(result.data, Description) else "",
        methods.protocol_methods(result),
        methods.statistics_methods(len(leader.subjects), result.refitted, len(result.differences)),
    ]
    rows = [
        [name, listed([methods.MODALITY_NAMES[key] for key in m.modalities]), methods.parameters_text(m)]
        for name, m in models.items()
        if m.modalities
    ]
    settings = ReportTable(
        "parameters", ["Decoder", "Reads", "Parameters"], rows, 3, "Parameters as they were used."
    )
    return [Paragraph(" ".join(" ".join(said).split())), *[settings] * bool(rows)]
