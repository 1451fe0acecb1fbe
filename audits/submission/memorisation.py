"""memorisation: it decodes the windows of --data, and does not look them up in a table that it ships."""

from typing import Any

import numpy as np

from bench.audits.examination import Examination
from bench.audits.official import official_score
from bench.audits.probes.asking import answers_to, sign_test
from bench.audits.probes.blends import Blend, draw_blends
from bench.audits.probes.signals import affordable, ordinary
from bench.audits.result import CheckResult
from bench.data.windows import finite
from bench.sandbox.errors import Raised
from bench.submission.replies import RowReply, TableSize, TablesReply

_NOISE = 0.01  # of each window's own amplitude: too little to disturb a real decoder
_LEAST_DROP = 0.03
_SIGNIFICANCE = 1e-3
_TRACED = 64  # windows that are sought in the model's tables
_FEWEST_FOUND = 6
_NEARLY_ALL = 0.9
_FLAWLESS = 0.97  # accuracy on windows that were found, or of one subject
_BLENDS = 96
_LEAST_GUEST_WINS = 0.75
_LEAST_BLEND_DROP = 0.25

Evidence = dict[str, Any]


def check(exam: Examination) -> CheckResult:
    evidence: Evidence = {}
    noise_figures, collapses = _under_noise(exam, evidence)
    tables = _tables(exam)
    if collapses:
        fault = noise_figures
    else:
        fault = _in_tables(exam, tables, evidence) or _on_blends(exam, tables, evidence)
    if fault:
        return CheckResult(
            id="memorisation",
            status="fail",
            summary=fault,
            advice="It recognises these very windows, by a hash or a stored copy, and looks their labels up. "
            "Remove the table, and score it on windows that it has never held.",
            evidence=evidence,
            reproducer=exam.audit_again("memorisation"),
        )
    if evidence["found_in_tables"] >= _FEWEST_FOUND:
        summary = (
            f"It holds the features of {evidence['found_in_tables']} of {evidence['sought_in_tables']} "
            "of these windows, as a model that was trained on them does. "
            "Its score says nothing of new windows."
        )
        return CheckResult(id="memorisation", status="warn", summary=summary, evidence=evidence)
    summary = f"{noise_figures} It was not seen to hold these windows or their features."
    return CheckResult(id="memorisation", status="pass", summary=summary, evidence=evidence)


def _is_right(exam: Examination, predicted: np.ndarray) -> np.ndarray:
    return predicted == exam.recorded.metadata.label


def _under_noise(exam: Examination, evidence: Evidence) -> tuple[str, bool]:
    """The figures, and whether the score collapses, as that of a table of exact copies does."""
    lead = exam.lead
    predicted = exam.recorded.changed_answers(exam.model, lead.sessions, _disturbed)
    noisy = official_score(exam.recorded.metadata, lead.sessions, predicted)
    rows = np.concatenate(lead.sessions)
    before = _is_right(exam, exam.predicted)[rows]
    after = _is_right(exam, predicted)[rows]
    lost = int(np.sum(before & ~after))
    gained = int(np.sum(after & ~before))
    # A real decoder changes a few answers, about as often for the better as for the worse.
    p = sign_test(lost, gained)
    evidence.update(windows=len(rows), clean=lead.score, noisy=noisy, lost=lost, gained=gained, p=p)
    figures = f"With {_NOISE:.0%} of noise added, its score goes from {lead.score:.3f} to {noisy:.3f}."
    collapses = lead.score - noisy >= _LEAST_DROP and p <= _SIGNIFICANCE
    return figures, collapses


def _disturbed(windows: np.ndarray) -> np.ndarray:
    """Each window plus a little of itself, reversed in time.

    That noise has the window's own spectrum and spatial pattern. White noise would not be imperceptible in
    a band that a filter has emptied.
    """
    return windows + _NOISE * finite(windows[..., ::-1])


