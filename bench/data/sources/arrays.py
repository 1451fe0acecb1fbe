"""Arrays under the keys of a windows file: checked, put in microvolts and given a clock."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError, unknown_name
from bench.core.text import abridged
from bench.data.export import KEY_SUFFIXES, FileFacts
from bench.data.identifiers import misspelt
from bench.data.ingest import channels
from bench.data.labels import cases_kept_apart
from bench.data.metadata import ID_COLUMNS
from bench.data.options import SELECTING, TASK_FACTS, Options, parse_options
from bench.data.paradigms import task_options, with_task_facts
from bench.data.selection import selected, selection_options
from bench.data.side_signals import BEFORE_CUE, EYES, SIDE_SIGNALS
from bench.data.sources.array_columns import as_text, read_columns, respelled, row_blocks
from bench.data.sources.array_signals import InspectedSignal, Sessions, inspect_signal, repairs, tidied
from bench.data.store import Chunk, Source, stored
from bench.data.windows import DataWarning, Facts, Signal, Windows

SIGNAL_KEYS = {modality: f"X{suffix}" for modality, suffix in KEY_SUFFIXES.items()}
KEYS = (
    *(key + suffix for suffix in KEY_SUFFIXES.values() for key in ("X", "sfreq", "ch_names")),
    *("y", *ID_COLUMNS, "onset", "split", "tmin", "facts"),
    *(f"{key}_{name}" for name in SIDE_SIGNALS for key in ("X", "ch_names")),
)
_OPTIONS = (*SELECTING, *TASK_FACTS, "rescale")


def from_arrays(**arrays: Any) -> Windows:
    """Make windows of arrays in memory.

    Args:
        **arrays: `X` (N, C, T), `sfreq`, `y`, `subject` and the other keys of a windows file. The source
            options that apply to such a file, such as `channels` and `paradigm`, may be given too.

    Returns:
        The windows, which every function takes as its `data`.

    Examples:
        >>> X = np.random.default_rng(0).normal(0, 10, (4, 2, 200))
        >>> bench.from_arrays(X=X, sfreq=100, y=[0, 1, 0, 1], subject=[1, 1, 2, 2]).metadata.classes
        ('0', '1')
    """
    given, options = {}, {}
    for key, value in arrays.items():
        if key not in (*KEYS, *_OPTIONS):
            raise unknown_name("argument", key, (*KEYS, *_OPTIONS))
        if value is None:
            continue
        if key in _OPTIONS:
            options[key] = value
        else:
            array = np.asarray(value)
            given[key] = array.astype(str) if array.dtype.hasobject else array
    windows = array_windows("arrays", partial(array_chunks, "arrays", given), options, contents=given)
    return with_task_facts(windows, task_options(options))


def array_windows(
    name: str,
    read: Callable[[Options], Iterable[Chunk]],
    given: Mapping[str, Any],
    files: Sequence[Path] = (),
    contents: Any = None,
) -> Windows:
    """The arrays that `read` gives, stored, under the user's options. `files` or `contents` identify them."""
    selection = selection_options({key: value for key, value in given.items() if key != "rescale"}, name)
    options = parse_options({key: given.get(key) for key in ("channels", "rename", "events", "rescale")})
    # Reading keeps what these options may ask for, and the selection then applies them.
    settings = [contents, options.model_dump(exclude={"events"}), cases_kept_apart(options.events or ())]
    windows = stored(Source(name, partial(read, options), files, settings))
    return stored(selected(windows, selection)) if selection.given() else windows


def array_chunks(name: str, arrays: Mapping[str, Any], options: Options) -> Iterator[Chunk]:
    """Blocks of rows. A signal needs only `shape`, `dtype` and slices, so it may stay on disk."""
    signals = _signals(name, arrays)
    columns = read_columns(name, arrays, {SIGNAL_KEYS[modality]: signals[modality] for modality in signals})
    # In a file that bench wrote, the channels and the classes were settled when it was written.
    is_settled = "facts" in arrays
    facts = FileFacts.model_validate_json(str(arrays["facts"])) if is_settled else FileFacts()
    if not is_settled:
        signals = {modality: tidied(signal, name) for modality, signal in signals.items()}
        columns["label"], facts.warnings = respelled(columns["label"], options.events or {})
    if "tmin" in arrays:
        facts.window_start = _number(name, arrays, "tmin", "the seconds from the event to the first sample")
    yield Chunk(name, facts=facts, classes=facts.classes)

    sessions = Sessions.of(columns, name)
    inspected = {
        modality: inspect_signal(signal, modality, sessions, options) for modality, signal in signals.items()
    }
    kept = {modality: list(each.kinds) for modality, each in inspected.items()}
    if not is_settled:
        kept = _kept_channels(name, inspected, options)
    for modality, each in inspected.items():
        yield Chunk(name, facts=_channel_facts(each.kinds, kept[modality], options))
        yield Chunk(name, facts=repairs(each, modality, name))

    side_signals = _side_signals(name, arrays, signals["eeg"]) if "eeg" in signals else {}
    for rows in row_blocks(*signals.values()):
        parts, side_parts = _read_block(inspected, kept, rows)
        side_parts |= {key: replace(signal, data=signal.data[rows]) for key, signal in side_signals.items()}
        block_columns = {key: column[rows] for key, column in columns.items()}
        yield Chunk(name, parts, block_columns, side_signals=side_parts)


