"""The control for eye movements and blinks: the slow part of EOG channels and of forehead derivations."""

import math
from functools import partial

import numpy as np

from bench.data.eyes import EyeSignal, eog_signals, forehead_signals, spelled_out, weight_matrix
from bench.data.scalp import places
from bench.data.side_signals import RecordedChannels
from bench.data.windows import Windows
from bench.engine.artefacts.control import (
    LEAST_POWER,
    CannotTell,
    Control,
    class_differences,
    in_blocks,
    mapped_rows,
    nearly_largest,
    without_offsets,
)

_SLOW_HZ = 4.0  # gaze shifts and blinks lie below this, and the brain's rhythms and flicker responses above
_LEAST_FREQUENCIES = 2  # taken even from a window too short to hold two below that
_WAVEFORM_FREQUENCIES = 16  # the slowest, which give the waveform of a long window
# An eye potential changes several times as much towards the eyes as over all the channels further back.
# A field that falls evenly from the back of the head to the front gives a ratio of about 1.
_FRONT_TO_BACK = 1.5
# Against the ears, a P300 has under half its size at the forehead. Against Fz, a blink is about as large
# there as at the back.
_LEAST_SIZE_IN_FRONT = 0.8
_NOISY_SHARE = 0.03  # of the channels, at either end of the range
# On the map of the scalp.
_FOREHEAD = 0.72  # from Cz: beyond F3, and short of AFz
_MIDDLE_HALF_WIDTH = 0.55  # takes in C3 and C4
_FRONTO_CENTRAL_ROW = 0.3
_BEHIND_THE_EARS = -0.2
_TYPICAL_QUANTILE = 0.75  # larger windows are scaled down to this one, so that a few do not decide a map


def eye_control(windows: Windows, rows: np.ndarray) -> Control:
    """Per eye signal: its waveform (a gaze shift), its level (a held gaze) and its power (blinks)."""
    recorded = RecordedChannels(windows)
    signals = _eye_signals(recorded)
    weights = weight_matrix(signals, recorded.names)
    used = np.flatnonzero(weights.any(axis=0))
    geometry = windows.geometry["eeg"]
    frequencies = max(_LEAST_FREQUENCIES, int(_SLOW_HZ * geometry.seconds))

    def eye_spectra(data: np.ndarray) -> np.ndarray:
        return _slow_spectra(weights[:, used] @ data, frequencies)

    spectra = in_blocks(partial(recorded.read, channels=used), rows, eye_spectra)
    parts = [part for spectrum in spectra.swapaxes(0, 1) for part in _parts(spectrum)]

    def shaped_as_artefact() -> np.ndarray:
        ocular = _ocular_parts(recorded, weights, frequencies)
        return np.repeat(ocular, [part.shape[1] for part in parts])

    description = "; ".join(spelled_out(signal) for signal in signals)
    return Control(f"slow signal of {description}", rows, np.hstack(parts), shaped_as_artefact)


def _eye_signals(recorded: RecordedChannels) -> list[EyeSignal]:
    description = recorded.windows.description
    eog = eog_signals(recorded.names, description.eog_channels)
    forehead = forehead_signals(recorded.names, description.positions)
    remaining = [signal for signal in (*eog, *forehead) if signal not in description.regressed_eyes]
    if description.regressed_eyes and not remaining:
        raise CannotTell("The eye signals were regressed out, and the montage has no others.")
    if not remaining:
        raise CannotTell("There is no EOG channel, and no channel is named or placed on the forehead.")
    if not eog and not len(_further_back(recorded)):
        raise CannotTell(
            "There is no EOG channel, and none away from the forehead by which to tell eyes from brain."
        )
    return remaining


def _slow_spectra(data: np.ndarray, frequencies: int) -> np.ndarray:
    """(n, C, 1 + 2 F): the level, then the cosine and the sine of each of the slowest frequencies."""
    spectra = np.fft.rfft(data.astype(float), norm="forward")[..., : frequencies + 1]
    waves = np.stack([spectra[..., 1:].real, spectra[..., 1:].imag], axis=-1)
    return np.concatenate([spectra[..., :1].real, waves.reshape(*data.shape[:2], -1)], axis=-1)


