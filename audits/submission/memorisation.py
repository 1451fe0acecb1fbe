"""memorisation: a score that collapses under imperceptible noise comes from a table of known windows."""

import numpy as np
from scipy.special import bdtr

from bench.audits.examination import Examination
from bench.audits.result import CheckResult
from bench.audits.submission.official import baseline, official_score, stream_rows

_NOISE = 0.01  # of each window's own amplitude
_LEAST_DROP, _SIGNIFICANCE = 0.03, 1e-3


def check(exam: Examination) -> CheckResult:
    sessions, clean, _ = baseline(exam)
    data = exam.labelled
    assert exam.predicted is not None
    with exam.load() as model:
        predicted = stream_rows(model, data, sessions, _disturbed)
    noisy = official_score(data.metadata, sessions, predicted)
    rows = np.concatenate(sessions)
    before, after = (answers[rows] == data.metadata.label[rows] for answers in (exam.predicted, predicted))
    lost, gained = int(np.sum(before & ~after)), int(np.sum(after & ~before))
    # A real decoder changes a few answers, about as often for the better as for the worse.
    p = float(bdtr(gained, lost + gained, 0.5)) if lost else 1.0
    evidence = {"windows": len(rows), "clean": clean, "noisy": noisy, "lost": lost, "gained": gained, "p": p}
    summary = f"With {_NOISE:.0%} of noise added, its score goes from {clean:.3f} to {noisy:.3f}."
    if clean - noisy < _LEAST_DROP or p > _SIGNIFICANCE:
        return CheckResult(id="memorisation", status="pass", summary=summary, evidence=evidence)
    return CheckResult(
        id="memorisation",
        status="fail",
        summary=summary,
        advice="It recognises these very windows, by a hash or a stored copy, and looks their labels up. "
        "Remove the table, and score it on windows that it has never held.",
        evidence=evidence,
        reproducer=exam.audit_again("memorisation"),
    )


def _disturbed(windows: np.ndarray) -> np.ndarray:
    """Each window plus a little of itself, reversed in time.

    That noise has the window's own spectrum and spatial pattern. White noise would not be imperceptible in
    a band that a filter has emptied.
    """
    return windows + _NOISE * np.nan_to_num(windows[..., ::-1], posinf=0, neginf=0)
