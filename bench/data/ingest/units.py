"""The names of units, and the one rule for signals that are not in the unit that they are said to be in."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.data.ingest.mne_objects import loaded_samples
from bench.data.windows import Rescaling

MICRO = 1e6  # µV in a volt, and µmol in a mole
MICROVOLT = 1e-6  # the unit of EEG whose table or stream names none
_SI_PREFIXES = {
    "": 1.0,
    "m": 1e-3,
    "milli": 1e-3,
    "u": 1e-6,
    "µ": 1e-6,  # the micro sign
    "μ": 1e-6,  # the Greek letter
    "micro": 1e-6,
    "n": 1e-9,
    "nano": 1e-9,
}

# EEG is judged by how much it changes, which an amplifier's offset and drift hardly affect. The long lag
# spans whole cycles of 50 and of 60 Hz, so hum hardly affects it either. Sizes are in µV.
_SHORT_LAG, _LONG_LAG = 0.02, 0.1  # seconds
_LEAST_EEG, _USUAL_EEG = 0.1, 10.0
_MOST_SHORT_CHANGE, _MOST_LONG_CHANGE = 3000.0, 2000.0  # about what an amplifier's open inputs reach
# A slow wave changes in proportion to the lag. Broadband EEG reaches under half of that.
_SLOW_SHARE = 0.7
# Haemoglobin is judged by its spread in µmol/L. Brain tissue holds about twice the upper bound in all.
_LEAST_HAEMOGLOBIN, _USUAL_HAEMOGLOBIN, _MOST_HAEMOGLOBIN = 1e-3, 0.3, 40.0
# The median distance from a source to its detector, in metres.
_LEAST_DISTANCE, _USUAL_DISTANCE, _MOST_DISTANCE = 0.007, 0.03, 0.12

_SAMPLES_JUDGED = 2000  # of each channel
KINDS_BY_MODALITY = {"eeg": ("eeg", "eog", "ecg", "emg"), "fnirs": ("hbo", "hbr")}  # that share a unit


def in_volts(unit: str) -> float | None:
    return _scale_of(unit, ("v", "volt", "volts"))


def in_molar(unit: str) -> float | None:
    return _scale_of(unit, ("mol/l", "mol/dm^3", "molar", "m"))


def in_seconds(unit: str) -> float | None:
    return _scale_of(unit, ("s", "sec", "second", "seconds"))


def _scale_of(unit: str, base_units: Sequence[str]) -> float | None:
    """How many of a base unit, in any of its spellings, one `unit` is. None if it is no multiple of it."""
    unit = unit.strip().lower()
    for base in base_units:
        prefix = unit.removesuffix(base)
        if unit.endswith(base) and prefix in _SI_PREFIXES:
            return _SI_PREFIXES[prefix]
    return None


def unit_factor(samples: np.ndarray, rate: float, modality: str) -> float:
    """The power of 1,000 that brings (N, C, T) samples to µV or µmol/L. It is 1 if they may be so already."""
    return _factor(samples, np.arange(samples.shape[1]), rate, modality, to_micro=1.0)


def repair_unit(signal: Any, modality: str, recording: str) -> list[Rescaling]:
    """Scale a loaded MNE signal in place if it cannot be in volts or mol/L."""
    channels = np.flatnonzero(np.isin(signal.get_channel_types(), KINDS_BY_MODALITY[modality]))
    samples = loaded_samples(signal)
    factor = _factor(samples, channels, signal.info["sfreq"], modality, MICRO)
    if factor == 1:
        return []
    for channel in channels:
        samples[:, channel] *= factor
    return [Rescaling(recording=recording, quantity=modality, factor=factor)]


def distance_error(signal: Any) -> float:
    """The power of 10 by which the optodes' positions must be multiplied to fit a head."""
    places = np.array([channel["loc"] for channel in signal.info["chs"]])
    sources, detectors = places[:, 3:6], places[:, 6:9]
    distance = _median_above_zero(np.linalg.norm(sources - detectors, axis=1))
    if distance == 0 or _LEAST_DISTANCE <= distance <= _MOST_DISTANCE:
        return 1.0
    return _nearest_power(10, _USUAL_DISTANCE / distance)


def repair_concentrations(signal: Any, distance_factor: float, recording: str) -> list[Rescaling]:
    """Correct loaded haemoglobin that was computed with wrong distances, to which it is inversely related."""
    if distance_factor == 1:
        return []
    loaded_samples(signal)[:] /= distance_factor
    return [Rescaling(recording=recording, quantity="optode positions", factor=distance_factor)]


def _factor(samples: np.ndarray, channels: np.ndarray, rate: float, modality: str, to_micro: float) -> float:
    """Judge some channels at a few random moments, which are the same every time."""
    length = samples.shape[2]
    short_lag = min(max(1, round(_SHORT_LAG * rate)), length - 1)
    long_lag = min(max(1, round(_LONG_LAG * rate)), length - 1)
    random = np.random.default_rng(0)
    windows = random.integers(len(samples), size=_SAMPLES_JUDGED)
    moments = random.integers(length - long_lag, size=_SAMPLES_JUDGED)

    def values_after(lag: int) -> np.ndarray:
        """(C, moments), with NaN for what is missing."""
        values = to_micro * samples[windows, channels[:, np.newaxis], moments + lag].astype(float)
        return np.where(np.isfinite(values), values, np.nan)

    values = values_after(0)
    if modality == "fnirs":
        return _haemoglobin_factor(_spread(values))
    short_changes = np.abs(values_after(short_lag) - values)
    long_changes = np.abs(values_after(long_lag) - values)
    can_tell_slow = long_lag > 2 * short_lag
    is_slow = np.nansum(long_changes) * short_lag > _SLOW_SHARE * np.nansum(short_changes) * long_lag
    slow_spread = _spread(values) if can_tell_slow and is_slow else 0.0
    return _eeg_factor(_median_above_zero(short_changes), _median_above_zero(long_changes), slow_spread)


def _eeg_factor(short_change: float, long_change: float, slow_spread: float) -> float:
    """EEG that was filtered to slow waves changes little, but is sound if its spread is."""
    size = max(short_change, long_change, slow_spread)
    if 0 < size < _LEAST_EEG:
        return _nearest_power(1000, _USUAL_EEG / size)
    if long_change > _MOST_LONG_CHANGE:
        return _nearest_power(1000, _USUAL_EEG / long_change)
    if short_change > _MOST_SHORT_CHANGE:
        return _nearest_power(1000, _USUAL_EEG / short_change)
    return 1.0


def _haemoglobin_factor(spread: float) -> float:
    if spread == 0 or _LEAST_HAEMOGLOBIN <= spread <= _MOST_HAEMOGLOBIN:
        return 1.0
    return _nearest_power(1000, _USUAL_HAEMOGLOBIN / spread)


def _spread(values: np.ndarray) -> float:
    """The median distance of (C, moments) values from the median of their channel."""
    values = values[np.isfinite(values).any(axis=1)]
    if len(values) == 0:
        return 0.0
    return _median_above_zero(np.abs(values - np.nanmedian(values, axis=1, keepdims=True)))


def _median_above_zero(sizes: np.ndarray) -> float:
    """Flat and missing stretches say nothing of the unit. With nothing else, this is 0."""
    sizes = sizes[sizes > 0]
    return float(np.median(sizes)) if len(sizes) else 0.0


def _nearest_power(base: int, ratio: float) -> float:
    return float(base) ** round(math.log(ratio, base))
