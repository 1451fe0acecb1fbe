"""A seeded EEG+fNIRS cohort in which the truth is known."""

import math
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from bench.core.errors import InputError, unknown_name
from bench.data.store import Chunk, Source
from bench.data.windows import Facts, Signal

# Class k weakens a rhythm under the k-th channel, and raises oxygenation at the k-th optode pair.
# With more classes than those, they come round again with a larger effect.
_MONTAGE = """C3 C4 Pz Fz Cz F3 F4 P3 P4 O1 O2 T7 T8 Fp1 Fp2 F7 F8 P7 P8 Oz FC1 FC2 CP1 CP2 FC5 FC6 CP5 CP6
C1 C2 C5 C6 FC3 FC4 CP3 CP4 FCz CPz F1 F2 P1 P2 F5 F6 P5 P6 AF3 AF4 PO3 PO4 AF7 AF8 PO7 PO8 FT7 FT8 TP7 TP8
AFz POz Fpz Iz TP9 TP10""".split()  # noqa: SIM905
_FNIRS_RATE = 10.0
_SECONDS_AFTER_CUE = 3.0  # where a window starts, so that a short one holds the haemodynamic response
_MOST_GIGABYTES = 64


class Cohort(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    subjects: int = Field(10, ge=1, le=10_000)
    sessions: int = Field(2, ge=1, le=100)  # per subject
    trials: int = Field(24, ge=2)  # per session
    classes: int = Field(2, ge=2, le=16)
    channels: int = Field(16, ge=0, le=512)  # EEG
    optodes: int = Field(4, ge=0, le=256)  # fNIRS pairs, each with HbO and HbR
    seconds: float = Field(4.0, ge=0.5, le=600)
    sfreq: float = Field(120.0, ge=64, le=5000)
    effect: float = Field(1.0, ge=0, le=20)  # 0 gives a null cohort
    planted: Literal["eeg", "fnirs", "both"] = "both"  # where the effect is
    shift: float = Field(1.0, ge=0, le=10)  # how much subjects and sessions differ
    order: Literal["random", "blocks"] = "random"
    seed: int = Field(0, ge=0)


def simulated(argument: str = "", **options: Any) -> Source:
    """A seeded EEG+fNIRS cohort; set it as in simulated:subjects=5,effect=0."""
    pairs = (setting.partition("=") for setting in argument.split(",") if setting.strip())
    settings = {name.strip().lower(): value.strip() for name, _, value in pairs} | options
    for name in settings.keys() - Cohort.model_fields.keys():
        raise unknown_name("setting of simulated", name, Cohort.model_fields)
    try:
        cohort = Cohort(**settings)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"simulated:{fault['loc'][0]}={fault['input']} is not usable. {fault['msg']}."
        ) from None
    if cohort.channels == cohort.optodes == 0:
        raise InputError("A simulated cohort needs EEG channels, fNIRS optodes or both.")
    windows = cohort.subjects * cohort.sessions * cohort.trials
    values = round(cohort.seconds * (cohort.channels * cohort.sfreq + 2 * cohort.optodes * _FNIRS_RATE))
    if 4 * windows * values > _MOST_GIGABYTES * 1e9:
        raise InputError(
            f"{windows:,} windows of {values:,} values would take {4e-9 * windows * values:,.0f} GB. "
            f"Simulate at most {_MOST_GIGABYTES} GB."
        )
    changed = ",".join(f"{name}={value}" for name, value in settings.items())
    return Source(f"simulated:{changed}".rstrip(":"), lambda: _sessions(cohort), settings=cohort.model_dump())


def _sessions(cohort: Cohort) -> Iterator[Chunk]:
    names = tuple([*_MONTAGE, *(f"E{number + 1}" for number in range(len(_MONTAGE), 512))][: cohort.channels])
    pairs = tuple(f"S{n}_D{n} {kind}" for n in range(1, cohort.optodes + 1) for kind in ("hbo", "hbr"))
    facts = Facts(simulated=True, notes=["The data are simulated."])
    for subject in range(cohort.subjects):
        for session in range(cohort.sessions):
            random = np.random.default_rng([cohort.seed, subject, session, 1])
            label = np.arange(cohort.trials) * cohort.classes // cohort.trials
            if cohort.order == "random":
                label = random.permutation(label)
            # Seeded by the subject alone, so that each of their sessions draws the same person.
            person = np.random.default_rng([cohort.seed, subject, 0, 2])
            effect = cohort.effect * person.lognormal(0, 0.25)
            signals = {}
            if names:
                data = _eeg(cohort, label, effect * (cohort.planted != "fnirs"), person, random)
                signals["eeg"] = Signal(data, cohort.sfreq, names)
            if pairs:
                data = _fnirs(cohort, label, effect * (cohort.planted != "eeg"), person, random)
                signals["fnirs"] = Signal(data, _FNIRS_RATE, pairs)
            columns = {
                "label": np.char.add("task", (label + 1).astype(str)),
                "subject": f"S{subject + 1:02}",
                "session": session + 1,
                "run": 1,
                "onset": np.arange(cohort.trials) * (cohort.seconds + 15),
            }
            yield Chunk(f"S{subject + 1:02}/{session + 1}", signals, columns, facts=facts)


