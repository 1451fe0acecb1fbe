"""resources: load time, latency and peak memory, all measured from outside the submission's process."""

from typing import Any

import numpy as np

from bench.audits.examination import CannotJudge, Examination
from bench.audits.result import CheckResult
from bench.audits.submission.causes import OVER_LIMIT

# The server's limit for a whole run, and participants' estimate of the most windows that it held.
_SERVER_SECONDS, _SEALED_WINDOWS = 3600, 21_000


def check(exam: Examination) -> CheckResult:
    processes = exam.sandbox.processes
    for process in processes:
        if process.status is None:
            process.memory()
    evidence: dict[str, Any] = {"peak_memory_mb": max((p.peak_memory for p in processes), default=0) / 2**20}
    if exam.latencies:
        median, slowest = (1000 * np.percentile(exam.latencies, [50, 99])).tolist()
        evidence |= {
            "load_seconds": exam.load_seconds,
            "latency_median_ms": median,
            "latency_p99_ms": slowest,
        }
    result = CheckResult(id="resources", status="pass", summary="", evidence=evidence)

    def judged(**fields: str) -> CheckResult:
        reproducer = exam.audit_again("resources") if fields["status"] == "fail" else ""
        return result.model_copy(update=fields | {"reproducer": reproducer})

    if exceeded := next((process.exceeded for process in processes if process.exceeded), None):
        return judged(status="fail", summary=f"It {exceeded}, and was stopped.", advice=OVER_LIMIT)
    if not exam.latencies:
        raise CannotJudge(exam.obstacle or "No window was timed.")
    figures = (
        f"Loads in {exam.load_seconds:.2f} s; {median:.1f} ms a window, "
        f"{slowest:.1f} ms at the 99th percentile; {evidence['peak_memory_mb']:.0f} MB at most."
    )
    advice = "Use a smaller model, or do less for each window."
    if median > 1000 * exam.task.seconds:
        summary = f"{figures} It is slower than its {exam.task.seconds:g} s windows arrive."
        return judged(status="fail", scope="live", summary=summary, advice=advice)
    if np.mean(exam.latencies) * _SEALED_WINDOWS + (exam.load_seconds or 0) > _SERVER_SECONDS:
        summary = (
            f"{figures} On one core like this, {_SEALED_WINDOWS:,} windows would pass the server's hour."
        )
        return judged(status="warn", summary=summary, advice=advice)
    return judged(status="pass", summary=figures)
