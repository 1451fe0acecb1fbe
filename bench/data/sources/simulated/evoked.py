"""Responses that are locked to a stimulus. Signals are (trials, channels, samples) microvolts."""

from typing import NamedTuple

import numpy as np

from bench.data.sources.simulated.cohort import MOST_CLASSES, Cohort, Session
from bench.data.sources.simulated.rhythms import ongoing_eeg, peak, scalp_field, variation


class _Wave(NamedTuple):
    microvolts: float
    latency: float  # seconds from the stimulus to the peak
    width: float  # seconds


# What any flash evokes over the visual cortex, and what a target adds.
_FLASH = (_Wave(-2.0, 0.075, 0.015), _Wave(4.0, 0.1, 0.018), _Wave(-2.5, 0.14, 0.025))
_N200 = _Wave(-5.0, 0.22, 0.04)
_P300 = _Wave(10.0, 0.38, 0.1)
_RESPONSE_SECONDS = 1.0  # all of these are over by then
_SPREAD_OF_TRIALS = 0.25  # of a response's size, in natural logarithms

# The grid of the 40-key spellers: 8.0 to 15.8 Hz, with a quarter of a cycle between neighbours' phases.
_LOWEST_HERTZ, _STEP_HERTZ = 8.0, 0.2
_HARMONIC_MICROVOLTS = (4.5, 3.0, 1.5)
_VISUAL_LATENCY = 0.13  # seconds

_FRAME_RATE = 60  # bits of a code in a second
_CODE_BITS = 63
# x^6 + x + 1 and x^6 + x^5 + x^2 + x + 1, whose two m-sequences give Gold codes.
_GOLD_TAPS = ((0, 1), (0, 1, 2, 5))
_CODE_GAIN = 0.8  # the response to a bright frame, as a share of that to a lone flash


def oddball(session: Session) -> np.ndarray:
    """Windows of one continuous recording, so they overlap and hold the responses to neighbouring flashes."""
    cohort = session.cohort
    first_samples = np.round(cohort.onsets * cohort.sfreq).astype(np.int64)
    time = np.arange(round(_RESPONSE_SECONDS * cohort.sfreq)) / cohort.sfreq
    length = first_samples[-1] + max(cohort.samples, len(time))
    recording = _background(session, 1, length)[0]

    flash = np.outer(scalp_field(session, "Oz"), _flash_response(session, time))
    n200 = _target_responses(session, _N200, time)
    n200_field = scalp_field(session, "PO7") + scalp_field(session, "PO8")
    p300 = _target_responses(session, _P300, time)
    p300_field = scalp_field(session, "Pz", "CPz")
    for trial, first in enumerate(first_samples):
        response = flash
        if session.label[trial]:
            response = flash + np.outer(n200_field, n200[trial]) + np.outer(p300_field, p300[trial])
        recording[:, first : first + len(time)] += response
    return np.stack([recording[:, first : first + cohort.samples] for first in first_samples])


def _target_responses(session: Session, wave: _Wave, time: np.ndarray) -> np.ndarray:
    """(trials, time): the wave in each trial. Its latency varies by person, session and trial."""
    latency = wave.latency * np.exp(variation(session, (), between_people=0.1, between_sessions=0.02))
    latencies = latency * session.random.lognormal(0, 0.06, (len(session.label), 1))
    return wave.microvolts * _trial_sizes(session) * peak(time, latencies, wave.width)


def flicker_frequencies(cohort: Cohort) -> np.ndarray:
    """(classes,) Hz, spread evenly over the grid."""
    steps = np.arange(cohort.classes) * MOST_CLASSES // cohort.classes
    return np.round(_LOWEST_HERTZ + _STEP_HERTZ * steps, 1)


def steady_state(session: Session) -> np.ndarray:
    """Each class's frequency and its harmonics, in a phase that the stimulus and the person's latency fix."""
    cohort = session.cohort
    eeg = _background(session, len(session.label), cohort.samples)
    latency = _VISUAL_LATENCY + variation(session, (), between_people=0.008, between_sessions=0.001)
    latencies = latency + session.random.normal(0, 0.002, (len(session.label), 1))
    time = np.arange(cohort.samples) / cohort.sfreq - latencies  # (trials, samples) since the response began
    frequency = flicker_frequencies(cohort)[session.label, None]
    phase = 2 * np.pi * frequency * time + np.pi / 2 * session.label[:, None]
    envelope = _trial_sizes(session) * (time >= 0)
    for harmonic, microvolts in enumerate(_HARMONIC_MICROVOLTS, 1):
        below_nyquist = harmonic * frequency < cohort.sfreq / 2
        wave = np.where(below_nyquist, microvolts * envelope * np.sin(harmonic * phase), 0)
        eeg += scalp_field(session, "Oz", "POz")[:, None] * wave[:, None, :]
    return eeg


def code_modulated(session: Session) -> np.ndarray:
    """The sum of the responses to each bright frame of the class's code, which repeats."""
    cohort = session.cohort
    eeg = _background(session, len(session.label), cohort.samples)
    frames = np.arange(int(cohort.seconds * _FRAME_RATE))
    brightness = gold_codes()[: cohort.classes, frames % _CODE_BITS] - 0.5  # (classes, frames) about its mean
    since_frame = np.arange(cohort.samples) / cohort.sfreq - frames[:, None] / _FRAME_RATE
    templates = _CODE_GAIN * brightness @ _flash_response(session, since_frame)  # (classes, samples)
    responses = _trial_sizes(session) * templates[session.label]
    return eeg + scalp_field(session, "Oz", "POz")[:, None] * responses[:, None, :]


def gold_codes() -> np.ndarray:
    """(63, 63) bits: one m-sequence XOR each rotation of the other. No two codes correlate by over 17/63."""
    first, second = (_m_sequence(taps) for taps in _GOLD_TAPS)
    return np.array([first ^ np.roll(second, shift) for shift in range(_CODE_BITS)])


def _m_sequence(taps: tuple[int, ...]) -> np.ndarray:
    bits = [1, 1, 1, 1, 1, 1]
    while len(bits) < _CODE_BITS:
        register = bits[-6:]
        bits.append(sum(register[tap] for tap in taps) % 2)
    return np.array(bits)


def _flash_response(session: Session, time: np.ndarray) -> np.ndarray:
    """This person's response at each of these seconds after a flash."""
    delay = variation(session, (), between_people=0.005, between_sessions=0.001)
    response = np.zeros(time.shape)
    for wave in _FLASH:
        size = wave.microvolts * np.exp(variation(session, (), between_people=0.2, between_sessions=0.05))
        response += size * peak(time, wave.latency + delay, wave.width)
    return response


def _trial_sizes(session: Session) -> np.ndarray:
    """(trials, 1) how strong each trial's response is; 0 in a null cohort."""
    return session.effect * session.random.lognormal(0, _SPREAD_OF_TRIALS, (len(session.label), 1))


def _background(session: Session, trials: int, samples: int) -> np.ndarray:
    return ongoing_eeg(session, np.ones((trials, session.cohort.channels)), samples)
