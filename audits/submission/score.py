"""score: the official metric by streaming, in recorded and in shuffled order, against any claim."""

from functools import partial
from typing import Any

import numpy as np

from bench.audits.examination import Examination
from bench.audits.official import lead_over, official_scores
from bench.audits.probes.asking import sign_test
from bench.audits.result import CheckResult
from bench.data.windows import Windows
from bench.sandbox.errors import ProgramError
from bench.stats.intervals import ALPHA
from bench.stats.predictions import Predictions
from bench.stats.summary import Scores
from bench.submission.worker.inputs import EEG_UNITS

_CLAIM_TOLERANCE = 0.005  # the leaderboard shows two decimals
_ORDER_GAP = 0.02  # a smaller loss under shuffling is not worth a warning
_UNIT_GAP = 0.05  # a smaller gain in volts is not worth a word
_WINDOW_SIGNIFICANCE = 1e-3  # of a test over windows, which are not independent
_FEW_SUBJECTS = 3  # so many can show nothing by themselves, and their windows are tested instead
# The lead over chance has vanished if at most the first share of it is left; or the second, if what is left
# is not significant.
_VANISHED = 0.15
_NEARLY_VANISHED = 1 / 3
_OTHER_SCORE = (
    "The claim may come from other windows, batches or another metric. "
    "Claim the balanced accuracy of single windows, as a mean over sessions."
)
_OTHER_WINDOWS = (
    "bench cut these windows itself, and its filters run forward only, unlike MNE's. "
    "To score the very windows that you did, give them as -epo.fif files or as a windows file."
)


def check(exam: Examination) -> CheckResult:
    data = exam.recorded.data
    metadata = data.metadata
    everything = np.arange(len(data))
    random = exam.random("score")
    answers = exam.predicted
    reordered = [random.permutation(rows) for rows in exam.recorded.sessions]
    recorded = Predictions.of(metadata, everything, answers)
    shuffled = Predictions.of(metadata, everything, exam.recorded.scored_answers(exam.model, reordered))

    whole = official_scores(recorded, exam.seed)
    parts = {"shuffled": official_scores(shuffled, exam.seed)}
    for name, rows in _subsets(exam, data).items():
        parts[name] = official_scores(Predictions.of(metadata, rows, answers[rows]), exam.seed)
    evidence: dict[str, Any] = whole.model_dump(mode="json", exclude={"cells"})
    evidence |= {name: part.model_dump(mode="json", exclude={"cells"}) for name, part in parts.items()}
    evidence |= {"classes": list(metadata.classes), "simulated": data.description.simulated}
    if exam.manifest:
        evidence["training_subjects"] = [s for s in metadata.subjects if s in exam.manifest.training_subjects]

    warnings = _warnings(exam, data, whole, parts)
    summary = " ".join([_figures(data, whole, parts), *warnings])
    result = CheckResult(
        id="score", status="warn" if warnings else "pass", summary=summary, evidence=evidence
    )
    if exam.claim is not None:
        _judge_claim(result, exam, exam.claim, whole, parts)
    if _loses_when_shuffled(recorded, shuffled, whole):
        _judge_order(result, exam, whole, parts["shuffled"])
    if result.status != "pass" and _unit_is_in_doubt(exam):
        _try_volts(result, exam, recorded, whole)
    return result


def _unit_is_in_doubt(exam: Examination) -> bool:
    is_default = exam.candidate.unit == "uV" and "unit" not in exam.arguments
    return is_default and not exam.candidate.is_zip and list(exam.task.shapes) == ["eeg"]


def _try_volts(result: CheckResult, exam: Examination, recorded: Predictions, whole: Scores) -> None:
    """Say so if volts explain a poor score. The verdict stands, since the labels must not choose the unit."""
    to_volts = partial(np.multiply, EEG_UNITS["V"])
    try:
        answers = exam.recorded.changed_answers(exam.model, exam.recorded.sessions, to_volts)
    except ProgramError:
        return
    in_volts = Predictions.of(exam.recorded.metadata, np.arange(len(answers)), answers)
    gain = lead_over(in_volts, recorded)
    score = whole.score + gain.value
    fits_claim = exam.claim is not None and abs(exam.claim - score) <= _CLAIM_TOLERANCE
    if gain.value > _UNIT_GAP or (fits_claim and not result.evidence["claim_verified"]):
        result.summary += f" It was given microvolts; given volts, it scores {score:.3f}."
        result.advice = "If it was trained on volts, as MNE gives them, add --unit V."


def _judge_claim(
    result: CheckResult, exam: Examination, claim: float, whole: Scores, parts: dict[str, Scores]
) -> None:
    verified = _verifies(claim, whole, parts)
    result.evidence |= {"claim": float(claim), "claim_verified": verified}
    if verified:
        result.summary += f" The claim of {claim:g} is verified."
        return
    result.status = "fail" if claim > whole.score else "warn"
    result.summary += f" The claim of {claim:g} is too {'high' if claim > whole.score else 'low'}."
    result.advice = _OTHER_SCORE
    preparation = exam.recorded.data.description.preparation
    if not exam.candidate.is_zip and preparation is not None and not preparation.from_epochs:
        result.advice = f"{_OTHER_WINDOWS} {_OTHER_SCORE}"
    result.reproducer = exam.audit_again("score")


def _loses_when_shuffled(recorded: Predictions, shuffled: Predictions, whole: Scores) -> bool:
    loss = lead_over(recorded, shuffled)
    if loss.value <= _ORDER_GAP:
        return False
    if loss.p_value(0) < ALPHA:
        return True
    was_right = recorded.predicted == recorded.label
    is_right = shuffled.predicted == shuffled.label
    lost = int(np.sum(was_right & ~is_right))
    gained = int(np.sum(is_right & ~was_right))
    return len(whole.subjects) <= _FEW_SUBJECTS and sign_test(lost, gained) < _WINDOW_SIGNIFICANCE


def _judge_order(result: CheckResult, exam: Examination, whole: Scores, shuffled: Scores) -> None:
    lead = whole.balanced_accuracy - whole.chance
    left = shuffled.balanced_accuracy - whole.chance
    most_left = _VANISHED if shuffled.p_chance < ALPHA else _NEARLY_VANISHED
    if lead > _ORDER_GAP and left <= most_left * lead:
        result.status = "fail"
        result.summary += (
            " Its lead over chance vanishes when shuffled, so it comes from the order of the cues."
        )
        result.advice = (
            "It follows a stored sequence, or the blocks of the design. Decode each window's signal."
        )
        result.reproducer = exam.audit_again("score")
        return
    result.summary += " It scores lower when shuffled, so it may read the order of the cues."
    if result.status == "pass":
        result.status = "warn"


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


def _warnings(exam: Examination, data: Windows, whole: Scores, parts: dict[str, Scores]) -> list[str]:
    sentences = []
    if whole.p_chance >= ALPHA or whole.balanced_accuracy <= whole.chance:
        sentences.append(f"That is not significantly above chance ({whole.chance:.2f}).")
    if exam.manifest and tuple(exam.manifest.classes) != data.metadata.classes:
        trained = ", ".join(exam.manifest.classes)[:200]
        sentences.append(
            f"It was trained on the classes {trained}, which are not this data's, in this order."
        )
    if exam.manifest and "unseen" not in parts:
        sentences.append(
            "It was trained on subjects of all these names, so this may say nothing of new people."
        )
    return sentences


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
