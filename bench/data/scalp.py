"""Where electrodes lie on a flat map of the scalp, from their names or their measured positions.

The map looks down on the head: Cz is the origin, the nose is along +y and the right ear along +x. The ring
through Fpz, T7, Oz and T8 has radius 1.
"""

import math
import re
from collections.abc import Mapping, Sequence

from bench.data.ingest.channels import ROWS, channel_key, is_numbered_cap

Place = tuple[float, float]

_STEPS_FORWARD = {row.casefold(): steps for row, steps in ROWS.items()}
_STEPS_TO_RING = 4
_STEP = math.radians(18)  # 10% of a half circle
_NAME = re.compile(r"([a-z]+?)(?:z|(\d{1,2})(h?))(?:-[am][12])?")  # an ear as reference may follow
_MIDDLE_OF_HEAD = (0.0, 0.015, 0.0)  # metres in MNE's head frame, whose origin lies a little behind Cz


def places(channels: Sequence[str], positions: Mapping[str, Sequence[float]]) -> dict[str, Place]:
    """The place of each channel that has one. `positions` holds (x, y, z) in metres, in MNE's head frame."""
    located = {name: _place_by_position(positions[name]) for name in channels if name in positions}
    if is_numbered_cap(channels):
        return located if len(located) > len(channels) / 2 else {}
    for name in channels:
        place = _place_by_name(name)
        if place is not None:
            located[name] = place
    return located


def place_of(site: str) -> Place:
    """The place of a standard site, such as "Fp1"."""
    place = _place_by_name(site)
    if place is None:
        raise ValueError(f"{site} is no site of the 10-5 system")
    return place


def _place_by_name(name: str) -> Place | None:
    parts = _NAME.fullmatch(channel_key(name))
    if parts is None or parts[1] not in _STEPS_FORWARD:
        return None
    row = _STEPS_FORWARD[parts[1]]
    midline = row / _STEPS_TO_RING
    if parts[2] is None:
        return 0.0, midline
    number = int(parts[2])
    side = -1 if number % 2 else 1
    steps_out = (number + 1) // 2 - (0.5 if parts[3] else 0)
    if abs(row) >= _STEPS_TO_RING:  # Fp1, O1 and I1 lie on a ring themselves, one step from the midline
        angle = _STEP * min(steps_out, 2)
        return side * abs(midline) * math.sin(angle), midline * math.cos(angle)
    # A row runs from the midline to its electrode 7 or 8 on the ring; 9 and 10 lie below that.
    ring_x, ring_y = math.cos(row * _STEP), math.sin(row * _STEP)
    share = steps_out / _STEPS_TO_RING
    if share > 1:
        return side * share * ring_x, share * ring_y
    return side * share * ring_x, midline + share * (ring_y - midline)


def _place_by_position(position: Sequence[float]) -> Place:
    x, y, z = (coordinate - middle for coordinate, middle in zip(position, _MIDDLE_OF_HEAD, strict=True))
    radius = math.atan2(math.hypot(x, y), z) / (_STEPS_TO_RING * _STEP)
    from_nose = math.atan2(x, y)
    return radius * math.sin(from_nose), radius * math.cos(from_nose)
