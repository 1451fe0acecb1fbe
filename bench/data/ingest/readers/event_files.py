"""MNE's own files of events, such as NAME-eve.fif, which count samples where a table counts seconds."""

import re
from pathlib import Path
from typing import Any

from bench.data.ingest.readers.contents import stem_of
from bench.data.recordings import Marker

_ENDINGS = ("-eve.fif", "_eve.fif", "-eve.fif.gz", "-eve.txt", "_eve.txt", "-eve.lst", ".eve")
_RECORDING_ENDING = re.compile(r"(?i)[-_](raw|eeg)$")


def is_event_file(path: Path) -> bool:
    return path.name.lower().endswith((*_ENDINGS, ".fif", ".fif.gz"))


def event_file_beside(recording: Path) -> Path | None:
    """For `NAME_raw.fif`, `NAME_raw-eve.fif` or else `NAME-eve.fif`."""
    stem = stem_of(recording)
    for name in (stem, _RECORDING_ENDING.sub("", stem)):
        for ending in _ENDINGS:
            if (recording.parent / f"{name}{ending}").is_file():
                return recording.parent / f"{name}{ending}"
    return None


def read_event_file(path: Path, raw: Any) -> list[Marker]:
    """The events, named by their codes. Their samples count from where acquisition began, before any crop."""
    import mne

    markers = [
        Marker((sample - int(raw.first_samp)) / raw.info["sfreq"], str(code))
        for sample, _, code in mne.read_events(path).tolist()
        if code != 0
    ]
    return sorted(markers, key=lambda marker: marker.onset)
