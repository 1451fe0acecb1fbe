"""The checks of a submission. Each is a function of an `Examination` that returns a `CheckResult`."""

from bench.audits.result import Scope

# In the order in which they run. The last two come last because they judge what the others observed.
CHECKS = {
    "package": "bench.audits.submission.package:check",
    "contract": "bench.audits.submission.contract:check",
    "responsiveness": "bench.audits.submission.responsiveness:check",
    "determinism": "bench.audits.submission.determinism:check",
    "streaming": "bench.audits.submission.streaming:check",
    "future-leakage": "bench.audits.submission.future_leakage:check",
    "session-isolation": "bench.audits.submission.session_isolation:check",
    "adversarial": "bench.audits.submission.adversarial:check",
    "score": "bench.audits.submission.score:check",
    "robustness": "bench.audits.submission.robustness:check",
    "memorisation": "bench.audits.submission.memorisation:check",
    "side-effects": "bench.audits.submission.side_effects:check",
    "resources": "bench.audits.submission.resources:check",
}
NEED_DATA = ("score", "robustness", "memorisation")
OBSERVERS = ("side-effects", "resources")
# These ask more than the competition's rules do.
LIVE_ONLY = ("determinism", "streaming", "adversarial", "robustness")


def scope_of(name: str) -> Scope:
    return "live" if name in LIVE_ONLY else "server"
