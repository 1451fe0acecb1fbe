"""One track from its file to clean samples at the target rate. Filters run forward in time only."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import mne
import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.ingest.channels import channel_key
from bench.data.ingest.readers import BREAK
from bench.data.options import Options
from bench.data.recordings import Recording, Recordings, Track

# EEG changes by a few to a few hundred microvolts in 20 ms. Outside these bounds the unit must be wrong.
_PLAUSIBLE_MICROVOLTS = (0.1, 3000.0)


@dataclass(frozen=True, eq=False)
class Clean:
    data: np.ndarray  # (stretches, C, T) float32 in µV or µmol/L; a continuous recording is one stretch
    unusable: dict[str, np.ndarray]  # by reason, (n, 2) spans in seconds; for Epochs, laid end to end
    lookahead: float
    notes: list[str]


def clean(
    track: Track,
    modality: str,
    names: Sequence[str],
    rate: float,
    recording: Recording,
    source: Recordings,
    options: Options,
) -> Clean:
    """Load and preprocess the channels `names` of a track, which is used up."""
    signal, electric = track.signal, modality == "eeg"
    own = {channel_key(name): name for name in signal.ch_names}
    if missing := [name for name in names if channel_key(name) not in own]:
        raise InputError(f"it lacks {abridged(missing)}. Leave them out with --bad-channels.")
    wanted = [own[channel_key(name)] for name in names]
    bad = _bad_channels(signal, own, recording, source, options)
    # A reference or an interpolation draws on electrodes that may not be kept.
    sources = _reference_channels(own, options) if electric else []
    if electric and (options.reference or set(bad) & set(wanted)):
        sources += _good_eeg(signal, options)
    needed = list(dict.fromkeys([*wanted, *sources]))
    signal = signal.load_data().pick(needed) if track.epoched else signal.pick(needed).load_data()

    unusable = {"holds NaN or infinite samples": _fill_gaps(signal)}
    notes: list[str] = []
    if not source.verbatim:
        unusable |= {} if track.epoched else _annotated_spans(signal)
        notes += _repair_unit(signal, recording) if electric and options.rescale else []
    notes += _interpolate(signal, [name for name in bad if name in needed], recording, options)
    lookahead = source.recipe(modality, signal) if source.recipe else 0.0
    if electric and options.reference:
        _rereference(signal, _reference_channels(own, options) or "average")
    _filter(signal, options.band if electric else options.band_fnirs, options.notch if electric else [])
    if signal.info["sfreq"] != rate:
        signal.resample(rate)
    data = signal.get_data(wanted).astype(np.float32)
    data *= np.float32(1e6)
    return Clean(data if track.epoched else data[None], unusable, lookahead, notes)


def _named(names: Sequence[str], own: dict[str, str]) -> list[str]:
    return [own[channel_key(name)] for name in names if channel_key(name) in own]


def _bad_channels(
    signal: Any, own: dict[str, str], recording: Recording, source: Recordings, options: Options
) -> list[str]:
    """Channels that are bad in this recording only, by its file or the user's table."""
    listed = options.bad_channels.get(recording.subject, []) if isinstance(options.bad_channels, dict) else []
    marked = [] if source.verbatim else signal.info["bads"]
    signal.info["bads"] = []
    return list(dict.fromkeys([*marked, *_named(listed, own)]))


def _good_eeg(signal: Any, options: Options) -> list[str]:
    everywhere = options.bad_channels if isinstance(options.bad_channels, list) else []
    bad = {channel_key(name) for name in everywhere}
    types = zip(signal.ch_names, signal.get_channel_types(), strict=True)
    return [name for name, kind in types if kind == "eeg" and channel_key(name) not in bad]


def _reference_channels(own: dict[str, str], options: Options) -> list[str]:
    names = [name for name in options.reference or () if name.casefold() != "average"]
    if missing := [name for name in names if channel_key(name) not in own]:
        raise InputError(
            f"it has no {abridged(missing)} to use as the reference. Name its channels, or average."
        )
    return _named(names, own)


def _rereference(signal: Any, reference: list[str] | str) -> None:
    if "eeg" not in signal:
        raise InputError("it has no EEG channel to re-reference. Leave the reference out.")
    signal.set_eeg_reference(reference, ch_type="eeg")


def _samples(signal: Any) -> np.ndarray:
    """The loaded samples themselves, as (stretches, C, T). MNE's public accessors would copy them."""
    return signal._data if signal._data.ndim == 3 else signal._data[None]


def _fill_gaps(signal: Any) -> np.ndarray:
    """Bridge non-finite samples, which filters would spread everywhere, and return where they were."""
    data = _samples(signal)
    gaps = np.zeros((len(data), data.shape[2]), bool)
    for stretch, channel in np.argwhere(~np.isfinite(data.sum(axis=2))):
        row = data[stretch, channel]
        missing = ~np.isfinite(row)
        known = np.flatnonzero(~missing)
        row[missing] = np.interp(np.flatnonzero(missing), known, row[known]) if len(known) else 0.0
        gaps[stretch] |= missing
    edges = np.flatnonzero(np.diff(gaps.ravel(), prepend=False, append=False))
    return edges.reshape(-1, 2) / signal.info["sfreq"]