def _noise(
    random: np.random.Generator, shape: tuple[int, int], samples: int, power: np.ndarray
) -> np.ndarray:
    """(*shape, samples) Gaussian noise of about unit variance, with `power` at each rfft frequency."""
    spectrum = random.standard_normal((*shape, 2 * len(power)), dtype=np.float32).view(np.complex64)
    return np.fft.irfft(spectrum * (samples * np.sqrt(power / (4 * power.sum()))).astype(np.float32), samples)


def _eeg(
    cohort: Cohort, label: np.ndarray, effect: float, person: np.random.Generator, random: np.random.Generator
) -> np.ndarray:
    """(trials, C, T) microvolts: 1/f background and alpha and beta rhythms, mixed by a head and a cap."""
    count, samples = cohort.channels, round(cohort.seconds * cohort.sfreq)
    frequency = np.fft.rfftfreq(samples, 1 / cohort.sfreq)
    peak = 10 + 0.7 * person.standard_normal()
    rhythm = np.exp(-(((frequency - peak) / 1.5) ** 2)) + 0.15 * np.exp(-(((frequency - 2 * peak) / 3) ** 2))
    sources = 10 * _noise(random, (len(label), count), samples, 1 / np.maximum(frequency, 1))
    amplitude = random.lognormal(math.log(5), 0.3, (len(label), count))
    amplitude[:, : cohort.classes] *= 4  # as with the mu rhythm, those that tasks weaken stand out
    amplitude[np.arange(len(label)), label % count] *= np.exp(-0.42 * effect * (1 + label // count))
    sources += amplitude[..., None].astype(np.float32) * _noise(random, (len(label), count), samples, rhythm)

    # Volume conduction, common to all, then what a person and a session add to it.
    blur = 0.3 * np.random.default_rng(0).standard_normal((count, count))
    blur += cohort.shift * (
        0.25 * person.standard_normal((count, count)) + 0.1 * random.standard_normal((count, count))
    )
    gain = np.exp(
        cohort.shift * (0.12 * person.standard_normal((count, 1)) + 0.05 * random.standard_normal((count, 1)))
    )
    return (gain * (np.eye(count) + blur / math.sqrt(count))).astype(np.float32) @ sources


def _fnirs(
    cohort: Cohort, label: np.ndarray, effect: float, person: np.random.Generator, random: np.random.Generator
) -> np.ndarray:
    """(trials, 2 x optodes, T) micromolar: drift and Mayer waves, and a response to the cue."""
    count, samples = 2 * cohort.optodes, round(cohort.seconds * _FNIRS_RATE)
    span = 4 * samples  # drift is slower than a window
    frequency = np.fft.rfftfreq(span, 1 / _FNIRS_RATE)
    power = 1 / np.maximum(frequency, 0.02) ** 1.5 + 30 * np.exp(-(((frequency - 0.1) / 0.03) ** 2))
    data = 0.3 * _noise(random, (len(label), count), span, power)[..., :samples]
    time = _SECONDS_AFTER_CUE + np.arange(samples) / _FNIRS_RATE
    delay = 6 * person.lognormal(0, 0.08)
    response = (time / delay) ** 5 * np.exp(
        5 * (1 - time / delay)
    )  # a gamma function with its peak, 1, at `delay`
    for kind, size in enumerate((0.35, -0.12)):  # HbO rises and HbR falls
        peak = effect * size * (1 + label // cohort.optodes)
        data[np.arange(len(label)), 2 * (label % cohort.optodes) + kind] += peak[:, None] * response
    gain = np.exp(
        cohort.shift * (0.2 * person.standard_normal((count, 1)) + 0.1 * random.standard_normal((count, 1)))
    )
    return gain * data
