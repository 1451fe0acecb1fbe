"""An MNE object to tracks: one for each modality, with its events."""

from dataclasses import replace
from typing import Any

from bench.data.ingest.events import Events, events_of
from bench.data.ingest.haemoglobin import CONVERSION_NOTE, to_haemoglobin
from bench.data.ingest.mne_objects import kinds_of
from bench.data.recordings import Marker, Track

_OPTICAL_KINDS = ("fnirs_cw_amplitude", "fnirs_od", "hbo", "hbr")


def tracks(signal: Any, markers: list[Marker] | None = None) -> dict[str, Track]:
    """An MNE Raw or Epochs object, which this may change, by modality. `markers` replace its events."""
    events = events_of(signal) if markers is None else Events(markers)
    whole = Track(signal, events.markers, lost=events.lost)
    kinds = kinds_of(signal)
    optical = [name for name, kind in kinds.items() if kind in _OPTICAL_KINDS]
    if not optical:
        return {"eeg": whole}
    by_modality = {"fnirs": _as_haemoglobin(replace(whole, signal=signal.copy().pick(optical)))}
    if "eeg" in kinds.values():
        by_modality["eeg"] = replace(whole, signal=signal.drop_channels(optical))
    return by_modality


def _as_haemoglobin(track: Track) -> Track:
    if "hbo" in track.signal or "hbr" in track.signal:
        return track
    return replace(track, signal=to_haemoglobin(track.signal), notes=[CONVERSION_NOTE], from_light=True)
