"""An MNE object to tracks: one for each modality, with its events."""

from typing import Any

from bench.data.ingest.events import markers_of
from bench.data.ingest.haemoglobin import CONVERSION_NOTE, to_haemoglobin
from bench.data.ingest.mne_objects import kinds_of
from bench.data.recordings import Marker, Track

_OPTICAL_KINDS = ("fnirs_cw_amplitude", "fnirs_od", "hbo", "hbr")


def tracks(signal: Any, markers: list[Marker] | None = None) -> dict[str, Track]:
    """An MNE Raw or Epochs object, which this may change, by modality. `markers` replace its events."""
    if markers is None:
        markers = markers_of(signal)
    kinds = kinds_of(signal)
    optical = [name for name, kind in kinds.items() if kind in _OPTICAL_KINDS]
    if not optical:
        return {"eeg": Track(signal, markers)}
    by_modality = {"fnirs": _fnirs_track(signal.copy().pick(optical), markers)}
    if "eeg" in kinds.values():
        by_modality["eeg"] = Track(signal.drop_channels(optical), markers)
    return by_modality


def _fnirs_track(signal: Any, markers: list[Marker]) -> Track:
    if "hbo" in signal or "hbr" in signal:
        return Track(signal, markers)
    return Track(to_haemoglobin(signal), markers, notes=[CONVERSION_NOTE])
