"""The signals that show eye movements and blinks, and their removal from a window."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bench.data.ingest.channels import kind_of
from bench.data.scalp import Place, place_of, places

# One eye signal: the weight of each channel in it. An EOG channel stands alone, with the weight 1.
EyeSignal = dict[str, float]

# Each list holds alternatives, the best first. An alternative counts if the montage has any of its sites.
# A gaze to one side makes that temple positive and the other negative.
_TEMPLES = [
    [("F7", "F8"), ("AF7", "AF8")],
    [("F9", "F10"), ("Fp1", "Fp2"), ("F5", "F6"), ("FT7", "FT8"), ("FT9", "FT10"), ("AF3", "AF4")],
]
# A blink or an upward gaze makes the forehead positive, and fades quickly behind it.
_FOREHEAD = [["Fp1", "Fp2"], ["Fpz"], ["AF7", "AF8", "AF3", "AF4", "AFz"]]
_BEHIND_FOREHEAD = [["Fz"], ["F1", "F2", "F3", "F4"], ["FCz", "FC1", "FC2"], ["Cz"], ["C3", "C4"]]
_SAME_SITE = 0.15  # on the map of the scalp, where neighbours of the 10-10 system are 0.2 to 0.3 apart
_NEGLIGIBLE = 1e-5  # share of the largest eye signal, below which another is rounding error


def eye_channels(
    channels: Sequence[str], declared_eog: Collection[str], positions: Mapping[str, Sequence[float]]
) -> list[str]:
    """Those of `channels` that some eye signal draws on, in sorted order."""
    signals = eog_signals(channels, declared_eog) + forehead_signals(channels, positions)
    return sorted({name for signal in signals for name in signal})


def eog_signals(channels: Sequence[str], declared_eog: Collection[str]) -> list[EyeSignal]:
    """The channels that are EOG by their name, or that their file declared to be."""
    return [{name: 1.0} for name in channels if name in declared_eog or kind_of(name, "eeg") == "eog"]


def forehead_signals(channels: Sequence[str], positions: Mapping[str, Sequence[float]]) -> list[EyeSignal]:
    """The horizontal and the vertical derivation, as far as the montage allows them."""
    located = places([name for name in channels if kind_of(name, "eeg") == "eeg"], positions)
    return [signal for signal in (_horizontal(located), _vertical(located)) if signal]


def _horizontal(located: Mapping[str, Place]) -> EyeSignal:
    for alternative in _TEMPLES:
        pairs = [_at_sites(pair, located) for pair in alternative]
        complete = [pair for pair in pairs if len(pair) == 2]
        if complete:
            left, right = zip(*complete, strict=True)
            return _mean(left, 1) | _mean(right, -1)
    return {}


def _vertical(located: Mapping[str, Place]) -> EyeSignal:
    """Without an electrode behind the forehead, the recording's reference stands in."""
    forehead = _first_present(_FOREHEAD, located)
    if not forehead:
        return {}
    return _mean(forehead, 1) | _mean(_first_present(_BEHIND_FOREHEAD, located), -1)


def _mean(channels: Sequence[str], sign: int) -> EyeSignal:
    return {name: sign / len(channels) for name in channels}


def _first_present(alternatives: Sequence[Sequence[str]], located: Mapping[str, Place]) -> list[str]:
    for sites in alternatives:
        channels = _at_sites(sites, located)
        if channels:
            return channels
    return []


def _at_sites(sites: Sequence[str], located: Mapping[str, Place]) -> list[str]:
    """The channel at each of these standard sites that has one."""
    channels = []
    for site in sites:
        distance = {name: math.dist(place, place_of(site)) for name, place in located.items()}
        close = [name for name in located if distance[name] <= _SAME_SITE]
        if close:
            channels.append(min(close, key=distance.__getitem__))
    return list(dict.fromkeys(channels))


def spelled_out(signal: EyeSignal) -> str:
    """As in "Fp1, Fp2 less Fz"."""
    added = ", ".join(name for name, weight in signal.items() if weight > 0)
    subtracted = ", ".join(name for name, weight in signal.items() if weight < 0)
    return f"{added} less {subtracted}" if subtracted else added


def weight_matrix(signals: Sequence[EyeSignal], channels: Sequence[str]) -> np.ndarray:
    """(signals, channels) weights, which make the eye signals from windows with these channels."""
    return np.array([[signal.get(name, 0.0) for name in channels] for signal in signals])


def without_eyes(windows: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """(B, C, T) windows, each less its least-squares fit by its own (B, K, T) eye signals and a constant.

    Nothing outside a window is used, so a live stream gives the same result. The constant goes too, because
    a gaze that is held throughout a window is one.
    """
    eyes = np.nan_to_num(eyes.astype(np.float64), nan=0, posinf=0, neginf=0)
    eyes -= eyes.mean(axis=2, keepdims=True)
    with np.errstate(invalid="ignore"):  # a channel that holds infinity stays non-finite
        centred = windows - windows.mean(axis=2, keepdims=True, dtype=np.float64)
        coefficients = centred @ np.linalg.pinv(eyes, rcond=_NEGLIGIBLE)
        return (centred - coefficients @ eyes).astype(np.float32)
