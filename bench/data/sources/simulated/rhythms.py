"""Ongoing EEG, and the tasks that change its rhythms. Signals are (trials, channels, samples) microvolts."""

import math

import numpy as np

from bench.data.positions import positions_of
from bench.data.sources.simulated.cohort import Session

_BACKGROUND_MICROVOLTS = 10
_RHYTHM_MICROVOLTS = 5
_PROMINENT = 4  # times stronger than the others: the rhythms that tasks weaken stand out, as mu does
_ALPHA_HERTZ, _ALPHA_SPREAD = 10, 0.7  # the peak, and its standard deviation between people
_THETA_HERTZ = 6
# What an effect of 1 does to a rhythm's amplitude, in natural logarithms.
_IMAGERY_WEAKENS = 0.42
_WORKLOAD_WEAKENS, _WORKLOAD_STRENGTHENS = 0.3, 0.3
_PATCH_METRES = 0.045  # the standard deviation of a source's field on the scalp
_PATCH_SPREAD_METRES = 0.012  # of its centre, between people


def imagery(session: Session) -> np.ndarray:
    """Class k weakens the rhythm under the k-th channel. Further classes come round again, more strongly."""
    cohort, label = session.cohort, session.label
    strength = np.ones((len(label), cohort.channels))
    strength[:, : cohort.classes] = _PROMINENT
    laps, channel = np.divmod(label, cohort.channels)
    strength[np.arange(len(label)), channel] *= np.exp(-_IMAGERY_WEAKENS * session.effect * (1 + laps))
    return ongoing_eeg(session, strength, cohort.samples)


def workload(session: Session) -> np.ndarray:
    """Each level weakens the alpha rhythm under Pz, the first channel, and strengthens theta around Fz."""
    cohort, load = session.cohort, session.effect * session.label
    strength = np.ones((len(load), cohort.channels))
    strength[:, 0] = _PROMINENT * np.exp(-_WORKLOAD_WEAKENS * load)
    eeg = ongoing_eeg(session, strength, cohort.samples)

    frequency = np.fft.rfftfreq(cohort.samples, 1 / cohort.sfreq)
    theta = coloured_noise(session.random, (len(load), 1), cohort.samples, peak(frequency, _THETA_HERTZ, 1.5))
    amplitude = session.random.lognormal(math.log(_RHYTHM_MICROVOLTS), 0.3, len(load))
    amplitude *= np.exp(_WORKLOAD_STRENGTHENS * load)
    return eeg + amplitude[:, None, None] * scalp_field(session, "Fz")[:, None] * theta


def ongoing_eeg(session: Session, strength: np.ndarray, samples: int) -> np.ndarray:
    """A 1/f background with alpha and beta rhythms. `strength` (trials, channels) scales the rhythms."""
    random = session.random
    frequency = np.fft.rfftfreq(samples, 1 / session.cohort.sfreq)
    alpha = _ALPHA_HERTZ + _ALPHA_SPREAD * session.person.standard_normal()
    rhythm_power = peak(frequency, alpha, 1.5) + 0.15 * peak(frequency, 2 * alpha, 3)
    background_power = 1 / np.maximum(frequency, 1)

    sources = _BACKGROUND_MICROVOLTS * coloured_noise(random, strength.shape, samples, background_power)
    amplitude = strength * random.lognormal(math.log(_RHYTHM_MICROVOLTS), 0.3, strength.shape)
    rhythm = coloured_noise(random, strength.shape, samples, rhythm_power)
    sources += amplitude[..., None].astype(np.float32) * rhythm
    return _mixing(session) @ sources


def _mixing(session: Session) -> np.ndarray:
    """(channels, sources): volume conduction, common to all, and what a head and a cap's fit add to it."""
    count = session.cohort.channels
    conduction = 0.3 * np.random.default_rng(0).standard_normal((count, count))
    conduction += variation(session, (count, count), between_people=0.25, between_sessions=0.1)
    gain = np.exp(variation(session, (count, 1), between_people=0.12, between_sessions=0.05))
    return (gain * (np.eye(count) + conduction / math.sqrt(count))).astype(np.float32)


def scalp_field(session: Session, *under: str) -> np.ndarray:
    """(channels,) from 0 to 1: this person's field of a source between the electrodes `under`."""
    usual_centre = np.mean(list(positions_of(under, {}).values()), axis=0)
    centre = usual_centre + variation(session, (3,), _PATCH_SPREAD_METRES, _PATCH_SPREAD_METRES / 4)
    width = _PATCH_METRES * np.exp(variation(session, (), between_people=0.15, between_sessions=0))
    names = session.cohort.channel_names
    field = np.zeros(len(names))
    for name, position in positions_of(names, {}).items():
        distance = np.linalg.norm(position - centre)
        field[names.index(name)] = np.exp(-0.5 * (distance / width) ** 2)
    return field


def variation(
    session: Session, shape: tuple[int, ...], between_people: float, between_sessions: float
) -> np.ndarray:
    """How this person, in this session, departs from the usual. The arguments are standard deviations."""
    of_person = between_people * session.person.standard_normal(shape)
    of_session = between_sessions * session.random.standard_normal(shape)
    return session.cohort.shift * (of_person + of_session)


def peak(axis: np.ndarray, centre: float | np.ndarray, width: float) -> np.ndarray:
    """A bell of height 1, which falls to 1/e at `width` from its centre."""
    return np.exp(-(((axis - centre) / width) ** 2))


def coloured_noise(
    random: np.random.Generator, shape: tuple[int, ...], samples: int, power: np.ndarray
) -> np.ndarray:
    """(*shape, samples) Gaussian noise of about unit variance, with `power` at each rfft frequency."""
    real_and_imaginary = random.standard_normal((*shape, 2 * len(power)), dtype=np.float32)
    spectrum = real_and_imaginary.view(np.complex64)
    scale = samples * np.sqrt(power / (4 * power.sum()))
    return np.fft.irfft(spectrum * scale.astype(np.float32), samples)
