"""resources: load time, latency and peak memory, all measured from outside the model's process.

Time is processor time, so that a busy machine makes no model look slow.
"""

from typing import Any

import numpy as np

from bench.audits.causes import OVER_LIMIT
from bench.audits.examination import Examination
from bench.audits.probes.dry_run import DryRun
from bench.audits.result import CheckResult, Scope, Status

# A model sleeps, or waits for something, if even its quickest answers take this many times their processor
# time, and this long. No load on a machine does that, so the clock's time counts for such a model.
_SLEEP_RATIO = 20
_LEAST_SLEEP_SECONDS = 0.05
_QUICKEST_PERCENT = 5
_SLOW_ADVICE = "Use a smaller model, or do less for each window."


def check(exam: Examination) -> CheckResult:
    processes = [each for each in exam.sandbox.processes if each.out_of_time or each not in exam.stressed]
    peak_memory = max((process.peak_memory for process in processes), default=0)
    evidence: dict[str, Any] = {"peak_memory_mb": peak_memory / 2**20}

    def result(status: Status, summary: str, advice: str = "", scope: Scope = "server") -> CheckResult:
        return CheckResult(
            id="resources",
            status=status,
            scope=scope,
            summary=summary,
            advice=advice,
            evidence=evidence,
            reproducer=exam.audit_again("resources") if status == "fail" else "",
        )

    dry_run = exam.dry_run
    if dry_run.error is None:
        latencies = _latencies(dry_run)
        median, slowest = (1000 * np.percentile(latencies, [50, 99])).tolist()
        evidence |= {
            "load_seconds": dry_run.load_seconds,
            "latency_median_ms": median,
            "latency_p99_ms": slowest,
        }
    exceeded = sorted(process.exceeded for process in processes if process.exceeded)
    if exceeded:
        return result("fail", f"It {exceeded[0]}, and was stopped.", OVER_LIMIT)
    exam.require_runnable()
    figures = (
        f"Loads in {dry_run.load_seconds:.2f} s; {median:.1f} ms a window, "
        f"{slowest:.1f} ms at the 99th percentile; {evidence['peak_memory_mb']:.0f} MB at most."
    )
    if median > 1000 * exam.task.seconds:
        summary = f"{figures} It is slower than its {exam.task.seconds:g} s windows arrive."
        return result("fail", summary, _SLOW_ADVICE, scope="live")
    profile = exam.candidate.profile
    projected = dry_run.load_seconds + float(np.mean(latencies)) * profile.windows
    if profile.seconds is not None and projected > profile.seconds:
        summary = (
            f"{figures} Extrapolated to {profile.windows:,} windows on one core like this, that is "
            f"{projected:,.0f} s; the server allows {profile.seconds:,.0f}."
        )
        return result("warn", summary, _SLOW_ADVICE)
    return result("pass", figures)


def _latencies(dry_run: DryRun) -> list[float]:
    quickest = np.percentile(dry_run.waits, _QUICKEST_PERCENT)
    sleeps = quickest > max(_LEAST_SLEEP_SECONDS, _SLEEP_RATIO * float(np.median(dry_run.latencies)))
    return dry_run.waits if sleeps else dry_run.latencies