def _annotated_spans(raw: Any) -> dict[str, np.ndarray]:
    annotations = raw.annotations
    spans = np.column_stack([annotations.onset, annotations.onset + annotations.duration]) - raw.first_time
    marked = np.array([bool(BREAK.match(name)) for name in annotations.description], bool)
    bad = np.array(
        [name.casefold().startswith("bad") and "boundary" not in name for name in annotations.description],
        bool,
    )
    # EEGLAB gives a boundary the duration of what was cut out, which is no longer in the file.
    return {
        "overlaps a span marked bad": spans[marked & bad],
        "crosses a break in the recording": spans[marked & ~bad][:, [0, 0]],
    }


def _repair_unit(signal: Any, recording: Recording) -> list[str]:
    picks = mne.pick_types(signal.info, eeg=True, eog=True, ecg=True, emg=True, exclude=())
    data, lag = _samples(signal), max(1, round(0.02 * signal.info["sfreq"]))
    stride = max(1, data.size // data.shape[1] // 2000)
    changes = np.abs(data[:, :, lag::stride][:, picks] - data[:, :, :-lag:stride][:, picks])
    typical = 1e6 * float(np.median(changes[changes > 0])) if (changes > 0).any() else 1.0
    if _PLAUSIBLE_MICROVOLTS[0] <= typical <= _PLAUSIBLE_MICROVOLTS[1]:
        return []
    power = round(np.log10(10 / typical) / 3)
    for pick in picks:
        data[:, pick] *= 1000.0**power
    return [
        f"{recording.name} was multiplied by 1e{3 * power}: in its header's unit it changes by about "
        f"{typical:.1g} µV in 20 ms, which EEG does not. rescale = false keeps it as stored."
    ]


@cache
def _standard_positions() -> dict[str, np.ndarray]:
    info = mne.create_info(mne.channels.make_standard_montage("colin27_1005").ch_names, 1.0, "eeg")
    return {channel_key(each["ch_name"]): each["loc"][:3] for each in info.set_montage("colin27_1005")["chs"]}


def _interpolate(signal: Any, bad: list[str], recording: Recording, options: Options) -> list[str]:
    """Replace bad EEG channels by spherical splines, at the file's positions or else the standard ones."""
    if not bad:
        return []
    eeg = [each for each in signal.info["chs"] if signal.get_channel_types(each["ch_name"]) == ["eeg"]]
    placed = {each["ch_name"]: each["loc"][:3] for each in eeg if np.nan_to_num(each["loc"][:3]).any()}
    if len(placed) < len(eeg):
        standard, names = _standard_positions(), [each["ch_name"] for each in eeg]
        placed = {name: standard[channel_key(name)] for name in names if channel_key(name) in standard}
    if not set(bad) <= set(placed) or len(placed) - len(bad) < 4:
        if isinstance(options.bad_channels, dict) and recording.subject in options.bad_channels:
            raise InputError(
                f"{abridged(bad)} cannot be interpolated, which takes their positions and those of 4 good "
                "EEG channels. List them in bad_channels for all subjects, to leave them out."
            )
        return [f"{recording.name} marks {abridged(bad)} as bad; they cannot be interpolated and were kept."]
    signal.set_montage(mne.channels.make_dig_montage(placed, coord_frame="head"), on_missing="ignore")
    signal.info["bads"] = bad
    unplaced = [name for name in signal.ch_names if name not in placed]
    signal.interpolate_bads(origin=(0.0, 0.0, 0.04), exclude=unplaced)
    return [f"Interpolated in {recording.name}: {abridged(bad)}."]


def _filter(signal: Any, band: tuple[float, float] | None, notch: Sequence[float]) -> None:
    """Fourth-order Butterworth filters, forward only, starting at rest on the first sample."""
    if not band and not notch:
        return
    rate, data = signal.info["sfreq"], _samples(signal)
    if (highest := max([*(band or ()), *(frequency + 1 for frequency in notch)])) >= rate / 2:
        raise InputError(
            f"at {rate:g} Hz it holds nothing at {highest:g} Hz. Keep filters below {rate / 2:g} Hz."
        )
    offset = data[:, :, :1].copy()
    data -= offset  # or a DC-coupled amplifier's offset would ring through the first seconds
    # With its edges exchanged, MNE's band-pass is a band-stop.
    for low, high in [*((frequency + 1, frequency - 1) for frequency in notch), *([band] if band else [])]:
        design = {"order": 4, "ftype": "butter", "output": "sos"}
        data[:] = mne.filter.filter_data(
            data,
            rate,
            low or None,
            high or None,
            method="iir",
            iir_params=design,
            phase="forward",
            copy=False,
        )
    if not (band and band[0]):
        data += offset
