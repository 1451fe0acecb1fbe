"""robustness: the score against sensor noise, a wrong gain and lost channels."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bench.audits.examination import Examination
from bench.audits.result import CheckResult
from bench.audits.submission.official import baseline, official_score, stream_rows

Change = Callable[[np.ndarray], np.ndarray]
# Any recording may differ this much from the next, so these should cost a decoder little.
_MILD = ("noise at 20 dB", "gain 0.8", "gain 1.25", "one channel lost")


def check(exam: Examination) -> CheckResult:
    sessions, clean, chance = baseline(exam)
    data = exam.labelled
    with exam.load() as model:
        scores = {
            name: official_score(data.metadata, sessions, stream_rows(model, data, sessions, change))
            for name, change in _conditions(len(exam.task.ch_names), exam.random("robustness")).items()
        }
    evidence = {"windows": sum(map(len, sessions)), "clean": clean, "chance": chance, "scores": scores}
    worst, mildest = min(scores, key=scores.__getitem__), min(_MILD, key=scores.__getitem__)
    if scores[mildest] - chance < (clean - chance) / 2:
        return CheckResult(
            id="robustness",
            status="warn",
            summary=f"With {mildest}, its score falls from {clean:.3f} to {scores[mildest]:.3f}: more than "
            "half of its lead over chance.",
            advice="Normalise each window, regularise more, or train with such changes.",
            evidence=evidence,
        )
    summary = (
        f"From {clean:.3f}, mild changes take it to {scores[mildest]:.3f} at worst; "
        f"the lowest of all is {scores[worst]:.3f}, with {worst}."
    )
    return CheckResult(id="robustness", status="pass", summary=summary, evidence=evidence)


def _conditions(channels: int, random: np.random.Generator) -> dict[str, Change]:
    def noisy(decibels: float, windows: np.ndarray) -> np.ndarray:
        level = np.nan_to_num(windows.std(axis=2, keepdims=True)) * 10 ** (-decibels / 20)
        return windows + level * random.standard_normal(windows.shape, np.float32)

    def losing(count: int, windows: np.ndarray) -> np.ndarray:
        """The same channels are flat for a whole session."""
        return np.where((random.permutation(channels) < count)[:, None], 0, windows)

    return {
        **{f"noise at {decibels} dB": partial(noisy, decibels) for decibels in (20, 10, 0)},
        **{f"gain {gain}": partial(np.multiply, gain) for gain in (0.5, 0.8, 1.25, 2)},
        "one channel lost": partial(losing, 1),
        "a quarter of the channels lost": partial(losing, max(channels // 4, 1)),
    }
