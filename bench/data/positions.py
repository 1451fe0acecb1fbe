"""Where electrodes lie: as their file says, or else as their names in the 10-5 system do."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from bench.data.ingest.channels import channel_key, is_numbered_cap
from bench.data.windows import Position

_STANDARD_MONTAGE = "colin27_1005"
# Metres from the middle of the ears to any place on a scalp. Others are in another unit, or unknown.
_LEAST_RADIUS, _MOST_RADIUS = 0.03, 0.2
_DECIMALS = 5


def positions_of(channels: Sequence[str], in_files: Mapping[str, Position]) -> dict[str, Position]:
    """The position of each of these EEG channels that `in_files` or its name gives one."""
    by_name = {} if is_numbered_cap(channels) else standard_positions()
    known = by_name | {channel_key(name): position for name, position in in_files.items()}
    positions = {}
    for name in channels:
        if channel_key(name) in known:
            x, y, z = np.round(known[channel_key(name)], _DECIMALS).tolist()
            positions[name] = (x, y, z)
    return positions


def positions_in(signal: Any) -> dict[str, Position]:
    """The positions that an MNE object holds for its EEG channels."""
    positions = {}
    for channel, kind in zip(signal.info["chs"], signal.get_channel_types(), strict=True):
        x, y, z = channel["loc"][:3].tolist()
        if kind == "eeg" and _LEAST_RADIUS < np.linalg.norm([x, y, z]) < _MOST_RADIUS:
            positions[channel["ch_name"]] = (x, y, z)
    return positions


@cache
def standard_positions() -> dict[str, Position]:
    """The positions of the 10-5 system, by channel key."""
    import mne

    montage = mne.channels.make_standard_montage(_STANDARD_MONTAGE)
    info = mne.create_info(montage.ch_names, sfreq=1.0, ch_types="eeg").set_montage(montage)
    positions = {}
    for channel in info["chs"]:
        x, y, z = channel["loc"][:3].tolist()
        positions[channel_key(channel["ch_name"])] = (x, y, z)
    return positions
