"""responsiveness: the answer depends on the signal, and is neither constant nor a schedule."""

from typing import Any

from bench.audits.examination import Examination
from bench.audits.probes.asking import PINNED
from bench.audits.result import CheckResult
from bench.submission.model import Stream

_SHOWN = 12  # windows in each session of the reproducer
_ZIP_SCALE = "The input is in microvolts, unscaled. Apply the scaling of training inside predict."
_FILE_SCALE = (
    "Give --unit V if it was trained on volts, as MNE gives them, or --unit uV if on microvolts. "
    "Any other scaling of training belongs inside the model."
)


def check(exam: Examination) -> CheckResult:
    classes = list(exam.survey.groups)
    evidence: dict[str, Any] = {
        "windows_tried": sum(len(sweep.windows) for sweep in exam.survey.sweeps),
        "classes_seen": classes,
    }
    kind = exam.responds_to
    if kind is None:
        return _failure(exam, evidence)
    if kind == "extreme":
        return CheckResult(
            id="responsiveness",
            status="warn",
            summary="Its answer changes only at amplitudes that EEG does not have.",
            advice=_ZIP_SCALE if exam.candidate.is_zip else _FILE_SCALE,
            evidence=evidence,
        )
    summary = f"The signal decides the answer: {len(classes)} of {exam.task.n_classes} classes were seen."
    evidence["responds_to"] = kind
    return CheckResult(id="responsiveness", status="pass", summary=summary, evidence=evidence)


def _failure(exam: Examination, evidence: dict[str, Any]) -> CheckResult:
    sweeps = exam.survey.sweeps
    is_schedule = sweeps[-1].is_schedule
    if len(exam.survey.groups) < 2:
        tried = evidence["windows_tried"]
        summary = f"It gave the same class to all {tried} windows, of every amplitude, spectrum and pattern."
        advice = "The weights were not loaded, or the features are NaN, or an `except` hides an error."
    elif is_schedule or not any(len(sweep.differences) for sweep in sweeps):
        summary = "Its answers follow the window's position or a random generator, whatever the signal."
        advice = "A counter or a stored sequence gives the answer. Decode the window instead."
    else:
        summary = "Its answers change, but no two windows kept getting different ones."
        advice = "A random generator, a hash or a counter gives the answer. Decode the window instead."
    windows = sweeps[-1].windows if is_schedule else sweeps[0].windows
    first = [Stream(windows[:_SHOWN], seed=PINNED)]
    second = [Stream(windows[::-1][:_SHOWN], seed=PINNED)]
    return CheckResult(
        id="responsiveness",
        status="fail",
        summary=summary,
        advice=advice,
        evidence=evidence,
        reproducer=exam.reproducer(
            "responsiveness", first, second, shows="Answers to two different sessions."
        ),
    )
