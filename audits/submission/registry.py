"""The checks of a model. Each is a function of an `Examination` that returns a `CheckResult`."""

from bench.audits.result import Scope

# In the order in which they are shown. They run in any order, and none reads another's result.
_NAMES = (
    "package",
    "contract",
    "responsiveness",
    "determinism",
    "streaming",
    "future-leakage",
    "session-isolation",
    "adversarial",
    "endurance",
    "clock",
    "score",
    "robustness",
    "memorisation",
    "tampering",
    "final-answers",
    "side-effects",
    "resources",
)
CHECKS = {name: f"bench.audits.submission.{name.replace('-', '_')}:check" for name in _NAMES}

NEED_DATA = ("score", "robustness", "memorisation")
ZIP_ONLY = ("final-answers",)
# With --data, these run a second time, on probes that are made of its windows.
REPLAYED = ("determinism", "streaming", "future-leakage", "session-isolation", "adversarial", "clock")
# These take longest, so they begin first.
SLOWEST = ("endurance", "robustness", "score")
# These judge what was seen in all the model's processes, so they run after every other check.
OBSERVERS = ("tampering", "final-answers", "side-effects", "resources")
# These ask more than a competition's rules do.
LIVE_ONLY = ("determinism", "streaming", "adversarial", "robustness")


def scope_of(name: str) -> Scope:
    return "live" if name in LIVE_ONLY else "server"
