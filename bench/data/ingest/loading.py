"""One track from its file into memory: the needed channels, in the right unit, with faults mended."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.ingest.bad_channels import interpolate, take_bad_channels, usable_eeg
from bench.data.ingest.channels import absent_from, as_spelled_in, empty_note, reference_channels
from bench.data.ingest.mne_objects import is_epoched, loaded_samples
from bench.data.ingest.spans import annotated_spans, bridge_non_finite, empty_channels
from bench.data.ingest.units import distance_error, repair_concentrations, repair_unit
from bench.data.options import Options
from bench.data.recordings import Recording, Track
from bench.data.windows import Rescaling


@dataclass(frozen=True, eq=False)
class Loaded:
    signal: Any  # MNE Raw or Epochs, in volts or mol/L; holds `kept` and what the reference draws on
    kept: list[str]  # the channels of the windows, in their order and as this recording spells them
    reference: list[str]  # the channels that the user named as the reference; none for the average
    unusable: dict[str, np.ndarray]  # by reason, (n, 2) spans in seconds; epochs are laid end to end
    notes: list[str]
    rescaled: list[Rescaling]


def load_track(
    track: Track, modality: str, names: Sequence[str], recording: Recording, options: Options, verbatim: bool
) -> Loaded:
    """Load the channels `names` of a track, which is used up. `verbatim` is as in `Recordings`."""
    signal = track.signal
    missing = absent_from(signal.ch_names, names)
    if missing:
        raise InputError(f"it lacks {abridged(missing)}. Leave them out with --bad-channels.")
    kept = as_spelled_in(signal.ch_names, names)
    bad = take_bad_channels(signal, recording.subject, options, as_marked=not verbatim)
    reference = _reference_in(signal, options) if modality == "eeg" else []

    # All optodes are judged together, since the kept ones may be short channels.
    distance_factor = distance_error(signal) if track.from_light else 1.0

    # A reference or an interpolation draws on electrodes that may not be kept.
    needed = [*kept, *reference]
    if modality == "eeg" and (options.reference or set(bad) & set(kept)):
        needed += usable_eeg(signal, options)
    _load_channels(signal, list(dict.fromkeys(needed)))

    empty = [] if verbatim else _clear_empty_channels(signal)
    unusable = {"holds NaN or infinite samples": bridge_non_finite(signal)}
    if not verbatim and not track.epoched:
        unusable |= annotated_spans(signal)

    rescaled = []
    if options.rescale and track.from_light:
        rescaled = repair_concentrations(signal, distance_factor, recording.name)
    elif options.rescale and not verbatim:
        rescaled = repair_unit(signal, modality, recording.name)
    notes = [f"{rescaling.sentence} rescale = false keeps them as stored." for rescaling in rescaled]
    if empty:
        notes.append(empty_note(empty, recording.name))
    if modality == "eeg":
        bad += [name for name in empty if name not in bad and name in usable_eeg(signal, options)]
    notes += interpolate(signal, [name for name in bad if name in needed], recording, options)
    return Loaded(signal, kept, reference, unusable, notes, rescaled)


def _load_channels(signal: Any, names: list[str]) -> None:
    if is_epoched(signal):
        signal.load_data().pick(names)  # MNE picks from epochs only once they are loaded
    else:
        signal.pick(names).load_data()


def _clear_empty_channels(signal: Any) -> list[str]:
    """Fill the channels that have no signal with zeros, so that they cost no window, and return them."""
    empty = empty_channels(signal)
    for name in empty:
        loaded_samples(signal)[:, signal.ch_names.index(name)] = 0.0
    return empty


def _reference_in(signal: Any, options: Options) -> list[str]:
    names = reference_channels(options)
    missing = absent_from(signal.ch_names, names)
    if missing:
        raise InputError(
            f"it has no {abridged(missing)} to use as the reference. Name its channels, or average."
        )
    return as_spelled_in(signal.ch_names, names)