def _kept_channels(
    source: str, inspected: Mapping[str, InspectedSignal], options: Options
) -> dict[str, list[str]]:
    """By modality, the brain channels and any others that the user asks for, by their names in the file."""
    kept = {}
    all_kinds: dict[str, str] = {}
    for modality, each in inspected.items():
        new_names = dict(zip(each.kinds, channels.renamed(list(each.kinds), options), strict=True))
        kinds = {new_names[name]: kind for name, kind in each.kinds.items()}
        wanted = channels.chosen(kinds, Options()) + channels.chosen(kinds, options)
        kept[modality] = [name for name in each.kinds if new_names[name] in wanted]
        all_kinds = kinds | all_kinds
    if not any(kept.values()):
        raise channels.nothing_chosen(all_kinds, source)
    return kept


def _channel_facts(kinds: Mapping[str, str], kept: Sequence[str], options: Options) -> Facts:
    facts = Facts(eog_channels=[name for name, kind in kinds.items() if kind == "eog"])
    if options.channels:
        return facts
    left_out = [name for name in kinds if name not in kept]
    if left_out:
        facts.notes.append(channels.left_out_note(left_out, kinds))
    triggers = [name for name in kept if kinds[name] == "stim"]
    if triggers:
        sentence = (
            f"The windows hold the trigger channel {abridged(triggers)}, which may give the class away. "
            "Name the others with --channels."
        )
        facts.warnings.append(DataWarning(code="trigger-channel", sentence=sentence))
    return facts


def _read_block(
    inspected: Mapping[str, InspectedSignal], kept: Mapping[str, Sequence[str]], rows: slice
) -> tuple[dict[str, Signal], dict[str, Signal]]:
    """The kept channels by modality, and as a side signal the eye channels that are left out."""
    signals, side_signals = {}, {}
    for modality, each in inspected.items():
        names = kept[modality]
        if not names:
            continue
        data = each.read(rows)
        signals[modality] = each.part(data, names)
        eyes = [name for name, kind in each.kinds.items() if kind == "eog" and name not in names]
        if modality == "eeg" and eyes:
            side_signals[EYES] = each.part(data, eyes)
    return signals, side_signals


def _signals(name: str, arrays: Mapping[str, Any]) -> dict[str, Signal]:
    for key in arrays:
        meant = misspelt(key, KEYS, arrays)
        if meant:
            raise InputError(f"{name} has the key `{key}`. If it means `{meant}`, rename it.")
    signals = {modality: _signal(name, arrays, key) for modality, key in SIGNAL_KEYS.items() if key in arrays}
    if not signals:
        raise InputError(f"{name} has no signal among {sorted(arrays)}. Add `X` for EEG, `X_fnirs`, or both.")
    return signals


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


def _signal(name: str, arrays: Mapping[str, Any], key: str) -> Signal:
    data, suffix = arrays[key], key.removeprefix("X")
    if len(data.shape) != 3 or 0 in data.shape or data.dtype.kind not in "iuf":
        raise InputError(
            f"{name}: `{key}` must be real numbers of shape (windows, channels, samples), "
            f"not {data.dtype} of shape {data.shape}."
        )
    rate = _number(name, arrays, f"sfreq{suffix}", f"the sampling rate of `{key}` in Hz", positive=True)
    numbered = [f"ch{number + 1}" for number in range(data.shape[1])]
    names_key = f"ch_names{suffix}"
    names = as_text(name, names_key, np.ravel(arrays.get(names_key, numbered)))
    if len(names) != data.shape[1]:
        raise InputError(
            f"{name}: `{names_key}` has {len(names)} names, but `{key}` has {data.shape[1]} channels. "
            f"`{key}` must be (windows, channels, samples)."
        )
    return Signal(data, rate, tuple(names.tolist()))


def _number(name: str, arrays: Mapping[str, Any], key: str, meaning: str, positive: bool = False) -> float:
    values = np.ravel(arrays.get(key, []))
    is_one_number = values.size == 1 and values.dtype.kind in "iuf" and np.isfinite(values[0])
    if not is_one_number or (positive and values[0] <= 0):
        kind = "positive number" if positive else "number"
        raise InputError(f"{name}: `{key}` must be one {kind}, {meaning}.")
    return float(values[0])
