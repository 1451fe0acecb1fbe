"""Arrays under the keys of a windows file: checked, put in microvolts and given a clock."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bench.core.errors import InputError, unknown_name
from bench.data.identifiers import misspelt
from bench.data.labels import event_key, spellings
from bench.data.metadata import ID_COLUMNS, natural_codes, split_by, split_name
from bench.data.side_signals import BEFORE_CUE, EYES, SIDE_SIGNALS
from bench.data.store import Chunk, Source, stored
from bench.data.windows import Facts, Signal, Windows

SIGNAL_KEYS = {"eeg": "X", "fnirs": "X_fnirs"}
KEYS = (
    *(f"{key}_{name}" for name in SIDE_SIGNALS for key in ("X", "ch_names")),
    *(key + suffix for suffix in ("", "_fnirs") for key in ("X", "sfreq", "ch_names")),
    *("y", *ID_COLUMNS, "onset", "split", "facts"),
)
_BLOCK_VALUES = 4_000_000
# Scalp EEG varies by about 1e-5 in volts and 10 in microvolts.
_LARGEST_IN_VOLTS = 1e-3


def from_arrays(**arrays: Any) -> Windows:
    """Windows from `X` (N, C, T), `sfreq`, `y`, `subject` and the other keys of a windows file."""
    for key in arrays.keys() - KEYS:
        raise unknown_name("argument", key, KEYS)
    given = {key: np.asarray(value) for key, value in arrays.items() if value is not None}
    given = {key: value.astype(str) if value.dtype.hasobject else value for key, value in given.items()}
    return stored(Source("arrays", lambda: array_chunks("arrays", given), settings=given))


def array_chunks(name: str, arrays: Mapping[str, Any]) -> Iterator[Chunk]:
    """Blocks of rows. A signal needs only `shape`, `dtype` and slices, so it may stay on disk."""
    for key in arrays:
        meant = misspelt(key, KEYS, arrays)
        if meant:
            raise InputError(f"{name} has the key `{key}`. If it means `{meant}`, rename it.")
    signals = {modality: _signal(name, arrays, key) for modality, key in SIGNAL_KEYS.items() if key in arrays}
    if not signals:
        raise InputError(f"{name} has no signal among {sorted(arrays)}. Add `X` for EEG, `X_fnirs`, or both.")
    counts = {SIGNAL_KEYS[modality]: signal.data.shape[0] for modality, signal in signals.items()}
    columns = _columns(name, arrays, counts)
    if "onset" not in columns:
        columns["onset"] = _onsets(next(iter(signals.values())), columns)
    elif "run" not in arrays:
        columns["run"] = _runs(columns)
    scale = _to_microvolts(signals["eeg"], columns) if "eeg" in signals else np.ones(1)
    facts = Facts.model_validate_json(str(arrays["facts"])) if "facts" in arrays else Facts()
    if (scale != 1).any():
        facts.notes.append("EEG in volts was converted to microvolts.")
    side_signals = _side_signals(name, arrays, signals["eeg"]) if "eeg" in signals else {}
    for rows in _blocks(*signals.values()):
        block = {modality: signal.data[rows] for modality, signal in signals.items()}
        if (scale != 1).any():
            block["eeg"] = block["eeg"] * scale[rows, None, None]
        parts = {key: Signal(block[key], signal.sfreq, signal.channels) for key, signal in signals.items()}
        side_parts = {key: replace(signal, data=signal.data[rows]) for key, signal in side_signals.items()}
        block_columns = {key: column[rows] for key, column in columns.items()}
        yield Chunk(name, parts, block_columns, facts=facts, side_signals=side_parts)


def _side_signals(name: str, arrays: Mapping[str, Any], eeg: Signal) -> dict[str, Signal]:
    """Those that `bench data` wrote beside `X`, unless `X` has since been given other rows or samples."""
    windows, _, samples = eeg.data.shape
    signals = {}
    for side in SIDE_SIGNALS:
        if f"X_{side}" in arrays:
            signal = _signal(name, {**arrays, f"sfreq_{side}": eeg.sfreq}, f"X_{side}")
            if signal.data.shape[0] == windows:
                signals[side] = signal
    if EYES in signals and signals[EYES].data.shape[2] != samples:
        del signals[EYES]
    if BEFORE_CUE in signals and signals[BEFORE_CUE].channels != eeg.channels:
        del signals[BEFORE_CUE]
    return signals


def _blocks(*signals: Signal) -> Iterator[slice]:
    step = max(1, _BLOCK_VALUES // sum(math.prod(signal.data.shape[1:]) for signal in signals))
    return (slice(first, first + step) for first in range(0, signals[0].data.shape[0], step))


def _signal(name: str, arrays: Mapping[str, Any], key: str) -> Signal:
    data, rate_key, names_key = arrays[key], key.replace("X", "sfreq"), key.replace("X", "ch_names")
    if len(data.shape) != 3 or 0 in data.shape or data.dtype.kind not in "iuf":
        raise InputError(
            f"{name}: `{key}` must be real numbers of shape (windows, channels, samples), "
            f"not {data.dtype} of shape {data.shape}."
        )
    rate = np.ravel(arrays.get(rate_key, []))
    if rate.size != 1 or rate.dtype.kind not in "iuf" or not 0 < rate[0] < np.inf:
        raise InputError(
            f"{name}: `{rate_key}` must be one positive number, the sampling rate of `{key}` in Hz."
        )
    numbered = [f"ch{number + 1}" for number in range(data.shape[1])]
    channels = tuple(_text(name, names_key, np.ravel(arrays.get(names_key, numbered))).tolist())
    if len(channels) != data.shape[1]:
        raise InputError(
            f"{name}: `{names_key}` has {len(channels)} names, but `{key}` has {data.shape[1]} channels. "
            f"`{key}` must be (windows, channels, samples)."
        )
    return Signal(data, float(rate[0]), channels)


def _text(name: str, key: str, values: np.ndarray) -> np.ndarray:
    """Ids as text. MATLAB and pandas store integers as floats, and 1.0 means 1."""
    if values.dtype.kind == "f":
        if not np.isfinite(values).all():
            raise InputError(f"{name}: `{key}` has missing values. Fill them in or drop those windows.")
        if (values == np.round(values)).all():
            values = values.astype(np.int64)
    return np.char.strip(np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values.astype(str))


def _columns(name: str, arrays: Mapping[str, Any], counts: dict[str, int]) -> dict[str, np.ndarray]:
    for key in ("y", "subject"):
        if key not in arrays:
            raise InputError(
                f"{name} has no `{key}` among {sorted(arrays)}. Add it, with an entry per window."
            )
    given = {key: np.ravel(arrays[key]) for key in ("y", *ID_COLUMNS, "split", "onset") if key in arrays}
    counts = counts | {key: len(values) for key, values in given.items()}
    if len(set(counts.values())) > 1:
        lengths = ", ".join(f"`{key}` {count}" for key, count in counts.items())
        raise InputError(f"{name}: lengths disagree ({lengths}). Each needs one entry per window.")
    columns = dict.fromkeys(ID_COLUMNS, np.full(counts["y"], ""))
    columns |= {key: _text(name, key, values) for key, values in given.items() if key != "onset"}
    for key in ("y", "subject"):
        if (columns[key] == "").any():
            raise InputError(f"{name}: `{key}` has empty entries. Fill them in or drop those windows.")
    given_labels = columns.pop("y").tolist()
    spelled = spellings(Counter(given_labels))
    vocabulary = {label: spelled[event_key(label)] for label in set(given_labels)}
    columns["label"] = np.array([vocabulary[label] for label in given_labels])
    if "split" in columns:
        typed, row_spelling = np.unique(columns["split"], return_inverse=True)
        columns["split"] = np.array([split_name(str(each), name) for each in typed])[row_spelling]
    if "onset" in given:
        if given["onset"].dtype.kind not in "iuf" or not np.isfinite(given["onset"]).all():
            raise InputError(f"{name}: `onset` must be finite seconds from the start of each run.")
        columns["onset"] = given["onset"].astype(float)
    return columns


def _groups(columns: Mapping[str, np.ndarray], *keys: str) -> list[np.ndarray]:
    return split_by(np.arange(len(columns["label"])), natural_codes(*(columns[key] for key in keys)))


def _runs(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """Run numbers for a file that has none: where a session's onsets repeat, each restart is a new run."""
    run = columns["run"].astype("U8")
    for rows in _groups(columns, "subject", "session"):
        onset = columns["onset"][rows]
        if len(np.unique(onset)) < len(onset):
            run[rows] = np.cumsum(np.diff(onset, prepend=np.inf) <= 0)
    return run


