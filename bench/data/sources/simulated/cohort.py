"""The settings of a simulated cohort, and what each paradigm changes in them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from bench.core.errors import InputError, unknown_name
from bench.data.paradigms import USUAL_OPTIONS
from bench.data.store import GIGABYTE, MOST_BYTES
from bench.data.windows import Paradigm

FNIRS_RATE = 10.0
MOST_CLASSES = 40
_TRIALS_PER_CLASS = 6  # in a session of flickering stimuli, unless `trials` is set
_SECONDS_BETWEEN_TRIALS = 15

# A cohort's EEG channels are the first so many of these, after those that its paradigm puts first.
_MONTAGE = """C3 C4 Pz Fz Cz F3 F4 P3 P4 O1 O2 T7 T8 Fp1 Fp2 F7 F8 P7 P8 Oz FC1 FC2 CP1 CP2 FC5 FC6 CP5 CP6
C1 C2 C5 C6 FC3 FC4 CP3 CP4 FCz CPz F1 F2 P1 P2 F5 F6 P5 P6 AF3 AF4 PO3 PO4 AF7 AF8 PO7 PO8 FT7 FT8 TP7 TP8
AFz POz Fpz Iz TP9 TP10""".split()  # noqa: SIM905
_FOREHEAD = ["Fp1", "Fp2", "F7", "F8"]
_VISUAL = ["Oz", "O1", "O2", "POz", "PO3", "PO4", "PO7", "PO8", "Pz", "Cz", "Fz", *_FOREHEAD]
_FIRST_CHANNELS = {
    "erp": ["Pz", "Oz", "Cz", "Fz", "P3", "P4", "PO7", "PO8", *_FOREHEAD],
    "ssvep": _VISUAL,
    "cvep": _VISUAL,
    "workload": ["Pz", "Fz"],
}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "erp": {"seconds": 0.8, "sfreq": USUAL_OPTIONS["erp"]["rate"], "optodes": 0, "trials": 240},
    "ssvep": {"seconds": 2.0, "sfreq": USUAL_OPTIONS["ssvep"]["rate"], "optodes": 0, "classes": 4},
    "cvep": {"seconds": 2.1, "sfreq": USUAL_OPTIONS["cvep"]["rate"], "optodes": 0, "classes": 8},
}


def _non_targets(value: Any) -> Any:
    """`1:5` means 5."""
    return value.removeprefix("1:") if isinstance(value, str) else value


class Cohort(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    paradigm: Paradigm | None = None  # without one, the signals are those of imagery
    subjects: int = Field(10, ge=1, le=10_000)
    sessions: int = Field(2, ge=1, le=100)  # per subject
    trials: int = Field(24, ge=2)  # per session
    classes: int = Field(2, ge=2, le=MOST_CLASSES)
    channels: int = Field(16, ge=0, le=512)  # EEG
    optodes: int = Field(4, ge=0, le=256)  # fNIRS pairs, each with HbO and HbR
    seconds: float = Field(4.0, ge=0.5, le=600)
    sfreq: float = Field(120.0, ge=64, le=5000)
    effect: float = Field(1.0, ge=0, le=20)  # 0 gives a null cohort
    planted: Literal["eeg", "fnirs", "both"] = "both"  # where the effect is
    shift: float = Field(1.0, ge=0, le=10)  # how much subjects and sessions differ
    patterns: Literal["shared", "own"] = "shared"  # with `own`, no two people's effects lie alike on the head
    order: Literal["random", "blocks"] = "random"
    seed: int = Field(0, ge=0)
    # Non-targets to a target.
    ratio: Annotated[float, BeforeValidator(_non_targets)] = Field(5.0, ge=1, le=100)
    interval: float = Field(0.25, ge=0.05, le=60)  # seconds from one flash of `erp` to the next

    @property
    def samples(self) -> int:
        return round(self.seconds * self.sfreq)

    @property
    def channel_names(self) -> tuple[str, ...]:
        named = dict.fromkeys([*_FIRST_CHANNELS.get(self.paradigm or "", []), *_MONTAGE])
        numbered = [f"E{index + 1}" for index in range(len(named), self.channels)]
        return (*named, *numbered)[: self.channels]

    @property
    def onsets(self) -> np.ndarray:
        """(trials,) seconds from the start of a session. Flashes come at whole samples."""
        if self.paradigm == "erp":
            return np.arange(self.trials) * round(self.interval * self.sfreq) / self.sfreq
        return np.arange(self.trials) * (self.seconds + _SECONDS_BETWEEN_TRIALS)


@dataclass(frozen=True, eq=False)
class Session:
    """One simulated session."""

    cohort: Cohort
    label: np.ndarray  # (trials,) index of each trial's class
    effect: float  # how strongly this person responds
    person: np.random.Generator  # draws the same numbers in each of a subject's sessions
    random: np.random.Generator  # draws other numbers in every session


def parse_cohort(settings: Mapping[str, Any]) -> Cohort:
    unknown = settings.keys() - Cohort.model_fields.keys()
    if unknown:
        raise unknown_name("setting of simulated", min(unknown), Cohort.model_fields)
    try:
        cohort = Cohort(**(_DEFAULTS.get(settings.get("paradigm", ""), {}) | dict(settings)))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"simulated:{fault['loc'][0]}={fault['input']} is not usable. {fault['msg']}."
        ) from None
    if "trials" not in settings:
        cohort = cohort.model_copy(update={"trials": _default_trials(cohort)})
    _check_paradigm(cohort, settings)
    _check_size(cohort)
    return cohort


def _default_trials(cohort: Cohort) -> int:
    if cohort.paradigm in ("ssvep", "cvep"):
        return _TRIALS_PER_CLASS * cohort.classes
    return max(cohort.trials, cohort.classes)


def _check_paradigm(cohort: Cohort, settings: Mapping[str, Any]) -> None:
    for name in ("ratio", "interval"):
        if name in settings and cohort.paradigm != "erp":
            raise InputError(f"simulated:{name} is a setting of flashes. Add paradigm=erp, or leave it out.")
    if cohort.paradigm == "erp" and cohort.classes != 2:
        raise InputError("A simulated erp cohort has two classes. Set how rare targets are with ratio=N.")
    if cohort.paradigm in _DEFAULTS and cohort.channels == 0:
        raise InputError(f"A simulated {cohort.paradigm} cohort needs EEG channels.")
    if cohort.channels == 0 and cohort.optodes == 0:
        raise InputError("A simulated cohort needs EEG channels, fNIRS optodes or both.")


def _check_size(cohort: Cohort) -> None:
    windows = cohort.subjects * cohort.sessions * cohort.trials
    values_per_second = cohort.channels * cohort.sfreq + 2 * cohort.optodes * FNIRS_RATE
    values = round(cohort.seconds * values_per_second)
    size = windows * values * np.float32().nbytes
    if size > MOST_BYTES:
        raise InputError(
            f"{windows:,} windows of {values:,} values would take {size / GIGABYTE:,.0f} GB. "
            f"Simulate at most {MOST_BYTES / GIGABYTE:.0f} GB."
        )
