"""One track from its file into memory: the needed channels, in the right unit, with faults mended."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.ingest.bad_channels import interpolate, take_bad_channels, usable_eeg
from bench.data.ingest.channels import absent_from, as_spelled_in
from bench.data.ingest.spans import annotated_spans, bridge_non_finite
from bench.data.ingest.units import repair_unit
from bench.data.options import Options
from bench.data.recordings import Recording, Track


@dataclass(frozen=True, eq=False)
class Loaded:
    signal: Any  # MNE Raw or Epochs, in volts or mol/L; holds `kept` and what the reference draws on
    kept: list[str]  # the channels of the windows, in their order and as this recording spells them
    reference: list[str]  # the channels that the user named as the reference; none for the average
    unusable: dict[str, np.ndarray]  # by reason, (n, 2) spans in seconds; epochs are laid end to end
    notes: list[str]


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
    reference = _reference_channels(signal, options) if modality == "eeg" else []

    # A reference or an interpolation draws on electrodes that may not be kept.
    needed = [*kept, *reference]
    if modality == "eeg" and (options.reference or set(bad) & set(kept)):
        needed += usable_eeg(signal, options)
    needed = list(dict.fromkeys(needed))
    if track.epoched:
        signal.load_data().pick(needed)  # MNE picks from epochs only once they are loaded
    else:
        signal.pick(needed).load_data()

    unusable = {"holds NaN or infinite samples": bridge_non_finite(signal)}
    if not verbatim and not track.epoched:
        unusable |= annotated_spans(signal)
    notes = []
    if not verbatim and modality == "eeg" and options.rescale:
        notes += repair_unit(signal, recording.name)
    notes += interpolate(signal, [name for name in bad if name in needed], recording, options)
    return Loaded(signal, kept, reference, unusable, notes)


def _reference_channels(signal: Any, options: Options) -> list[str]:
    names = [name for name in options.reference or () if name.casefold() != "average"]
    missing = absent_from(signal.ch_names, names)
    if missing:
        raise InputError(
            f"it has no {abridged(missing)} to use as the reference. Name its channels, or average."
        )
    return as_spelled_in(signal.ch_names, names)
