"""`--regress eyes`: the same windows, less what the eye signals explain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bench.core.errors import InputError
from bench.data.eyes import (
    EyeRegression,
    EyeSignal,
    eog_signals,
    eye_samples,
    forehead_signals,
    spelled_out,
    without_eyes,
)
from bench.data.ingest.channels import as_spelled_in
from bench.data.options import Options
from bench.data.selection import selected
from bench.data.side_signals import EYES, RecordedChannels
from bench.data.store import Chunk, stored
from bench.data.windows import Facts, Signal, Windows

_EOG_FOR_BOTH_AXES = 2  # with fewer EOG channels, the forehead derivations are needed too
_BLOCK_VALUES = 1_000_000


def with_eyes_regressed(windows: Windows, chosen: Sequence[EyeSignal] = ()) -> Windows:
    """`chosen` are a packaged model's eye signals. By default, the best that the windows offer are used."""
    if windows.description.regressed_eyes:
        return windows
    signals = _respelled(chosen, RecordedChannels(windows).names) if chosen else _regressors(windows)
    sfreq = windows.geometry["eeg"].sfreq
    listed = "; ".join(spelled_out(signal) for signal in signals)
    note = (
        f"These eye signals were regressed out, by a fit to each session's windows so far: {listed}. "
        "Each window's mean was removed."
    )
    whole = selected(windows, Options())

    def read() -> Iterator[Chunk]:
        recorded = RecordedChannels(windows)
        coefficients = _coefficients(recorded, signals)
        first = 0
        for chunk in whole.read():
            if not chunk.windows:
                yield chunk
                continue
            rows = np.arange(first, first + chunk.windows)
            data, eyes = _read(recorded, rows, signals)
            cleaned = Signal(without_eyes(data, eyes, coefficients[rows]), sfreq, recorded.names)
            yield _with_samples(chunk, cleaned, _used_up(signals))
            first += chunk.windows
        yield Chunk(whole.name, facts=Facts(regressed_eyes=signals, notes=[note]))

    return stored(replace(whole, read=read, settings=[whole.settings, "regress", signals]))


def _respelled(signals: Sequence[EyeSignal], names: Sequence[str]) -> list[EyeSignal]:
    return [dict(zip(as_spelled_in(names, signal), signal.values(), strict=True)) for signal in signals]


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


def _read(
    recorded: RecordedChannels, rows: np.ndarray, signals: Sequence[EyeSignal]
) -> tuple[np.ndarray, np.ndarray]:
    """All recorded channels at these rows, and their eye signals."""
    data = recorded.read(rows, np.arange(len(recorded.names)))
    return data, eye_samples(data, recorded.names, signals)


def _coefficients(recorded: RecordedChannels, signals: Sequence[EyeSignal]) -> np.ndarray:
    """(N, C, K) for each window. They are found first, since the rows need not be stored in time order."""
    windows = recorded.windows
    geometry = windows.geometry["eeg"]
    coefficients = np.zeros((len(windows), len(recorded.names), len(signals)))
    step = max(1, _BLOCK_VALUES // (len(recorded.names) * geometry.samples))
    for session in windows.metadata.streams(np.arange(len(windows))):
        regression = EyeRegression(geometry.sfreq)
        for first in range(0, len(session), step):
            rows = session[first : first + step]
            coefficients[rows] = regression.update(*_read(recorded, rows, signals))
    return coefficients


def _with_samples(chunk: Chunk, cleaned: Signal, used_up: set[str]) -> Chunk:
    """The chunk with its channels taken from `cleaned`, less those that are used up."""

    def remaining(source: Signal, names: Sequence[str]) -> Signal:
        kept = tuple(name for name in names if name not in used_up)
        return Signal(source.data[:, [source.channels.index(name) for name in kept]], source.sfreq, kept)

    side_signals = {}
    for name, signal in chunk.side_signals.items():
        side_signals[name] = remaining(cleaned if name == EYES else signal, signal.channels)
    eeg = remaining(cleaned, chunk.signals["eeg"].channels)
    return replace(chunk, signals={**chunk.signals, "eeg": eeg}, side_signals=side_signals)
