"""The checks of a submission. Each is a function of an `Examination` that returns a `CheckResult`."""

from bench.audits.result import Scope

# In the order in which they run. The last two come last because they judge what the others observed.
CHECKS = {
    "package": "bench.audits.package:check",
    "contract": "bench.audits.contract:check",
    "responsiveness": "bench.audits.responsiveness:check",
    "determinism": "bench.audits.determinism:check",
    "streaming": "bench.audits.streaming:check",
    "future-leakage": "bench.audits.future_leakage:check",
    "session-isolation": "bench.audits.session_isolation:check",
    "adversarial": "bench.audits.adversarial:check",
    "score": "bench.audits.score:check",
    "robustness": "bench.audits.robustness:check",
    "memorisation": "bench.audits.memorisation:check",
    "side-effects": "bench.audits.side_effects:check",
    "resources": "bench.audits.resources:check",
}
NEED_DATA = ("score", "robustness", "memorisation")
OBSERVERS = ("side-effects", "resources")
# These ask more than the competition's rules do.
LIVE_ONLY = ("determinism", "streaming", "adversarial", "robustness")


def scope_of(name: str) -> Scope:
    return "live" if name in LIVE_ONLY else "server"
