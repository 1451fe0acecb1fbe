"""The sections of a run's page that look inside its scores: errors, calibration, learning and time."""

from collections.abc import Mapping, Sequence
from functools import partial

from bench.report.page import MOST_CLASS_COLUMNS, Block, Figure, Gallery, Paragraph, ReportTable, file_name
from bench.report.render import figures
from bench.report.wording import figure_footer, numbers
from bench.results.run import ModelResult


def errors(models: Mapping[str, ModelResult], classes: Sequence[str], simulated: bool) -> list[Block]:
    recall = _recall_table(models, classes)
    if len(classes) > figures.MOST_CLASSES:
        return [Paragraph("With this many classes, the confusion matrices are only in result.json."), recall]
    matrices = []
    for place, (name, model) in enumerate(models.items(), 1):
        draw = partial(figures.confusion, name, model.confusion, classes, figure_footer(simulated))
        matrices.append(Figure(file_name("confusion", place, name), draw))
    return [Gallery(matrices, "Windows by true and predicted class. Colour is the share of the row."), recall]


def _recall_table(models: Mapping[str, ModelResult], classes: Sequence[str]) -> ReportTable:
    caption = "Recall: the share of each class found."
    if len(classes) <= MOST_CLASS_COLUMNS:
        rows = [[name, *numbers(*map(model.recall.get, classes))] for name, model in models.items()]
        return ReportTable("recall", ["Decoder", *classes], rows, caption=caption)
    rows = [[name, *numbers(*(model.recall.get(name) for model in models.values()))] for name in classes]
    return ReportTable("recall", ["Class", *models], rows, caption=caption, folded="Each class's recall")


def calibration(models: Mapping[str, ModelResult], simulated: bool) -> list[Block]:
    panels = []
    rows = []
    for place, (name, model) in enumerate(models.items(), 1):
        found = model.calibration
        if found is None:
            continue
        draw = partial(figures.reliability, name, found.confidence, found.accuracy, figure_footer(simulated))
        panels.append(Figure(file_name("calibration", place, name), draw, caption=f"error {found.error:.3f}"))
        rows.append([name, *numbers(found.error, found.brier)])
    if not rows:
        return []
    header = ["Decoder", "Error", "Brier score"]
    caption = "The error is the mean gap between confidence and accuracy. For both, lower is better."
    return [
        Gallery(panels, "Windows in up to ten equal bins. Below the diagonal, a decoder is overconfident."),
        ReportTable("calibration", header, rows, caption=caption, folded="As a table"),
    ]


def learning_curves(models: Mapping[str, ModelResult], simulated: bool) -> list[Block]:
    panels = []
    for place, (name, model) in enumerate(models.items(), 1):
        curves = [fold.curve for fold in model.folds if fold.curve.get("train")]
        if curves:
            draw = partial(figures.learning_curves, name, curves, figure_footer(simulated))
            panels.append(Figure(file_name("curves", place, name), draw))
    if not panels:
        return []
    return [Gallery(panels, "Training loss (blue) and validation loss (orange), a line per fold.")]


def times(models: Mapping[str, ModelResult], device: str) -> list[Block]:
    timed = {name: model for name, model in models.items() if model.folds}
    if not timed:
        return []
    rows = []
    for name, model in timed.items():
        saved_folds = sum(fold.cached for fold in model.folds)
        rows.append([name, *numbers(model.seconds, model.seconds / len(model.folds)), str(saved_folds)])
    header = ["Decoder", "Seconds", "Seconds per fold", "Saved folds"]
    caption = (
        f"Fitting and predicting on {device}, summed over folds, without computing features. "
        "A saved fold keeps the time that it first took."
    )
    seconds = {name: model.seconds for name, model in timed.items()}
    return [
        Figure.responsive("time", partial(figures.bars, seconds, "seconds"), caption),
        ReportTable("time", header, rows, caption=caption, folded="As a table"),
    ]
