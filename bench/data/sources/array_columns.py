"""The arrays of a windows file that say what each window is: its class, its ids and its time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.labels import ClassMap
from bench.data.metadata import ID_COLUMNS, natural_codes, split_by, split_name
from bench.data.windows import DataWarning, Signal

_BLOCK_VALUES = 4_000_000


def row_blocks(*signals: Signal) -> Iterator[slice]:
    """Slices of rows that are small enough to hold in memory."""
    values_per_row = sum(signal.data.shape[1] * signal.data.shape[2] for signal in signals)
    step = max(1, _BLOCK_VALUES // values_per_row)
    for first in range(0, signals[0].data.shape[0], step):
        yield slice(first, first + step)


def as_text(source: str, key: str, values: np.ndarray) -> np.ndarray:
    """Ids or names as text. MATLAB and pandas store integers as floats, and 1.0 means 1."""
    if values.dtype.kind == "f":
        if not np.isfinite(values).all():
            raise InputError(f"{source}: `{key}` has missing values. Fill them in or drop those windows.")
        if (values == np.round(values)).all():
            values = values.astype(np.int64)
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8")
    return np.char.strip(values.astype(str))


def read_columns(
    source: str, arrays: Mapping[str, Any], signals: Mapping[str, Signal]
) -> dict[str, np.ndarray]:
    """The columns of a chunk, for every window. `signals` are by their keys in the file."""
    for key in ("y", "subject"):
        if key not in arrays:
            raise InputError(
                f"{source} has no `{key}` among {sorted(arrays)}. Add it, with an entry per window."
            )
    given = {key: np.ravel(arrays[key]) for key in ("y", *ID_COLUMNS, "split", "onset") if key in arrays}
    _check_lengths(source, given, signals)
    onset = given.pop("onset", None)
    columns = dict.fromkeys(ID_COLUMNS, np.full(len(given["y"]), ""))
    columns |= {key: as_text(source, key, values) for key, values in given.items()}
    for key in ("y", "subject"):
        if (columns[key] == "").any():
            raise InputError(f"{source}: `{key}` has empty entries. Fill them in or drop those windows.")
    columns["label"] = columns.pop("y")
    if "split" in columns:
        typed, spelling_of_row = np.unique(columns["split"], return_inverse=True)
        columns["split"] = np.array([split_name(name, source) for name in typed.tolist()])[spelling_of_row]

    if onset is None:
        columns["onset"] = _onsets(next(iter(signals.values())), columns)
        return columns
    if onset.dtype.kind not in "iuf" or not np.isfinite(onset).all():
        raise InputError(f"{source}: `onset` must be finite seconds from the start of each run.")
    columns["onset"] = onset.astype(float)
    if "run" not in given:
        columns["run"] = _runs(columns)
    return columns


def _check_lengths(source: str, columns: Mapping[str, np.ndarray], signals: Mapping[str, Signal]) -> None:
    lengths = {key: signal.data.shape[0] for key, signal in signals.items()}
    lengths |= {key: len(values) for key, values in columns.items()}
    if len(set(lengths.values())) > 1:
        listing = ", ".join(f"`{key}` {length}" for key, length in lengths.items())
        raise InputError(f"{source}: lengths disagree ({listing}). Each needs one entry per window.")


def respelled(labels: np.ndarray, typed_events: Mapping[str, str]) -> tuple[np.ndarray, list[DataWarning]]:
    """The labels with one spelling for each class, and a warning if that joined any."""
    counts = Counter(labels.tolist())
    class_map = ClassMap.found(counts, keep_apart=typed_events)
    spellings, spelling_of_row = np.unique(labels, return_inverse=True)
    classes = np.array([class_map.class_of(name) for name in spellings.tolist()])
    return classes[spelling_of_row], class_map.merged_spellings(counts)


def _runs(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """Run numbers for a file that has none: where a session's onsets repeat, each restart is a new run."""
    run = columns["run"].astype("U8")
    session = natural_codes(columns["subject"], columns["session"])
    for rows in split_by(np.arange(len(run)), session):
        onset = columns["onset"][rows]
        if len(np.unique(onset)) < len(onset):
            starts_a_run = np.diff(onset, prepend=np.inf) <= 0
            run[rows] = np.cumsum(starts_a_run)
    return run


def _onsets(signal: Signal, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """Onsets for a file that has none. Rows are in time order, and the signal shows where they overlap."""
    recording = natural_codes(columns["subject"], columns["session"], columns["run"])
    onset = np.zeros(len(recording))
    latest: dict[int, tuple[float, np.ndarray]] = {}  # each recording's last onset and window so far
    for rows in row_blocks(signal):
        for row, window in enumerate(signal.data[rows], start=rows.start):
            if recording[row] in latest:
                start, earlier = latest[recording[row]]
                onset[row] = start + _hop(earlier, window) / signal.sfreq
            latest[recording[row]] = onset[row], window.copy()
    return onset


def _hop(earlier: np.ndarray, later: np.ndarray) -> int:
    """Samples from one (C, T) window to the next: T, unless the later starts with the earlier's end."""
    samples = earlier.shape[1]
    # Narrow the search by the first value of one channel, then by those of all.
    candidates = np.flatnonzero(earlier[0, 1:-1] == later[0, 0]) + 1
    all_channels_agree = (earlier[:, candidates] == later[:, :1]).all(axis=0)
    for hop in candidates[all_channels_agree]:
        shared = earlier[:, hop:]
        if np.array_equal(shared, later[:, :-hop], equal_nan=True):
            is_flat = not np.ptp(shared, axis=1).any()  # flat stretches are equal without overlapping
            return samples if is_flat else int(hop)
    return samples
