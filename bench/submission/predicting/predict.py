"""A ZIP's answers to recordings, windows or live streams, as a CSV file and a result."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from bench.core.errors import InputError
from bench.core.files import atomic
from bench.core.text import counted
from bench.data.sources import Data
from bench.results.data_findings import DROPPED_WINDOWS, RESCALED
from bench.results.finding import Finding, finding_fields
from bench.results.prediction import AnsweredRun, Latency, PredictionResult
from bench.submission.model import windows_in_a_request
from bench.submission.predicting import lsl
from bench.submission.predicting.answers import AnswerLog, checked_answers, opened_model
from bench.submission.predicting.files import ID_NAMES, FileInput
from bench.submission.predicting.live import Listener, LiveSession
from bench.submission.predicting.matching import preparation_findings, steps_applied
from bench.submission.predicting.unpacking import Unpacked, unpacked
from bench.submission.task import Task

_HALF_A_MICROSECOND = 5e-7
_PROBABILITIES_IN_A_CALL = 256  # well within the values that a worker sends of one answer


def predict_with(
    model: str | Path,
    data: Data,
    options: Mapping[str, Any],
    out: Path | None,
    duration: float | None,
    trusted: bool,
    listener: Listener | None,
) -> PredictionResult:
    if duration is not None and not duration > 0:
        raise InputError(f"--duration {duration:g} is not usable. Give a positive number of seconds.")
    with unpacked(model) as package:
        if isinstance(data, str) and data.lower().startswith(lsl.PREFIX):
            return _predict_live(package, data, options, out, duration, trusted, listener or _ignore)
        return _predict_files(package, FileInput(package.manifest, data, options), out, duration, trusted)


def _ignore(news: object) -> None:
    pass


def _predict_files(
    package: Unpacked, source: FileInput, out: Path | None, duration: float | None, trusted: bool
) -> PredictionResult:
    manifest = package.manifest
    last_onset = np.inf if duration is None else duration - manifest.task.seconds + _HALF_A_MICROSECOND
    size = _windows_in_a_call(manifest.task)
    with ExitStack() as resources:
        log = AnswerLog(
            resources.enter_context(_draft_of(out)),
            manifest.classes,
            () if source.is_single_recording else ID_NAMES,
        )
        model = None
        session = None
        for batch in source.batches():
            if model is None:  # only now, so that a fault in the input is told at once
                model = resources.enter_context(opened_model(package, trusted))
            if batch.session != session:
                model.reset()
                session = batch.session
            due = np.flatnonzero(batch.onset <= last_onset)
            for first in range(0, len(due), size):
                rows = due[first : first + size]
                windows = {modality: signal[rows] for modality, signal in batch.signals.items()}
                answers = checked_answers(model, windows, len(manifest.classes))
                for row, (probability, chosen) in zip(rows, answers, strict=True):
                    log.add(float(batch.onset[row]), chosen, probability, str(batch.label[row]), batch.ids)
        if not log.runs:
            reasons = _dropped_findings(source.dropped)
            cause = reasons[0].sentence if reasons else f"A window takes {manifest.task.seconds:g} s."
            raise InputError(f"{source.name} gives no window to answer. {cause}")
    findings = [*source.findings, *_dropped_findings(source.dropped)]
    return _result(
        package,
        source.name,
        log,
        findings,
        simulated=source.simulated,
        lookahead_seconds=source.lookahead_seconds,
        file=out,
    )


def _windows_in_a_call(task: Task) -> int:
    """So few that both the request and its reply stay within a confined model's limits."""
    windows_in_a_reply = max(_PROBABILITIES_IN_A_CALL // task.n_classes, 1)
    return min(windows_in_a_request(task), windows_in_a_reply)


@contextmanager
def _draft_of(out: Path | None) -> Iterator[IO[str] | None]:
    """A file that replaces `out` only once it is whole."""
    if out is None:
        yield None
        return
    with atomic(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file


def _predict_live(
    package: Unpacked,
    name: str,
    options: Mapping[str, Any],
    out: Path | None,
    duration: float | None,
    trusted: bool,
    listener: Listener,
) -> PredictionResult:
    manifest = package.manifest
    session = LiveSession(manifest, lsl.find_inlets(name), options, duration)
    session.findings += preparation_findings(manifest, None)
    for finding in [*package.findings, *session.findings]:
        listener(finding.sentence)
    with ExitStack() as resources:
        model = resources.enter_context(opened_model(package, trusted))
        file = None
        if out is not None:  # in place, so that each row is safe, and can be read, as soon as it is given
            out.parent.mkdir(parents=True, exist_ok=True)
            file = resources.enter_context(out.open("w", encoding="utf-8", newline=""))
        log = AnswerLog(file, manifest.classes)
        ending = session.run(model, log, listener)
    findings = [*session.findings, *_stream_findings(session), *_dropped_findings(session.stream.dropped)]
    if not log.runs and ending != "failed":
        findings.append(Finding("no-answers", "warning", session.why_no_answer()))
    lookahead = max(signal.lookahead for signal in session.stream.signals.values())
    latency = Latency.of(np.array(session.latencies))
    return _result(
        package, name, log, findings, lookahead_seconds=lookahead, ending=ending, latency=latency, file=out
    )


def _stream_findings(session: LiveSession) -> list[Finding]:
    findings = []
    if session.gaps:
        sentence = f"The stream had {counted(session.gaps, 'gap')}, of {session.lost_seconds:.3g} s in all."
        findings.append(Finding("gaps", "warning", sentence))
    for modality, signal in session.stream.signals.items():
        if signal.unit_correction != 1:
            sentence = (
                f"{signal.stream.name} was multiplied by {signal.unit_correction:g}, since its {modality} "
                "values did not fit their unit."
            )
            findings.append(Finding(RESCALED, "warning", sentence))
    return findings


def _dropped_findings(dropped: Mapping[str, int]) -> list[Finding]:
    reasons = [f"{reason} ({count:,})" for reason, count in dropped.items() if count]
    if not reasons:
        return []
    sentence = f"{counted(sum(dropped.values()), 'window')} got no answer: {'; '.join(reasons)}."
    return [Finding(DROPPED_WINDOWS, "warning", sentence)]


def _result(
    package: Unpacked, source: str, log: AnswerLog, findings: list[Finding], **fields: Any
) -> PredictionResult:
    manifest = package.manifest
    table = log.table()
    steps = steps_applied(manifest.preparation, manifest.task.layout) if manifest.preparation else {}
    if manifest.regressed_eyes:
        steps["regress"] = "eyes"
    return PredictionResult(
        model=package.path.name,
        decoder=manifest.model,
        trained_on_simulated=manifest.simulated,
        source=source,
        classes=manifest.classes,
        modalities=manifest.task.layout,
        steps=steps,
        runs=[AnsweredRun(ids=ids, answers=count) for ids, count in log.runs.items()],
        onset=table[:, 0],
        predicted=np.array(manifest.classes)[table[:, 1].astype(int)],
        probability=table[:, 2:],
        label=np.array(log.labels, str),
        **finding_fields([*package.findings, *findings]),
        **fields,
    )
