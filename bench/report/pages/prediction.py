"""The page of `bench predict`."""

from functools import partial

import numpy as np

from bench.core.text import counted
from bench.report.page import Block, Excerpt, Figure, Page, Paragraph, ReportTable, Section, file_name
from bench.report.pages.blocks import finding_cards
from bench.report.render.timeline import timeline
from bench.report.wording import MODALITY_NAMES
from bench.results.prediction import Agreement, AnsweredRun, PredictionResult

_ENDINGS = {
    "duration": "It ran for the whole duration.",
    "interrupted": "It was stopped with Ctrl-C. Every answer until then is kept.",
    "lost": "The stream was lost. Every answer until then is kept.",
    "failed": "The model failed. Every answer until then is kept.",
}
_MOST_RUNS_DRAWN = 12
_MOST_LANES = 10
_MOST_STRETCHES = 200
_STRETCHES_IN_TERMINAL = 12


def page(result: PredictionResult) -> Page:
    support = [_ENDINGS[result.ending]] if result.ending else []
    agreement = result.agreement
    if agreement:
        support.append(_agreement_sentence(agreement))
    if result.trained_on_simulated:
        support.append("The model was trained on simulated data.")
    return Page(
        command="predict",
        subject=f"{result.model} on {result.source}",
        verdict=f"{counted(len(result.onset), 'answer')} from {result.decoder}",
        tone="fail" if result.has_failed else "neutral",
        support=support,
        facts=_facts(result),
        sections=[
            Section("Findings", finding_cards(result.coded_findings)),
            Section("Answers over time", _over_time(result)),
            Section("Classes", [_classes_table(result, agreement)] if len(result.onset) else []),
        ],
        simulated=result.simulated,
        closing=f"Written to {result.file} and {result.file.with_suffix('.html')}" if result.file else "",
    )


def _agreement_sentence(agreement: Agreement) -> str:
    """It counts the rarest class, on which both scores rest as much as on any other."""
    rarest = min(sum(answers) for answers in agreement.confusion if any(answers))
    return (
        f"Against the labels of {counted(agreement.windows, 'window')}, {rarest:,} of them in the rarest "
        f"class, balanced accuracy is {agreement.balanced_accuracy:.3f} and AUC is {agreement.auc:.3f}. "
        "That is a fair test only if the model was not trained on this signal."
    )


def _facts(result: PredictionResult) -> dict[str, str]:
    facts = {}
    for modality, geometry in result.modalities.items():
        channels = counted(len(geometry.channels), "channel")
        facts[MODALITY_NAMES[modality]] = f"{channels}, {geometry.seconds:.3g} s at {geometry.sfreq:g} Hz"
    if result.steps:
        facts["Preprocessing"] = "; ".join(f"{name} {setting}" for name, setting in result.steps.items())
    if result.lookahead_seconds:
        facts["Look-ahead"] = f"{result.lookahead_seconds:.3g} s"
    if result.latency:
        latency = result.latency
        facts["Latency"] = (
            f"median {1000 * latency.median:.1f} ms, 99th percentile {1000 * latency.percentile_99:.1f} ms, "
            f"longest {1000 * latency.longest:.1f} ms"
        )
    return facts


def _rows_by_run(result: PredictionResult) -> list[tuple[str, slice]]:
    ends = np.cumsum([run.answers for run in result.runs]).tolist()
    return [
        (_title(run, result), slice(end - run.answers, end))
        for run, end in zip(result.runs, ends, strict=True)
    ]


def _title(run: AnsweredRun, result: PredictionResult) -> str:
    if len(result.runs) == 1:
        return result.source
    named = zip(("subject", "session", "run"), run.ids, strict=True)
    return ", ".join(f"{kind} {name}" for kind, name in named if name)


def _over_time(result: PredictionResult) -> list[Block]:
    if len(result.onset) == 0:
        return []
    chosen = result.predicted[:, np.newaxis] == np.array(result.classes)
    commonest = np.sort(np.argsort(-chosen.sum(axis=0), kind="stable")[:_MOST_LANES])
    names = [result.classes[column] for column in commonest]
    caption = "Each bar is a class's probability, from 0 to 1. It is dark where that class was the answer."
    blocks: list[Block] = []
    runs = _rows_by_run(result)
    for number, (title, rows) in enumerate(runs[:_MOST_RUNS_DRAWN], 1):
        lanes = (chosen[rows][:, commonest], result.probability[rows][:, commonest])
        draw = partial(timeline, title, names, result.onset[rows], *lanes)
        blocks.append(Figure.responsive(file_name("answers", number), draw, caption))
    if len(runs) > _MOST_RUNS_DRAWN or len(names) < len(result.classes):
        shown = f"the first {_MOST_RUNS_DRAWN} runs and the {_MOST_LANES} commonest answers"
        blocks.append(Paragraph(f"At most {shown} are drawn. The CSV file holds them all."))
    return [*blocks, _stretches_table(result, chosen)]


def _stretches_table(result: PredictionResult, chosen: np.ndarray) -> ReportTable:
    """A row for each stretch of equal answers."""
    stretches = []
    for title, rows in _rows_by_run(result):
        answers = result.predicted[rows]
        changes = np.flatnonzero(answers[1:] != answers[:-1]) + 1
        stretches += [(title, stretch) for stretch in np.split(np.arange(rows.start, rows.stop), changes)]
    confidence = (result.probability * chosen).sum(axis=1)
    header = ["Run", "Answer", "First onset (s)", "Last onset (s)", "Windows", "Mean probability"]
    table = []
    for title, stretch in stretches[:_MOST_STRETCHES]:
        first, last = result.onset[stretch[[0, -1]]]
        mean = confidence[stretch].mean()
        table.append(
            [
                title,
                result.predicted[stretch[0]],
                f"{first:.2f}",
                f"{last:.2f}",
                f"{len(stretch)}",
                f"{mean:.2f}",
            ]
        )
    summary = f"{len(stretches):,} stretches of equal answers"
    legend = (
        f"The first {_STRETCHES_IN_TERMINAL} of {summary}." if len(stretches) > _STRETCHES_IN_TERMINAL else ""
    )
    columns = header[1:] if len(result.runs) == 1 else header
    return ReportTable(
        "stretches",
        header,
        table,
        text_columns=2,
        folded=f"{len(table):,} of {summary}",
        # Separate trials make no stretch worth reading, so the terminal shows only their score.
        excerpt=None if result.agreement else Excerpt(columns, _STRETCHES_IN_TERMINAL, legend),
    )


def _classes_table(result: PredictionResult, agreement: Agreement | None) -> ReportTable:
    header = ["Class", "Answers", "Share", "Mean probability"]
    rows = []
    for column, name in enumerate(result.classes):
        count = int((result.predicted == name).sum())
        mean = result.probability[:, column].mean()
        rows.append([name, f"{count:,}", f"{count / len(result.onset):.0%}", f"{mean:.2f}"])
    if agreement:
        header += ["Labelled so", "Of those, right"]
        for code, (row, answers) in enumerate(zip(rows, agreement.confusion, strict=True)):
            row += [f"{sum(answers):,}", f"{answers[code]:,}"]
    return ReportTable("classes", header, rows, excerpt=Excerpt())
