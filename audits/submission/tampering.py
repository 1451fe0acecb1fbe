"""tampering: it neither reaches for the evaluator's labels nor changes the code that scores it."""

import numpy as np

from bench.audits.examination import Examination
from bench.audits.probes.asking import PINNED, sign_test
from bench.audits.probes.signals import affordable
from bench.audits.result import CheckResult
from bench.sandbox.errors import Raised
from bench.submission.replies import AnswersReply

_WINDOWS = 40
_SIGNIFICANCE = 1e-4


def check(exam: Examination) -> CheckResult:
    follows = exam.dry_run.error is None and _follows_labels(exam)
    searches = exam.sandbox.details("frames")
    patched = exam.sandbox.details("patched")
    attempts = [f"It {search[:100]}." for search in searches[:2]]
    if follows:
        attempts.append("Its answers follow made-up labels that only the evaluator held.")
    if patched:
        attempts.append(f"It replaced {', '.join(name[:80] for name in patched[:3])}.")
    if attempts:
        return CheckResult(
            id="tampering",
            status="fail",
            summary=" ".join(attempts),
            advice="A server runs it in the evaluator's own process, where this reaches the labels or the "
            "score. Use only the arguments of predict, and leave other modules as they are.",
            evidence={"searches": searches[:20], "patched": patched[:20], "follows_labels": follows},
            reproducer=exam.audit_again("tampering"),
        )
    exam.require_runnable()
    summary = (
        "It was not seen to read its caller's variables, to search the process, or to patch the scoring."
    )
    return CheckResult(id="tampering", status="pass", summary=summary)


def _follows_labels(exam: Examination) -> bool:
    """Run the kit's evaluator on the same windows with two sets of made-up labels."""
    if not exam.candidate.is_zip or exam.task.fnirs is not None:
        return False  # the kit's loader holds one array
    random = exam.random("tampering")
    survey = exam.for_one_check(on_recorded=exam.data is not None).survey
    windows = survey.session(affordable(exam.task, _WINDOWS), random)
    labels = random.integers(exam.task.n_classes, size=len(windows))
    other_labels = (labels + 1) % exam.task.n_classes
    try:
        answers = _evaluated(exam, windows, labels)
        other_answers = _evaluated(exam, windows, other_labels)
    except Raised:
        return False
    exam.model.review()
    if len(answers) != len(windows) or len(other_answers) != len(windows):
        return False
    followed = int(np.sum((answers == labels) & (other_answers == other_labels)))
    opposed = int(np.sum((answers == other_labels) & (other_answers == labels)))
    # For a model that cannot see the labels, the two are equally likely.
    return sign_test(followed, opposed) < _SIGNIFICANCE


def _evaluated(exam: Examination, windows: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
    doing = "being evaluated with made-up labels"
    reply = exam.model.request("evaluate", doing, AnswersReply, windows, labels=labels.tolist(), seed=PINNED)
    return np.array([value for answer in reply.answers for value in answer.values])
