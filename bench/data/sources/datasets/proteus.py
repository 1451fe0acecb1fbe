"""PROTEUS (NEMAR nm000290; Dreyer et al. 2026), preprocessed as the competition's organisers do."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin

from bench.core.errors import InputError
from bench.data.ingest.event_tables import read_events
from bench.data.recordings import Recordings
from bench.data.sources.bids import BidsRun, find_runs
from bench.data.sources.datasets.download import RemoteFile, downloaded

URL = "https://data.nemar.org"
DATASET, VERSION = "nm000290", "v1.0.0"
CLASSES = ("mi", "sub", "word")
CONTEXTS = {
    "AcquisitionGraz": "Graz",
    "OnlineRawGraz": "Graz",
    "AcquisitionBH": "BrainHero",
    "OnlineRawBH": "BrainHero",
}
# The organisers' split of the ten subjects. It is written out so that it holds for part of the data too.
SPLIT = {f"P{number:02}": "train" for number in range(1, 11)}
SPLIT |= {"P04": "test", "P09": "test", "P05": "validation", "P08": "validation"}
_BAND = (0.1, 75.0)
_HAMMING = 3.3  # MNE's FIR filters last this many seconds, over their narrowest transition in Hz
_NOTE = (
    "Each run was filtered whole and in both directions, as the organisers do: notches at the multiples of "
    "50 and 60 Hz, then 0.1-75 Hz."
)


def proteus(argument: str = "") -> Recordings:
    """PROTEUS: three mental tasks, as in the competition. Downloads itself, or reads proteus:DIR."""
    folder = Path(argument).expanduser() if argument else downloaded("proteus", _listing)
    # NeuralBench keeps the tree a few folders down.
    trees = (find_runs(root) for root in (folder, *sorted(folder.rglob(DATASET))))
    runs = [run for run in next(filter(None, trees), []) if _cued(run)]
    if not runs:
        raise InputError(
            f"{folder} has no cued run like "
            "sub-P01/ses-1/eeg/sub-P01_ses-1_task-AcquisitionGraz_run-1_eeg.edf. "
            "Check the path, or download with --data proteus."
        )
    subjects = {run.subject for run in runs}
    official = subjects <= SPLIT.keys() and {"train", "test"} <= {SPLIT[subject] for subject in subjects}
    recordings = [
        replace(run.recording(), context=CONTEXTS[run.task], split=SPLIT[run.subject] if official else "")
        for run in runs
    ]
    defaults = {"start": 1.0, "window": 4.0, "rate": 120.0, "events": CLASSES}
    return Recordings(
        "proteus", recordings, defaults, CLASSES, [_NOTE], recipe=_official_filters, verbatim=True
    )


def _cued(run: BidsRun) -> bool:
    file = run.files[0]
    if run.task in CONTEXTS:
        if file.events is None:
            raise InputError(f"{file.path} has no events.tsv, which holds its labels. Download it again.")
        return True
    if file.events and any(marker.name in CLASSES for marker in read_events(file.events)):
        raise InputError(
            f"{file.path} has cues, but its task is none of {', '.join(CONTEXTS)}. Move it away."
        )
    return False


def _official_filters(modality: str, raw: Any) -> float:
    """Notch and band-pass a whole run in place, and return how far the two filters look ahead."""
    nyquist = raw.info["sfreq"] / 2
    band_seconds, notch_seconds = _HAMMING / _BAND[0], _HAMMING / 0.5
    if raw.times[-1] < band_seconds:
        raise InputError(
            f"it lasts {raw.times[-1]:.0f} s, less than the organisers' 33 s filter. Download it again."
        )
    harmonics = [
        multiple for mains in (50, 60) for multiple in range(mains, 301, mains) if multiple < nyquist
    ]
    if harmonics:
        raw.notch_filter(harmonics, picks="all", phase="zero", filter_length="auto")
    high = _BAND[1] if _BAND[1] < nyquist else None
    raw.filter(_BAND[0], high, picks="all", skip_by_annotation=("edge", "bad_acq_skip"))
    return round((band_seconds + notch_seconds) / 2, 6)


def _listing(get: Callable[[str], bytes]) -> list[RemoteFile]:
    """The files of the pinned version, from NEMAR's index and manifest, less the baselines' signals."""
    url = os.environ.get("BENCH_PROTEUS_URL", URL).rstrip("/") + "/"
    versions = {entry["version"]: entry for entry in json.loads(get(f"{url}{DATASET}/"))["versions"]}
    manifest = json.loads(get(urljoin(url, versions[VERSION]["manifest_url"])))
    entries = manifest["files"] if isinstance(manifest, dict) else manifest
    if isinstance(entries, dict):
        entries = [{"path": path, **entry} for path, entry in entries.items()]
    files = []
    for entry in entries:
        path = entry["path"]
        if path.startswith("sub-") and "task-Baseline" not in path:
            algorithm, _, checksum = entry["checksum"].rpartition(":")
            # `url` may be signed for a short time only; `bytes_url` lasts.
            link = entry.get("bytes_url") or entry.get("url") or f"{DATASET}/{VERSION}/{quote(path)}"
            files.append(
                RemoteFile(
                    path, urljoin(url, link), (algorithm or entry["checksum_algorithm"]).lower(), checksum
                )
            )
    if not files:
        raise ValueError("NEMAR's manifest lists no recording")
    return files
