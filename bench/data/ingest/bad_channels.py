"""Channels that are bad in one recording, and their interpolation from the others."""

from typing import Any

import mne
import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.ingest.channels import (
    as_spelled_in,
    bad_everywhere,
    bad_in_subject,
    channel_key,
    is_numbered_cap,
)
from bench.data.ingest.mne_objects import kinds_of
from bench.data.options import Options
from bench.data.positions import standard_positions
from bench.data.recordings import Recording

_HEAD_CENTRE = (0.0, 0.0, 0.04)  # metres; fitting one takes more positions than most files hold
_LEAST_GOOD_CHANNELS = 4  # for a spherical spline


def take_bad_channels(signal: Any, subject: str, options: Options, as_marked: bool) -> list[str]:
    """The channels that the user lists for this subject and, if `as_marked`, those that the file marks.

    The file's marks are cleared, since MNE would leave marked channels out of later steps.
    """
    bad = list(signal.info["bads"]) if as_marked else []
    bad += as_spelled_in(signal.ch_names, bad_in_subject(options, subject))
    signal.info["bads"] = []
    return list(dict.fromkeys(bad))


def usable_eeg(signal: Any, options: Options) -> list[str]:
    """The EEG channels that an average reference or an interpolation may draw on."""
    left_out = as_spelled_in(signal.ch_names, bad_everywhere(options))
    return [name for name, kind in kinds_of(signal).items() if kind == "eeg" and name not in left_out]


def interpolate(signal: Any, bad: list[str], recording: Recording, options: Options) -> list[str]:
    """Replace bad EEG channels by spherical splines, in place. Returns notes."""
    if not bad:
        return []
    positions = _positions(signal)
    if not set(bad) <= set(positions) or len(positions) - len(bad) < _LEAST_GOOD_CHANNELS:
        if bad_in_subject(options, recording.subject):
            raise InputError(
                f"{abridged(bad)} cannot be interpolated, which takes their positions and those of "
                f"{_LEAST_GOOD_CHANNELS} good EEG channels. "
                "List them in bad_channels for all subjects, to leave them out."
            )
        return [f"{recording.name} marks {abridged(bad)} as bad; they cannot be interpolated and were kept."]
    signal.set_montage(mne.channels.make_dig_montage(positions, coord_frame="head"), on_missing="ignore")
    signal.info["bads"] = bad
    unplaced = [name for name in signal.ch_names if name not in positions]
    signal.interpolate_bads(origin=_HEAD_CENTRE, exclude=unplaced)
    return [f"Interpolated in {recording.name}: {abridged(bad)}."]


def _positions(signal: Any) -> dict[str, np.ndarray]:
    """Where the EEG channels lie: as in the file if it places them all, or else at the standard positions."""
    kinds = kinds_of(signal)
    in_file = {
        channel["ch_name"]: channel["loc"][:3]
        for channel in signal.info["chs"]
        if kinds[channel["ch_name"]] == "eeg"
    }
    # MNE writes an unknown position as zeros or as NaN.
    if all(np.nan_to_num(position).any() for position in in_file.values()):
        return in_file
    if is_numbered_cap(in_file):
        return {}
    standard = standard_positions()
    return {name: np.array(standard[channel_key(name)]) for name in in_file if channel_key(name) in standard}
