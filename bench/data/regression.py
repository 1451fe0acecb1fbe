"""`--regress eyes`: the same windows, less what the eye signals explain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bench.core.errors import InputError
from bench.data.eyes import (
    EyeSignal,
    eog_signals,
    forehead_signals,
    spelled_out,
    weight_matrix,
    without_eyes,
)
from bench.data.options import Options
from bench.data.selection import selected
from bench.data.side_signals import EYES, RecordedChannels
from bench.data.store import Chunk, stored
from bench.data.windows import Facts, Signal, Windows

_EOG_FOR_BOTH_AXES = 2  # with fewer EOG channels, the forehead derivations are needed too


def with_eyes_regressed(windows: Windows) -> Windows:
    if windows.description.regressed_eyes:
        return windows
    signals = _regressors(windows)
    listed = "; ".join(spelled_out(signal) for signal in signals)
    note = f"Each window's mean, and its least-squares fit by these eye signals, were removed: {listed}."
    whole = selected(windows, Options())

    def read() -> Iterator[Chunk]:
        for chunk in whole.read():
            yield _regressed(chunk, signals) if chunk.windows else chunk
        yield Chunk(whole.name, {}, {}, facts=Facts(regressed_eyes=signals, notes=[note]))

    return stored(replace(whole, read=read, settings=[whole.settings, "regress", signals]))


def _regressors(windows: Windows) -> list[EyeSignal]:
    """EOG channels where there are enough, since the forehead derivations also hold some of the brain's."""
    description = windows.description
    if "eeg" not in windows.geometry:
        raise InputError(f"The option regress is for EEG, and {description.source} has none. Leave it out.")
    names = RecordedChannels(windows).names
    signals = eog_signals(names, description.eog_channels)
    if len(signals) < _EOG_FOR_BOTH_AXES:
        signals += forehead_signals(names, description.positions)
    if not signals:
        raise InputError(
            f"{description.source} has no eye signal to regress out: no EOG channel, and no channel on the "
            "forehead. If it has some under other names, give them as in --rename EXG1=HEOG,ch1=Fp1."
        )
    if set(windows.geometry["eeg"].channels) <= _used_up(signals):
        raise InputError(
            f"Every chosen channel of {description.source} is an eye signal, so regress would leave nothing. "
            "Choose more channels, or leave it out."
        )
    return signals


def _used_up(signals: Sequence[EyeSignal]) -> set[str]:
    """The channels that are an eye signal on their own, of which nothing is left."""
    return {name for signal in signals if len(signal) == 1 for name in signal}


def _regressed(chunk: Chunk, signals: Sequence[EyeSignal]) -> Chunk:
    recorded = [chunk.signals["eeg"]]
    if EYES in chunk.side_signals:
        recorded.append(chunk.side_signals[EYES])
    names = [name for signal in recorded for name in signal.channels]
    weights = weight_matrix(signals, names)
    used = weights.any(axis=0)  # so that a NaN in another channel stays there
    eyes = weights[:, used] @ np.concatenate([signal.data for signal in recorded], axis=1)[:, used]

    def cleaned(signal: Signal) -> Signal:
        return replace(signal, data=without_eyes(signal.data, eyes))

    side_signals = dict(chunk.side_signals)
    if EYES in side_signals:
        side_signals[EYES] = cleaned(side_signals[EYES])
    used_up = _used_up(signals)
    side_signals = {name: _without(side_signals[name], used_up) for name in side_signals}
    eeg = _without(cleaned(chunk.signals["eeg"]), used_up)
    return replace(chunk, signals={**chunk.signals, "eeg": eeg}, side_signals=side_signals)


def _without(signal: Signal, channels: set[str]) -> Signal:
    kept = [index for index, name in enumerate(signal.channels) if name not in channels]
    return Signal(signal.data[:, kept], signal.sfreq, tuple(signal.channels[index] for index in kept))
