"""PROTEUS (NEMAR nm000290; Dreyer et al. 2026), preprocessed as the competition's organisers do."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin

from bench.core.errors import InputError
from bench.data.ingest.readers.event_tables import read_events
from bench.data.recordings import Recordings
from bench.data.sources.bids import BidsRun, find_runs
from bench.data.sources.datasets import HAMMING_LENGTH
from bench.data.sources.datasets.download import RemoteFile, downloaded
from bench.data.sources.signal_files import is_unfetched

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
_MAINS_MULTIPLES = (*range(50, 301, 50), *range(60, 301, 60))
_NOTCH_TRANSITION = 0.5  # Hz, at each side of MNE's notch
_NOTE = (
    "Each run was filtered whole and in both directions, as the organisers do: notches at the multiples of "
    "50 and 60 Hz, then 0.1-75 Hz."
)


def proteus(argument: str = "") -> Recordings:
    """PROTEUS: three mental tasks, as in the competition. Downloads itself, or reads proteus:DIR."""
    folder = Path(argument).expanduser() if argument else downloaded("proteus", _listing)
    runs = [run for run in _runs(folder) if _cued(run)]
    if not runs:
        raise InputError(
            f"{folder} has no cued run like "
            "sub-P01/ses-1/eeg/sub-P01_ses-1_task-AcquisitionGraz_run-1_eeg.edf. "
            "Check the path, or download with --data proteus."
        )
    subjects = {run.subject for run in runs}
    splits = {SPLIT.get(subject) for subject in subjects}
    official = None not in splits and "train" in splits and "test" in splits
    recordings = [
        replace(run.recording(), context=CONTEXTS[run.task], split=SPLIT[run.subject] if official else "")
        for run in runs
    ]
    defaults = {"start": 1.0, "window": 4.0, "rate": 120.0, "events": CLASSES}
    return Recordings(
        "proteus", recordings, defaults, CLASSES, [_NOTE], recipe=official_filters, verbatim=True
    )


def _runs(folder: Path) -> list[BidsRun]:
    """The runs of the first tree that has any. NeuralBench keeps the tree a few folders down."""
    for root in (folder, *sorted(folder.rglob(DATASET))):
        runs = find_runs(root)
        if runs:
            return runs
    return []


def _cued(run: BidsRun) -> bool:
    file = run.files[0]
    if run.task in CONTEXTS:
        if file.events is None:
            raise InputError(f"{file.path} has no events.tsv, which holds its labels. Download it again.")
        return True
    if file.events is None or is_unfetched(file.events):
        return False
    if any(marker.name in CLASSES for marker in read_events(file.events).markers):
        raise InputError(
            f"{file.path} has cues, but its task is none of {', '.join(CONTEXTS)}. Move it away."
        )
    return False


def official_filters(modality: str, raw: Any) -> float:
    """Notch and band-pass a whole run in place, and return how far the two filters look ahead."""
    nyquist = raw.info["sfreq"] / 2
    band_seconds, notch_seconds = HAMMING_LENGTH / _BAND[0], HAMMING_LENGTH / _NOTCH_TRANSITION
    if raw.times[-1] < band_seconds:
        raise InputError(
            f"it lasts {raw.times[-1]:.0f} s, less than the organisers' 33 s filter. Download it again."
        )
    harmonics = [multiple for multiple in _MAINS_MULTIPLES if multiple < nyquist]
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
    files = [
        _remote_file(entry, url)
        for entry in _entries(manifest)
        if entry["path"].startswith("sub-") and "task-Baseline" not in entry["path"]
    ]
    if not files:
        raise ValueError("NEMAR's manifest lists no recording")
    return files


def _entries(manifest: Any) -> list[dict[str, Any]]:
    """A manifest is a list of entries, or holds them under `files`, in a list or by path."""
    entries = manifest["files"] if isinstance(manifest, dict) else manifest
    if isinstance(entries, dict):
        return [{"path": path, **entry} for path, entry in entries.items()]
    return entries


def _remote_file(entry: dict[str, Any], url: str) -> RemoteFile:
    algorithm, _, checksum = entry["checksum"].rpartition(":")
    if not algorithm:
        algorithm = entry["checksum_algorithm"]
    # `url` may be signed for a short time only; `bytes_url` lasts.
    link = entry.get("bytes_url") or entry.get("url") or f"{DATASET}/{VERSION}/{quote(entry['path'])}"
    return RemoteFile(entry["path"], urljoin(url, link), algorithm.lower(), checksum)