def _parts(spectrum: np.ndarray) -> list[np.ndarray]:
    """One eye signal's waveform, level and power. People differ tenfold in size, so the waveform has none."""
    level, waves = spectrum[:, :1], spectrum[:, 1:]
    power = np.sum(waves**2, axis=1, keepdims=True) + LEAST_POWER
    waveform = waves[:, : 2 * _WAVEFORM_FREQUENCIES] / np.sqrt(power)
    return [waveform, level, np.log(power)]


def _ocular_parts(recorded: RecordedChannels, weights: np.ndarray, frequencies: int) -> list[bool]:
    """For each part of each eye signal, whether the classes differ in it as the eyes would make them."""
    metadata = recorded.windows.metadata
    rows = mapped_rows(metadata)
    read = partial(recorded.read, channels=np.arange(len(recorded.names)))
    spectra = in_blocks(read, rows, partial(_slow_spectra, frequencies=frequencies))
    waves = spectra[..., 1:]
    level = without_offsets(spectra[..., :1], metadata, rows)
    further_back = _further_back(recorded)
    beside_the_eyes = _beside_the_eyes(recorded)

    ocular = []
    for signal_weights in weights:
        at_the_eyes = beside_the_eyes & (signal_weights != 0)
        # Each channel's share in the eye signal's power: these add up to it, under the signal's weights.
        power = waves @ (signal_weights @ waves)[..., None]
        for values in (waves[..., : 2 * _WAVEFORM_FREQUENCIES], level, power):
            topography = _topography(values, signal_weights, metadata.label[rows])
            ocular.append(_peaks_at_the_eyes(topography, at_the_eyes, further_back))
    return ocular


def _topography(values: np.ndarray, signal_weights: np.ndarray, label: np.ndarray) -> np.ndarray:
    """(C,) how much of the eye signal's class difference each channel holds, from (n, C, M) values."""
    size = np.linalg.norm(signal_weights @ values, axis=1) + LEAST_POWER
    shrink = np.minimum(1, np.quantile(size, _TYPICAL_QUANTILE) / size)
    differences = class_differences(values * shrink[:, None, None], label)
    return np.einsum("kcm,km->c", differences, signal_weights @ differences)


def _peaks_at_the_eyes(topography: np.ndarray, at_the_eyes: np.ndarray, further_back: np.ndarray) -> bool:
    """Whether the field is steep at the eyes and flat further back. A brain's field is the reverse."""
    front, back = topography[at_the_eyes], topography[further_back]
    if not len(back):
        return True  # there are EOG channels, and nothing to hold against them
    # Differences between channels do not depend on the reference.
    lowest, middle, highest = np.quantile(back, [_NOISY_SHARE, 0.5, 1 - _NOISY_SHARE])
    steep = np.ptp([*front, middle]) > _FRONT_TO_BACK * (highest - lowest)
    # But a few channels further back can all see a response alike. Then only its size tells.
    large = np.abs(front).max(initial=0) > _LEAST_SIZE_IN_FRONT * nearly_largest(back)
    return bool(steep and large)


def _further_back(recorded: RecordedChannels) -> np.ndarray:
    """The indices of the channels that are well away from the eyes. T7 and T8 still see much of a gaze."""
    located = places(recorded.names, recorded.windows.description.positions)
    indices = []
    for name, (x, y) in located.items():
        over_the_middle = abs(x) <= _MIDDLE_HALF_WIDTH and y <= _FRONTO_CENTRAL_ROW
        if over_the_middle or y <= _BEHIND_THE_EARS:
            indices.append(recorded.names.index(name))
    return np.array(indices, np.int64)


def _beside_the_eyes(recorded: RecordedChannels) -> np.ndarray:
    """Mask of the channels that may be EOG or on the forehead, unlike a derivation's partner such as Fz."""
    located = places(recorded.names, recorded.windows.description.positions)
    return np.array(
        [name not in located or math.hypot(*located[name]) >= _FOREHEAD for name in recorded.names]
    )
