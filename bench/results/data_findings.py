"""What a reader must know of the windows themselves, whichever command used them."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from bench.core.text import abridged
from bench.data.windows import DataWarning, Description
from bench.results.finding import Finding, Severity

DROPPED_WINDOWS = "dropped-windows"  # a finding's code, as is the next
RESCALED = "rescaled"
_MOST_CASES = 4  # that one finding spells out
_NOTABLE_SHARE = 0.05  # of windows dropped; a few at the ends of recordings are routine


def data_findings(data: Description) -> list[Finding]:
    findings = [*_lost_subjects(data), *_dropped_windows(data), *_rescalings(data)]
    findings += as_findings(data.warnings)
    if data.non_finite_windows:
        sentence = f"{data.non_finite_windows} of {data.windows} windows hold NaN or infinite samples"
        findings.append(Finding("non-finite", "warning", f"{sentence}; they are kept."))
    if data.flat_channel_windows:
        sentence = f"{data.flat_channel_windows} of {data.windows} windows have a flat channel"
        findings.append(Finding("flat-channel", "warning", f"{sentence}; they are kept."))
    if data.suggested_paradigm:
        sentence = (
            "Events follow each other much faster than a window lasts, as the flashes of a speller do. "
            f"--paradigm {data.suggested_paradigm} sets a window, a metric and decoders that suit them."
        )
        findings.append(Finding("paradigm", "note", sentence))
    return findings


def as_findings(warnings: Iterable[DataWarning]) -> list[Finding]:
    return [Finding(warning.code, "warning", warning.sentence) for warning in warnings]


def _lost_subjects(data: Description) -> list[Finding]:
    if not data.lost_subjects:
        return []
    subjects = list(data.lost_subjects)
    spelled_out, others = subjects[:_MOST_CASES], subjects[_MOST_CASES:]
    said = [f"Subject {subject} is left out, as {data.lost_subjects[subject]}." for subject in spelled_out]
    if others:
        said.append(f"Left out as well: {', '.join(others)}.")
    return [Finding("lost-subject", "warning", " ".join(said))]


def _dropped_windows(data: Description) -> list[Finding]:
    by_reason: Counter[str] = Counter()
    by_recording: Counter[str] = Counter()
    for drop in data.dropped:
        by_reason[drop.reason] += drop.windows
        by_recording[drop.recording] += drop.windows
    dropped = by_reason.total()
    if not dropped:
        return []
    found = data.windows + dropped
    reasons = [f"{reason} ({count:,})" for reason, count in by_reason.most_common()]
    recordings = [f"{recording} ({count:,})" for recording, count in by_recording.most_common()]
    sentence = (
        f"{dropped:,} of {found:,} windows were dropped: {abridged(reasons, _MOST_CASES)}. "
        f"They are from {abridged(recordings, _MOST_CASES)}."
    )
    severity: Severity = "warning" if dropped >= _NOTABLE_SHARE * found else "note"
    return [Finding(DROPPED_WINDOWS, severity, sentence)]


def _rescalings(data: Description) -> list[Finding]:
    if not data.rescaled:
        return []
    alike = defaultdict(list)
    for rescaling in data.rescaled:
        alike[rescaling.quantity, rescaling.factor].append(rescaling)
    said = []
    for first, *others in alike.values():
        said.append(first.sentence)
        if others:
            said.append(
                f"The same goes for {abridged([each.recording for each in others], _MOST_CASES - 1)}."
            )
    said.append("In a source file (.toml), rescale = false keeps them as stored.")
    return [Finding(RESCALED, "warning", " ".join(said))]
