"""The signals that show eye movements and blinks, and their removal from windows."""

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
# The eye signals hold some of the brain's too, which biases a fit. Below this frequency the eyes outweigh it.
_FITTED_HZ = 2.0
_LEAST_COSINES = 4  # of a short window
_LARGEST_MICROVOLTS = 150.0  # RMS; a larger window counts as this large, or one loose electrode would decide
_NEGLIGIBLE = 1e-10  # share of the largest eye signal's power, below which another is rounding error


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


def eye_samples(windows: np.ndarray, channels: Sequence[str], signals: Sequence[EyeSignal]) -> np.ndarray:
    """The (B, K, T) eye signals of (B, C, T) windows with these channels."""
    weights = weight_matrix(signals, channels)
    used = weights.any(axis=0)  # so that a NaN in another channel stays there
    with np.errstate(invalid="ignore"):
        return weights[:, used] @ windows[:, used]


class EyeRegression:
    """The regression of each channel on the eye signals, over a session's windows so far.

    It sees no label and no later window, so a live stream gives the same result. A fit to each window alone
    would not do: what it removes would depend on whether the eyes moved, which decoders can read.
    """

    def __init__(self, sfreq: float) -> None:
        self.sfreq = sfreq
        self.channels_by_eyes = np.zeros(())  # sums of products, (C, K) once a window has come
        self.eyes_by_eyes = np.zeros(())  # (K, K)

    def clean(self, windows: np.ndarray, eyes: np.ndarray) -> np.ndarray:
        """The session's next (B, C, T) windows, less what their (B, K, T) eye signals explain."""
        return without_eyes(windows, eyes, self.update(windows, eyes))

    def update(self, windows: np.ndarray, eyes: np.ndarray) -> np.ndarray:
        """Take in the next windows. Returns the (B, C, K) coefficients as they stand after each."""
        slow_eyes = self._slow_part(eyes)
        power = np.mean(slow_eyes**2, axis=1).sum(axis=1)
        weight = 1 / np.maximum(power / _LARGEST_MICROVOLTS**2, 1)
        weighted_eyes = weight[:, None, None] * slow_eyes.transpose(0, 2, 1)
        channels_by_eyes = self.channels_by_eyes + np.cumsum(self._slow_part(windows) @ weighted_eyes, axis=0)
        eyes_by_eyes = self.eyes_by_eyes + np.cumsum(slow_eyes @ weighted_eyes, axis=0)
        if len(windows):
            self.channels_by_eyes = channels_by_eyes[-1]
            self.eyes_by_eyes = eyes_by_eyes[-1]
        return channels_by_eyes @ np.linalg.pinv(eyes_by_eyes, rcond=_NEGLIGIBLE, hermitian=True)

    def _slow_part(self, data: np.ndarray) -> np.ndarray:
        """(B, C, M) the RMS amplitude of each slow cosine; zero where a channel is not finite."""
        from scipy.fft import dct  # slow to import, and a stored source never needs it

        samples = data.shape[2]
        count = max(_LEAST_COSINES, int(2 * _FITTED_HZ * samples / self.sfreq))
        cosines = dct(_centred(data), norm="ortho")[..., 1 : count + 1] / math.sqrt(samples)
        return np.nan_to_num(cosines, nan=0, posinf=0, neginf=0)


def without_eyes(windows: np.ndarray, eyes: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """(B, C, T) windows less (B, C, K) coefficients times (B, K, T) eye signals, at every frequency.

    Each window's mean goes too: times changing coefficients, an amplifier's offset would show the time.
    """
    finite_eyes = np.nan_to_num(_centred(eyes), nan=0)
    return (_centred(windows) - coefficients @ finite_eyes).astype(np.float32)


def _centred(data: np.ndarray) -> np.ndarray:
    """In double precision. A channel with a non-finite sample becomes NaN throughout."""
    mean = np.where(np.isfinite(data), data, np.nan).mean(axis=2, keepdims=True, dtype=np.float64)
    return data - mean