def _hop(earlier: np.ndarray, later: np.ndarray) -> int:
    """Samples from one (C, T) window to the next: T, unless the later starts with the earlier's end."""
    samples = earlier.shape[1]
    starts = np.flatnonzero(earlier[0, 1:-1] == later[0, 0]) + 1
    for hop in starts[(earlier[:, starts] == later[:, :1]).all(axis=0)]:
        if np.array_equal(earlier[:, hop:], later[:, :-hop], equal_nan=True):
            return int(hop) if np.ptp(earlier[:, hop:], axis=1).any() else samples
    return samples


def _onsets(signal: Signal, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """Onsets for a file that has none. Rows are in time order, and the signal shows where they overlap."""
    recording = natural_codes(columns["subject"], columns["session"], columns["run"])
    onset = np.zeros(len(recording))
    latest: dict[int, tuple[float, np.ndarray]] = {}
    for rows in _blocks(signal):
        for row, window in enumerate(signal.data[rows], start=rows.start):
            if recording[row] in latest:
                start, earlier = latest[recording[row]]
                onset[row] = start + _hop(earlier, window) / signal.sfreq
            latest[recording[row]] = onset[row], window.copy()
    return onset


def _to_microvolts(signal: Signal, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """(N,) factors, 1 or 1e6, judged for each session on its own."""
    step = max(signal.data.shape[2] // 16, 1)  # plenty of samples to tell units that are a million apart
    with np.errstate(all="ignore"):
        spread = np.concatenate(
            [signal.data[rows][..., ::step].std(axis=2, dtype=float) for rows in _blocks(signal)]
        )
    scale = np.ones(len(spread))
    for rows in _groups(columns, "subject", "session"):
        live = spread[rows][spread[rows] > 0]
        if len(live) and np.median(live) < _LARGEST_IN_VOLTS:
            scale[rows] = 1e6
    return scale
