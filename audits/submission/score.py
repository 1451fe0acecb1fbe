"""score: the official metric by streaming, in recorded and in shuffled order, against any claim."""

from typing import Any

import numpy as np

from bench.audits.examination import Examination
from bench.audits.result import CheckResult
from bench.audits.submission.official import cell_scores, official_scores, over_subjects, stream_rows
from bench.data.windows import Windows
from bench.stats.cells import counting_error
from bench.stats.predictions import Predictions
from bench.stats.summary import Scores

_CLAIM_TOLERANCE = 0.005  # the leaderboard shows two decimals
_ORDER_GAP = 0.02  # a smaller loss under shuffling is not worth a warning


def check(exam: Examination) -> CheckResult:
    data, metadata = exam.labelled, exam.labelled.metadata
    everything = np.arange(len(data))
    sessions, random = metadata.streams(everything), exam.random("score")
    with exam.load() as model:
        answers = exam.predicted = stream_rows(model, data, sessions)
    with exam.load() as model:
        shuffled_answers = stream_rows(model, data, [random.permutation(rows) for rows in sessions])
    recorded, shuffled = (Predictions.of(metadata, everything, each) for each in (answers, shuffled_answers))
    subsets = {
        name: Predictions.of(metadata, rows, answers[rows]) for name, rows in _subsets(exam, data).items()
    }

    whole = official_scores(recorded, exam.seed)
    parts = {
        name: official_scores(table, exam.seed) for name, table in ({"shuffled": shuffled} | subsets).items()
    }
    evidence: dict[str, Any] = whole.model_dump(mode="json", exclude={"cells"})
    evidence |= {name: part.model_dump(mode="json", exclude={"cells"}) for name, part in parts.items()}
    evidence |= {"classes": list(metadata.classes), "simulated": data.description.simulated}
    if exam.manifest:
        evidence["training_subjects"] = [s for s in metadata.subjects if s in exam.manifest.training_subjects]
    warnings = _cautions(exam, data, whole, parts) + _order_caution(recorded, shuffled, whole)
    summary = " ".join([_figures(data, whole, parts), *warnings])
    result = CheckResult(
        id="score", status="warn" if warnings else "pass", summary=summary, evidence=evidence
    )
    return result if exam.claim is None else _with_claim(result, exam, exam.claim, whole, parts)


def _with_claim(
    result: CheckResult, exam: Examination, claim: float, whole: Scores, parts: dict[str, Scores]
) -> CheckResult:
    verified = _verifies(claim, whole, parts)
    result.evidence |= {"claim": float(claim), "claim_verified": verified}
    if verified:
        result.summary += f" The claim of {claim:g} is verified."
        return result
    result.status = "fail" if claim > whole.score else "warn"
    result.summary += f" The claim of {claim:g} is too {'high' if claim > whole.score else 'low'}."
    result.advice = (
        "The claim may come from other windows, batches or a pooled metric. Claim the streamed score."
    )
    result.reproducer = exam.audit_again("score")
    return result


def _order_caution(recorded: Predictions, shuffled: Predictions, whole: Scores) -> list[str]:
    (before, subject), (after, _) = cell_scores(recorded), cell_scores(shuffled)
    loss = over_subjects(before - after, subject, counting_error(whole.cells))
    if loss.value > _ORDER_GAP and loss.p_value(0) < 0.05:
        return ["It scores lower when shuffled, so it may read the order of the cues."]
    return []


def _subsets(exam: Examination, data: Windows) -> dict[str, np.ndarray]:
    """Rows that are scored beside the whole: the data's own test split, and subjects new to the ZIP."""
    subsets = {"test_split": np.flatnonzero(data.metadata.split == "test")}
    if exam.manifest:
        subsets["unseen"] = np.flatnonzero(~np.isin(data.metadata.subject, exam.manifest.training_subjects))
    return {name: rows for name, rows in subsets.items() if len(rows)}


def _verifies(claim: float, whole: Scores, parts: dict[str, Scores]) -> bool:
    measured = [whole.score]
    if "test_split" in parts:
        measured.append(parts["test_split"].score)
    if "unseen" in parts:
        # The ZIP says who is unseen, so that can verify a lower claim but never a higher one.
        measured.append(min(parts["unseen"].score, whole.score))
    return any(abs(claim - score) <= _CLAIM_TOLERANCE + 1e-12 for score in measured)


def _cautions(exam: Examination, data: Windows, whole: Scores, parts: dict[str, Scores]) -> list[str]:
    said = []
    if whole.p_chance >= 0.05 or whole.balanced_accuracy <= whole.chance:
        said.append(f"That is not significantly above chance ({whole.chance:.2f}).")
    if exam.manifest and tuple(exam.manifest.classes) != data.metadata.classes:
        trained = ", ".join(exam.manifest.classes)[:200]
        said.append(f"It was trained on the classes {trained}, which are not this data's, in this order.")
    if exam.manifest and "unseen" not in parts:
        said.append("It was trained on subjects of all these names, so this may say nothing of new people.")
    return said


def _figures(data: Windows, whole: Scores, parts: dict[str, Scores]) -> str:
    def shown(scores: Scores) -> str:
        return f"{scores.score:.3f} [{scores.ci95[0]:.3f}, {scores.ci95[1]:.3f}]"

    kind = "simulated windows" if data.description.simulated else "windows"
    text = f"{shown(whole)} on all {whole.windows} {kind}; {parts['shuffled'].score:.3f} shuffled"
    if "test_split" in parts:
        text += f"; {shown(parts['test_split'])} on the test split"
    if "unseen" in parts:
        text += f"; {shown(parts['unseen'])} on the {len(parts['unseen'].subjects)} subjects it calls unseen"
    return text + "."
