"""Simulated fNIRS: drift and Mayer waves, and a response to the cue."""

import numpy as np

from bench.data.sources.simulated.cohort import FNIRS_RATE, Cohort, Session
from bench.data.sources.simulated.rhythms import coloured_noise, peak, variation

_NOISE_MICROMOLAR = 0.3
_RESPONSE_MICROMOLAR = {"hbo": 0.35, "hbr": -0.12}
_MAYER_HERTZ = 0.1
_SLOWEST_DRIFT_HERTZ = 0.02
_SECONDS_TO_PEAK = 6
_SECONDS_AFTER_CUE = 3.0  # where a window starts, so that a short one holds the response


def optode_names(cohort: Cohort) -> tuple[str, ...]:
    pairs = range(1, cohort.optodes + 1)
    return tuple(f"S{pair}_D{pair} {kind}" for pair in pairs for kind in _RESPONSE_MICROMOLAR)


def haemoglobin(session: Session) -> np.ndarray:
    """(trials, 2 x optodes, samples) micromolar. Class k raises oxygenation at the k-th optode pair.

    Further classes come round again, more strongly. Levels of workload all act on the first pair.
    """
    cohort, label = session.cohort, session.label
    samples = round(cohort.seconds * FNIRS_RATE)
    data = _noise(session, samples)
    response = _response(session, samples)
    laps, pair = np.divmod(label, 1 if cohort.paradigm == "workload" else cohort.optodes)
    for kind, size in enumerate(_RESPONSE_MICROMOLAR.values()):
        height = session.effect * size * (1 + laps)
        data[np.arange(len(label)), 2 * pair + kind] += height[:, None] * response
    gain = np.exp(variation(session, (2 * cohort.optodes, 1), between_people=0.2, between_sessions=0.1))
    return gain * data


def _noise(session: Session, samples: int) -> np.ndarray:
    span = 4 * samples  # drift is slower than a window
    frequency = np.fft.rfftfreq(span, 1 / FNIRS_RATE)
    drift_power = 1 / np.maximum(frequency, _SLOWEST_DRIFT_HERTZ) ** 1.5
    mayer_power = 30 * peak(frequency, _MAYER_HERTZ, 0.03)
    shape = (len(session.label), 2 * session.cohort.optodes)
    noise = coloured_noise(session.random, shape, span, drift_power + mayer_power)
    return _NOISE_MICROMOLAR * noise[..., :samples]


def _response(session: Session, samples: int) -> np.ndarray:
    """(samples,) a gamma function whose peak is 1."""
    time = _SECONDS_AFTER_CUE + np.arange(samples) / FNIRS_RATE
    delay = _SECONDS_TO_PEAK * session.person.lognormal(0, 0.08)
    return (time / delay) ** 5 * np.exp(5 * (1 - time / delay))
