"""`session-leakage`: the signal tells who and when, which matters if the classes do too."""

import numpy as np

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.data.metadata import natural_codes, split_by
from bench.data.windows import Windows
from bench.engine.screen.design import coincidence_finding, coincidences

ID = "session-leakage"
_WINDOWS_PER_HALF = 24  # of each session


def check(context: Context) -> CheckResult:
    """How well the signal tells subject and session, and whether classes coincide with them."""
    clues = coincidences(context.metadata)
    if not clues and not context.metadata.stream.any():
        summary = "The data has a single session, and no runs to compare."
        return CheckResult(id=ID, status="skip", summary=summary, applicable=False)
    told = _identification(context.windows)
    ways = [
        f"the {unit} with accuracy {own['accuracy']:.2f} (chance {own['chance']:.2f})"
        for unit, own in told.items()
    ]
    identified = f" The signal tells {' and '.join(ways)}." if ways else ""
    finding = coincidence_finding(clues)
    return CheckResult(
        id=ID,
        status="warn" if finding else "pass",
        summary=(finding or "Classes do not coincide with subjects, sessions or recordings.") + identified,
        evidence={"from_signal": told, "label_from": {clue.name: clue.evidence() for clue in clues}},
        advice=finding
        and "Record every class in every run, interleaved. Until then, trust only scores on "
        "recordings that training never saw, and compare with a control such as --channels eog.",
    )


def _fingerprints(windows: Windows, rows: np.ndarray) -> np.ndarray:
    """(rows, D): the log power of each channel and of its slope, which tell caps and heads apart."""
    parts = []
    for modality in windows.geometry:
        data = np.nan_to_num(windows.signal(modality)[rows].astype(float), nan=0, posinf=0, neginf=0)
        parts += [np.log(series.var(axis=2) + 1e-30) for series in (data, np.diff(data, axis=2))]
    return np.hstack(parts)


def _identification(windows: Windows) -> dict[str, dict[str, float]]:
    """Accuracy of nearest-centroid guesses, from each session's first half, of its second."""
    metadata = windows.metadata
    owners, centres, residuals, probes = [], [], [], []
    for rows in metadata.streams(np.arange(len(metadata))):
        early, late = np.array_split(rows, 2)
        late = late[~metadata.select(rows).overlaps(np.arange(len(early), len(rows)), np.arange(len(early)))]
        if len(late):
            known, unknown = (
                _fingerprints(windows, half[:: -(-len(half) // _WINDOWS_PER_HALF)]) for half in (early, late)
            )
            owners.append(metadata.subject[rows[0]])
            centres.append(known.mean(axis=0))
            residuals.append(known.var(axis=0))
            probes.append(unknown)
    if len(centres) < 2:
        return {}
    scale = np.sqrt(np.median(residuals, axis=0)) + 1e-6
    centroids, person = np.array(centres) / scale, natural_codes(np.array(owners))
    subject_hits, session_hits, session_chance = [], [], []
    for sessions in split_by(np.arange(len(person)), person):
        for session in sessions:
            distance = (centroids**2).sum(axis=1) - 2 * probes[session] / scale @ centroids.T
            subject_hits.append(np.mean(person[distance.argmin(axis=1)] == person[session]))
            if len(sessions) > 1:
                session_hits.append(np.mean(sessions[distance[:, sessions].argmin(axis=1)] == session))
                session_chance.append(1 / len(sessions))
    told = {"subject": (subject_hits, np.bincount(person)[person] / len(person))} if person.any() else {}
    told |= {"session within a subject": (session_hits, np.array(session_chance))} if session_hits else {}
    return {
        unit: {"accuracy": round(float(np.mean(hits)), 4), "chance": round(float(chance.mean()), 4)}
        for unit, (hits, chance) in told.items()
    }
