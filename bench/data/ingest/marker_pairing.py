"""EEG and fNIRS of one run start at different moments, so their markers say which times belong together."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bench.core.errors import InputError

UNPAIRED = -1
TOLERANCE = 0.3  # seconds: a few fNIRS samples, and far less than the time between trials
_LEADING_MARKERS = 12  # at the start of each list; one true pair is sought among them
_LEAST_MARKERS_AT_AN_OFFSET = 3  # after a jump of the clock, for the jump to be believed
_DRIFT_GAIN = 0.25  # the share of each pair's error by which the offset is corrected


def pair(
    eeg: np.ndarray, eeg_names: Sequence[str], fnirs: np.ndarray, fnirs_names: Sequence[str]
) -> np.ndarray:
    """For each EEG marker, the index of its fNIRS marker or UNPAIRED. Both lists are in time order."""
    eeg_codes, fnirs_codes = np.array(eeg_names, str), np.array(fnirs_names, str)
    if len(eeg) == len(fnirs) and _offset_holds(fnirs - eeg) and _codes_agree(eeg_codes, fnirs_codes):
        return np.arange(len(eeg))

    # A marker is missing, or the devices use different codes: find the offset that pairs the most.
    differences = fnirs[:_LEADING_MARKERS, np.newaxis] - eeg[:_LEADING_MARKERS]
    offsets = np.unique(differences.round(2))
    pairings = [_pair_at_offset(eeg, fnirs, offset) for offset in offsets]
    pair_counts = np.array([_count_pairs(partners, eeg_codes, fnirs_codes) for partners in pairings])
    least_pairs = max(2, min(len(eeg), len(fnirs)) / 2)
    if len(offsets) == 0 or pair_counts.max() < least_pairs:
        raise InputError(
            f"its {len(eeg)} EEG and {len(fnirs)} fNIRS markers do not line up at any offset. "
            "Check that both files are of one run, and map each device's codes to classes with --events."
        )
    best_offsets = offsets[pair_counts == pair_counts.max()]
    if np.ptp(best_offsets) > 2 * TOLERANCE:
        raise InputError(
            f"its {len(eeg)} EEG and {len(fnirs)} fNIRS markers line up equally well at several offsets. "
            "Map each device's codes to classes with --events, or restore the missing markers."
        )
    return pairings[int(pair_counts.argmax())]


def _offset_holds(offsets: np.ndarray) -> bool:
    """Whether the offset between the k-th markers stays as it is, or jumps for good."""
    jumps = np.flatnonzero(np.abs(np.diff(offsets)) > TOLERANCE) + 1
    if len(jumps) == 0:
        return True
    # An offset that is brief, or that comes back, means that each device lost another marker.
    stretches = np.split(offsets, jumps)
    is_brief = any(len(stretch) < _LEAST_MARKERS_AT_AN_OFFSET for stretch in stretches)
    comes_back = any(
        abs(earlier[-1] - later[0]) <= TOLERANCE for earlier, later in combinations(stretches, 2)
    )
    return not is_brief and not comes_back


def _share_codes(eeg_codes: np.ndarray, fnirs_codes: np.ndarray) -> bool:
    return not set(eeg_codes).isdisjoint(fnirs_codes)


def _codes_agree(eeg_codes: np.ndarray, fnirs_codes: np.ndarray) -> bool:
    """Whether the k-th codes are equal or, if the devices share none, each fNIRS code means one EEG code."""
    if _share_codes(eeg_codes, fnirs_codes):
        return bool((eeg_codes == fnirs_codes).all())
    code_pairs = set(zip(eeg_codes, fnirs_codes, strict=True))
    return len(code_pairs) == len(set(fnirs_codes))


def _count_pairs(partners: np.ndarray, eeg_codes: np.ndarray, fnirs_codes: np.ndarray) -> int:
    """Where the devices share codes, only pairs of equal codes count."""
    paired = partners != UNPAIRED
    if _share_codes(eeg_codes, fnirs_codes):
        paired &= fnirs_codes[partners] == eeg_codes
    return int(paired.sum())


def _pair_at_offset(eeg: np.ndarray, fnirs: np.ndarray, offset: float) -> np.ndarray:
    """Pair each EEG marker with the nearest fNIRS marker. The offset follows the clocks' slow drift."""
    partners = np.full(len(eeg), UNPAIRED)
    midpoints = (fnirs[1:] + fnirs[:-1]) / 2
    for index, time in enumerate(eeg):
        nearest = int(np.searchsorted(midpoints, time + offset))
        error = fnirs[nearest] - time - offset
        if abs(error) <= TOLERANCE:
            partners[index] = nearest
            offset += _DRIFT_GAIN * error
    return partners
