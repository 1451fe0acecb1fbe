"""A seeded EEG+fNIRS cohort in which the truth is known."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.sources.simulated import evoked, rhythms
from bench.data.sources.simulated.cohort import FNIRS_RATE, Cohort, Session, parse_cohort
from bench.data.sources.simulated.haemodynamics import haemoglobin, optode_names
from bench.data.store import Chunk, Source
from bench.data.windows import Facts, Signal

# Each makes a session's (trials, channels, samples) EEG in microvolts.
_EEG: dict[str | None, Callable[[Session], np.ndarray]] = {
    None: rhythms.imagery,
    "imagery": rhythms.imagery,
    "workload": rhythms.workload,
    "erp": evoked.oddball,
    "ssvep": evoked.steady_state,
    "cvep": evoked.code_modulated,
}
_SPREAD_OF_EFFECT = 0.25  # between people, in natural logarithms


def simulated(argument: str = "", *, paradigm: str | None = None, **options: Any) -> Source:
    """A seeded EEG+fNIRS cohort; set it as in simulated:subjects=5,effect=0 or simulated:paradigm=erp."""
    settings = _settings(argument) | options
    if paradigm:
        settings["paradigm"] = paradigm
    if "paradigm" in settings:
        settings["paradigm"] = settings["paradigm"].strip().lower()
    cohort = parse_cohort(settings)
    changed = ",".join(f"{name}={value}" for name, value in settings.items())
    return Source(f"simulated:{changed}".rstrip(":"), lambda: _chunks(cohort), settings=cohort.model_dump())


def _settings(argument: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for setting in argument.split(","):
        typed, _, value = setting.partition("=")
        name, value = typed.strip().lower(), value.strip()
        if setting.strip() and settings.setdefault(name, value) != value:
            raise InputError(f"simulated:{argument} sets {name} twice. Keep one.")
    return settings


def _chunks(cohort: Cohort) -> Iterator[Chunk]:
    classes = _class_names(cohort)
    facts = Facts(
        simulated=True, notes=["The data are simulated."], paradigm=cohort.paradigm, window_start=0.0
    )
    if cohort.paradigm == "ssvep":
        facts.frequencies = dict(zip(classes, evoked.flicker_frequencies(cohort).tolist(), strict=True))
    for subject in range(cohort.subjects):
        for visit in range(cohort.sessions):
            session = _session(cohort, subject, visit)
            columns = {
                "label": np.array(classes)[session.label],
                "subject": f"S{subject + 1:02}",
                "session": visit + 1,
                "run": 1,
                "onset": cohort.onsets,
            }
            yield Chunk(f"S{subject + 1:02}/{visit + 1}", _signals(session), columns, facts=facts)


def _class_names(cohort: Cohort) -> list[str]:
    if cohort.paradigm == "erp":
        return ["NonTarget", "Target"]
    if cohort.paradigm == "ssvep":
        return [f"{hertz:.1f}Hz" for hertz in evoked.flicker_frequencies(cohort)]
    stem = {"cvep": "code", "workload": "level"}.get(cohort.paradigm or "", "task")
    return [f"{stem}{index + 1}" for index in range(cohort.classes)]


def _session(cohort: Cohort, subject: int, visit: int) -> Session:
    random = np.random.default_rng([cohort.seed, subject, visit, 1])
    person = np.random.default_rng([cohort.seed, subject, 0, 2])
    trial = np.arange(cohort.trials)
    if cohort.paradigm == "erp":
        targets = max(1, round(cohort.trials / (1 + cohort.ratio)))
        label = (trial >= cohort.trials - targets).astype(np.int64)
    else:
        label = trial * cohort.classes // cohort.trials
    if cohort.order == "random":
        label = random.permutation(label)
    effect = cohort.effect * person.lognormal(0, _SPREAD_OF_EFFECT)
    return Session(cohort, label, effect, person, random)


def _signals(session: Session) -> dict[str, Signal]:
    cohort = session.cohort
    without_effect = replace(session, effect=0.0)
    signals = {}
    if cohort.channels:
        data = _EEG[cohort.paradigm](without_effect if cohort.planted == "fnirs" else session)
        signals["eeg"] = Signal(_on_this_head(session, data), cohort.sfreq, cohort.channel_names)
    if cohort.optodes:
        data = haemoglobin(without_effect if cohort.planted == "eeg" else session)
        signals["fnirs"] = Signal(_on_this_head(session, data), FNIRS_RATE, optode_names(cohort))
    return signals


def _on_this_head(session: Session, data: np.ndarray) -> np.ndarray:
    """With `patterns=own`, a person's channels are mixed by a rotation that is theirs alone."""
    if session.cohort.patterns == "shared":
        return data
    channels = data.shape[1]
    rotation, triangle = np.linalg.qr(session.person.standard_normal((channels, channels)))
    rotation *= np.sign(triangle.diagonal())  # or the factorisation's choice of signs would favour some
    return rotation.astype(data.dtype) @ data
