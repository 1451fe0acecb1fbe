"""The leakage checks by id, in the order in which they run."""

import time
from typing import TYPE_CHECKING

from bench.audits.result import CheckResult
from bench.core.errors import InputError
from bench.core.plugins import load_object

if TYPE_CHECKING:
    from bench.audits.leakage.context import Context

# Each is a function of a Context that returns a CheckResult.
CHECKS = {
    "subject-overlap": "bench.audits.leakage.subject_overlap:check",
    "window-overlap": "bench.audits.leakage.window_overlap:check",
    "duplicates": "bench.audits.leakage.duplicates:check",
    "session-leakage": "bench.audits.leakage.session_leakage:check",
    "order-confound": "bench.audits.leakage.order_confound:check",
    "permutation": "bench.audits.leakage.permutation:check",
    "inflation": "bench.audits.leakage.inflation:check",
    "artefacts": "bench.audits.leakage.artefacts:check",
}


def run_check(name: str, context: "Context") -> CheckResult:
    """A check's result. One that cannot run is a skip, which fails the audit and keeps the other findings."""
    start = time.perf_counter()
    try:
        result = load_object(CHECKS[name])(context)
    except InputError as error:
        result = CheckResult(id=name, status="skip", summary=f"It could not run. {error}")
    return result.model_copy(update={"scope": "data", "seconds": round(time.perf_counter() - start, 3)})
