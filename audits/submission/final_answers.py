"""final-answers: an answer stays as it was given. The server keeps a view of it, and not a copy."""

from bench.audits.examination import Examination
from bench.audits.result import CheckResult


def check(exam: Examination) -> CheckResult:
    if exam.sandbox.details("rewritten"):
        return CheckResult(
            id="final-answers",
            status="fail",
            summary="An array that it had returned changed afterwards. The server keeps a view of each "
            "(1, 1) answer until the last window, so it would score the later values.",
            advice="Return a new array from every call, and never write to one that was returned.",
            reproducer=exam.audit_again("final-answers"),
        )
    exam.require_runnable()
    summary = "No answer changed after it was given, where the server would have seen that."
    return CheckResult(id="final-answers", status="pass", summary=summary)