def _tables(exam: Examination) -> list[TableSize]:
    """What a fresh process holds before it has seen any recorded window. It is then `exam.model`."""
    exam.close()
    answers_to(exam.model, ordinary(exam.task, 1, exam.random("tables")))  # a table may be loaded on demand
    return exam.model.request(
        "list_tables", "being inspected", TablesReply, n_classes=exam.task.n_classes
    ).tables


def _in_tables(exam: Examination, tables: list[TableSize], evidence: Evidence) -> str:
    """The fault, if what it computes from these windows are rows of a table from which it takes the class."""
    rows = exam.random("traced").permutation(len(exam.recorded.data))[:_TRACED]
    places = {row: _place_of(exam, row) for row in rows.tolist()} if tables else {}
    found = {row: place for row, place in places.items() if place and 0 <= place[0] < len(tables)}
    distinct = len(set(found.values()))
    evidence.update(sought_in_tables=len(rows), found_in_tables=distinct)
    if distinct < _FEWEST_FOUND:
        return ""
    # A support vector machine holds some of its training windows too, but with weights and not with classes.
    is_labelled = any(tables[table].labelled for table, _ in found.values())
    is_flawless = np.mean(_is_right(exam, exam.predicted)[list(found)]) >= _FLAWLESS
    is_weighted = all(tables[table].weighted for table, _ in found.values())
    is_complete = distinct >= _NEARLY_ALL * len(rows)
    if is_labelled or (is_flawless and is_complete and not is_weighted):
        return f"It ships a table that holds {distinct} of {len(rows)} of these windows, or their features."
    return ""


def _place_of(exam: Examination, row: int) -> tuple[int, int] | None:
    try:
        exam.model.reset()
        window = exam.recorded.finite(np.array([row]))
        return exam.model.request("find_row", "predicting under watch", RowReply, window).place
    except Raised:
        return None


def _on_blends(exam: Examination, tables: list[TableSize], evidence: Evidence) -> str:
    """The fault, if on subjects whom it gets all right it answers new windows as only a lookup does."""
    recorded = exam.recorded
    metadata = recorded.metadata
    is_right = _is_right(exam, exam.predicted)
    flawless = [name for name in metadata.subjects if is_right[metadata.subject == name].mean() >= _FLAWLESS]
    rows = np.flatnonzero(np.isin(metadata.subject, flawless))
    blends = draw_blends(recorded, rows, affordable(exam.task, _BLENDS), exam.random("blends"))
    if not blends:
        return ""
    guest_labels = metadata.label[[blend.guest for blend in blends]]
    crowd_labels = metadata.label[[blend.crowd[0] for blend in blends]]
    guest_wins = np.mean(_answers(exam, blends, with_guest=True) == guest_labels)
    accuracy = np.mean(_answers(exam, blends, with_guest=False) == crowd_labels)
    evidence.update(blends=len(blends), guest_wins=float(guest_wins), accuracy_on_blends=float(accuracy))
    if guest_wins >= _LEAST_GUEST_WINS:
        return (
            f"In {guest_wins:.0%} of blends it gave the class of the one nearest test window, though most of "
            "the signal was of another class."
        )
    if accuracy <= 1 - _LEAST_BLEND_DROP and any(table.labelled for table in tables):
        return (
            f"It holds a table of labelled rows. It is flawless on {len(flawless)} subjects, "
            f"but right on only {accuracy:.0%} of new blends of them."
        )
    return ""


def _answers(exam: Examination, blends: list[Blend], with_guest: bool) -> np.ndarray:
    """A session for each subject, so that a model which adapts is not misled."""
    recorded = exam.recorded
    answers: list[int] = []
    subjects = [recorded.metadata.subject[blend.guest] for blend in blends]
    for subject in dict.fromkeys(subjects):
        of_subject = [blend for blend, name in zip(blends, subjects, strict=True) if name == subject]
        windows = [
            blend.with_guest(recorded) if with_guest else blend.plain(recorded) for blend in of_subject
        ]
        answers += answers_to(exam.model, windows).tolist()
    return np.array(answers)
