"""endurance: it still answers, and fits in memory, after as many windows as the task really has."""

from typing import Any

from bench.audits.examination import Examination
from bench.audits.probes.long_run import LongRun
from bench.audits.result import CheckResult, Scope, Status
from bench.sandbox.errors import OverLimit
from bench.sandbox.limits import GIB

# Sessions vary, so one of this many times the usual length may be met on the server too.
_SESSION_MARGIN = 5
_STATE_ADVICE = (
    "A buffer fills, or a sum, a product or a counter overflows. Use a ring buffer or a running mean, and "
    "keep state in float64."
)
_MEMORY_ADVICE = (
    "It keeps something for each window or session, such as a history or a graph of gradients. Bound it."
)


def check(exam: Examination) -> CheckResult:
    run = exam.long_run
    status, scope, summary, advice = _judge(run)
    evidence: dict[str, Any] = {
        "task_windows": run.plan.windows,
        "windows": run.windows,
        "later_sessions": run.sessions,
        "extrapolated": not run.is_whole,
        "projected_memory_mb": run.task_memory / 2**20,
        "projected_memory_in_one_session_mb": run.session_memory / 2**20,
    }
    if run.error is not None and run.error.trace:
        evidence["traceback"] = run.error.trace
    return CheckResult(
        id="endurance",
        status=status,
        scope=scope,
        summary=summary,
        advice=advice,
        evidence=evidence,
        reproducer=exam.audit_again("endurance") if status == "fail" else "",
    )


def _judge(run: LongRun) -> tuple[Status, Scope, str, str]:
    limit = run.plan.limits.memory
    if run.error is not None:
        return _judge_error(run)
    if run.stuck_at is not None:
        summary = f"From about window {run.stuck_at:,} of one session on, it gives one class to every window."
        return "fail", _scope(run, run.stuck_at), summary, _STATE_ADVICE
    if run.task_memory > limit:
        summary = (
            f"Its memory grows from session to session. Extrapolated from {run.windows:,} windows to the "
            f"task's {run.plan.windows:,}, it reaches {run.task_memory / GIB:.1f} GiB; the limit is "
            f"{limit / GIB:g}."
        )
        return "fail", "server", summary, _MEMORY_ADVICE
    if run.session_memory > limit:
        summary = (
            f"Its memory grows until a session ends. Extrapolated from {run.windows:,} windows, one session "
            f"of {run.plan.windows:,} would need {run.session_memory / GIB:.1f} GiB."
        )
        return "warn", "live", summary, _MEMORY_ADVICE
    if run.monotonous:
        summary = f"After {run.windows:,} windows, it gave one class to windows that it told apart at first."
        return "warn", "live", summary, "Check that its adaptation cannot drift without bound."
    return "pass", "server", _extent(run), ""


def _judge_error(run: LongRun) -> tuple[Status, Scope, str, str]:
    is_limit = isinstance(run.error, OverLimit)
    advice = _MEMORY_ADVICE if is_limit else _STATE_ADVICE
    summary = f"It broke down after {run.windows + run.sessions:,} windows. {run.error}"
    if run.in_real_sessions:
        return "fail", "server", summary, advice
    summary += f" In sessions of {run.plan.session_windows:,} windows it does not."
    if is_limit:
        return "warn", "live", summary, advice
    return "fail", _scope(run, run.windows), summary, advice


def _scope(run: LongRun, position: int) -> Scope:
    return "server" if position <= _SESSION_MARGIN * run.plan.session_windows else "live"


def _extent(run: LongRun) -> str:
    if run.is_whole:
        return f"It held up through the task's {run.plan.windows:,} windows. Nothing was extrapolated."
    return (
        f"It held up through {run.windows:,} of the task's {run.plan.windows:,} windows. Its memory was "
        f"extrapolated to the rest, at {max(run.task_memory, run.session_memory) / 2**20:,.0f} MB, and other "
        "faults there were not sought. Raise --long-run to go further."
    )
