"""robustness: the score against sensor noise, a wrong gain and lost channels."""

from functools import partial

import numpy as np

from bench.audits.examination import Examination
from bench.audits.official import official_score
from bench.audits.probes.recorded import Change
from bench.audits.result import CheckResult
from bench.sandbox.errors import Raised

# Any recording may differ this much from the next, so these should cost a decoder little.
_MILD = ("noise at 20 dB", "gain 0.8", "gain 1.25", "one channel lost")
_LOST_SHARES = {"one channel lost": 0.0, "a quarter of the channels lost": 0.25}
_FLAT_CHANNEL = "A lost channel is all zeros. Add a floor before any logarithm, division or inverse."


def check(exam: Examination) -> CheckResult:
    recorded = exam.recorded
    lead = exam.lead
    scores = {}
    for name, change in _conditions(exam.random("robustness")).items():
        try:
            predicted = recorded.changed_answers(exam.model, lead.sessions, change)
        except Raised as error:
            advice = error.advice or (_FLAT_CHANNEL if name in _LOST_SHARES else "")
            raise Raised(f"With {name}: {error}", advice=advice, trace=error.trace) from error
        scores[name] = official_score(recorded.metadata, lead.sessions, predicted)
    windows = sum(map(len, lead.sessions))
    evidence = {"windows": windows, "clean": lead.score, "chance": lead.chance, "scores": scores}
    worst = min(scores, key=scores.__getitem__)
    worst_mild = min(_MILD, key=scores.__getitem__)
    if scores[worst_mild] - lead.chance < (lead.score - lead.chance) / 2:
        return CheckResult(
            id="robustness",
            status="warn",
            summary=f"With {worst_mild}, its score falls from {lead.score:.3f} to {scores[worst_mild]:.3f}: "
            "more than half of its lead over chance.",
            advice="Normalise each window, regularise more, or train with such changes.",
            evidence=evidence,
        )
    summary = (
        f"From {lead.score:.3f}, mild changes take it to {scores[worst_mild]:.3f} at worst; "
        f"the lowest of all is {scores[worst]:.3f}, with {worst}."
    )
    return CheckResult(id="robustness", status="pass", summary=summary, evidence=evidence)


def _conditions(random: np.random.Generator) -> dict[str, Change]:
    def noisy(decibels: float, windows: np.ndarray) -> np.ndarray:
        level = np.nan_to_num(windows.std(axis=2, keepdims=True)) * 10 ** (-decibels / 20)
        return windows + level * random.standard_normal(windows.shape, np.float32)

    def losing(share: float, windows: np.ndarray) -> np.ndarray:
        """The same channels, at least one, are flat for a whole session."""
        channels = windows.shape[1]
        is_lost = random.permutation(channels) < max(int(share * channels), 1)
        return np.where(is_lost[:, None], 0, windows)

    return {
        **{f"noise at {decibels} dB": partial(noisy, decibels) for decibels in (20, 10, 0)},
        **{f"gain {gain}": partial(np.multiply, gain) for gain in (0.5, 0.8, 1.25, 2)},
        **{name: partial(losing, share) for name, share in _LOST_SHARES.items()},
    }
