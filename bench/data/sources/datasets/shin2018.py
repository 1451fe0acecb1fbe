"""Shin et al. 2018: n-back, discrimination/selection response and word generation, in EEG and fNIRS."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations_with_replacement, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.recordings import Recording, Recordings, Track
from bench.data.sources.datasets import bbci

_SESSIONS = 3
_MOST_MISSING = 6  # markers that one device may lack
_LONGEST_BLOCK_SECONDS = 55.0  # 20 stimuli take about 44 s, and the next block starts 20 s later
_CLEAR_JUMP = 5  # times the usual step from one sample to the next


@dataclass(frozen=True)
class _Task:
    file: str
    seconds: float  # of a trial
    block_seconds: float  # from a shared marker to the end of its trial or block
    blocks: Mapping[str, Mapping[int, str]]  # by modality, the codes of the markers that both devices have
    stimuli: Mapping[int, str] | None = None  # the EEG's codes, if trials lie within blocks


_NBACK = _Task(
    file="nback",
    seconds=40.0,
    block_seconds=44.0,
    blocks={
        "eeg": {112: "0-back", 128: "2-back", 144: "3-back"},
        "fnirs": {7: "0-back", 8: "2-back", 9: "3-back"},
    },
)
_DSR = _Task(
    file="dsr",
    seconds=2.5,
    block_seconds=46.0,
    blocks={"eeg": {48: "block"}, "fnirs": {3: "block"}},
    stimuli={16: "go", 32: "no-go"},
)
_WG = _Task(
    file="wg",
    seconds=10.0,
    block_seconds=10.0,
    blocks={"eeg": {16: "word", 32: "baseline"}, "fnirs": {1: "word", 2: "baseline"}},
)


def nback(argument: str) -> Recordings:
    """Shin 2018: blocks of 0-back, 2-back and 3-back. Needs :DIR."""
    return _recordings(argument, _NBACK)


def dsr(argument: str) -> Recordings:
    """Shin 2018: go against no-go stimuli. Needs :DIR."""
    return _recordings(argument, _DSR)


def word_generation(argument: str) -> Recordings:
    """Shin 2018: word generation against baseline. Needs :DIR."""
    return _recordings(argument, _WG)


def _recordings(argument: str, task: _Task) -> Recordings:
    name = f"shin2018-{task.file}"
    if not argument:
        raise InputError(
            f"{name} needs its folder, as in {name}:DIR. "
            "Get the files from doc.ml.tu-berlin.de/simultaneous_EEG_NIRS."
        )
    folder = Path(argument).expanduser()
    files = _find(folder, task)
    if task.stimuli and not any("eeg" in by_modality for by_modality in files.values()):
        raise InputError(
            f"{folder} has no EEG files, which alone mark the stimuli of {name}. Unpack them too."
        )
    load = lru_cache(maxsize=4)(bbci.load_struct)  # one subject's files, which hold all three sessions
    recordings = []
    for subject, by_modality in sorted(files.items()):
        paths = [file for path in by_modality.values() for file in (path, _marker_file(path))]
        for session in range(_SESSIONS):
            opener = partial(_open, load, by_modality, session, task)
            title = f"{subject}, session {session + 1}"
            recordings.append(Recording(title, opener, paths, subject, str(session + 1), run="1"))
    classes = tuple((task.stimuli or task.blocks["eeg"]).values())
    defaults = {"window": task.seconds, "events": classes, **bbci.RATES}
    notes = [bbci.FILTER_NOTE]
    return Recordings(
        name, recordings, defaults, classes, notes, settings=name, recipe=bbci.paper_filters, uniform=True
    )


def _find(folder: Path, task: _Task) -> dict[str, dict[str, Path]]:
    """Each subject's signal files, by modality."""
    files: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in sorted(folder.rglob(f"cnt_{task.file}.mat")):
        match = re.fullmatch(r"(VP\d+)-(EEG|NIRS)", path.parent.name.upper())
        if match:
            subject, device = match.groups()
            files[subject]["eeg" if device == "EEG" else "fnirs"] = path
    bbci.check_complete(files, folder, f"VP001-EEG/cnt_{task.file}.mat")
    return files


def _marker_file(signal: Path) -> Path:
    return signal.with_name(signal.name.replace("cnt_", "mrk_"))


def _open(
    load: Callable[[Path], Any], files: Mapping[str, Path], session: int, task: _Task
) -> dict[str, Track]:
    """One of the three sessions that each file joins end to end."""
    all_blocks = {
        modality: bbci.marked(load(_marker_file(path)), task.blocks[modality])
        for modality, path in sorted(files.items())
    }
    raws, blocks, starts = {}, [], {}
    for modality, thirds in _sessions(all_blocks).items():
        cnt = load(files[modality])
        signal = cnt if modality == "eeg" else cnt.oxy
        joins = _joins(signal, thirds, task.block_seconds)
        raws[modality] = _raw(cnt, modality, slice(joins[session], joins[session + 1]))
        starts[modality] = joins[session] / float(signal.fs)
        blocks.append(bbci.Blocks(thirds[session].times - starts[modality], thirds[session].names))
    trials = blocks[0]
    offset = bbci.offsets(blocks[0], blocks[-1])
    if task.stimuli:
        stimuli = bbci.marked(load(_marker_file(files["eeg"])), task.stimuli)
        times = stimuli.times - starts["eeg"]
        in_session = (times >= 0) & (times < raws["eeg"].duration)
        trials = bbci.Blocks(times[in_session], stimuli.names[in_session])
        offset = _offsets_of_stimuli(trials, blocks[0], offset)
    return bbci.session_tracks(raws, trials, offset, task.seconds)


def _raw(cnt: Any, modality: str, part: slice) -> Any:
    if modality == "eeg":
        return bbci.eeg_raw(cnt, part)
    hbo, hbr = 1e-3 * cnt.oxy.x[part], 1e-3 * cnt.deoxy.x[part]  # from mmol/L
    return bbci.fnirs_raw(hbo, hbr, bbci.labels_of(cnt.oxy), float(cnt.oxy.fs))


def _offsets_of_stimuli(stimuli: bbci.Blocks, blocks: bbci.Blocks, block_offsets: np.ndarray) -> np.ndarray:
    """Only the EEG marks stimuli, so each takes the offset of its block; NaN if it lies in none."""
    block = np.searchsorted(blocks.times, stimuli.times, side="right") - 1
    inside = (block >= 0) & (stimuli.times - blocks.times[block] < _LONGEST_BLOCK_SECONDS)
    return np.where(inside, block_offsets[block], np.nan)


def _cut(blocks: bbci.Blocks, edges: Any) -> list[bbci.Blocks]:
    return [blocks[first:last] for first, last in pairwise([0, *edges, len(blocks)])]


def _sessions(blocks: Mapping[str, bbci.Blocks]) -> dict[str, list[bbci.Blocks]]:
    """Each device's markers in thirds. One that lacks some is cut wherever that pairs the most."""
    fullest = max(blocks.values(), key=len)
    missing = len(fullest) - min(len(markers) for markers in blocks.values())
    if len(fullest) < _SESSIONS or missing > _MOST_MISSING:
        counts = " and ".join(f"{len(markers)} {modality}" for modality, markers in blocks.items())
        raise InputError(
            f"it has {counts} block markers, which make no three sessions. Use the published files."
        )
    edges = np.round(np.arange(1, _SESSIONS) * len(fullest) / _SESSIONS).astype(int)
    reference = _cut(fullest, edges)
    sessions = {}
    for modality, markers in blocks.items():
        # Every way in which the markers that this device lacks may lie before the edges.
        lost_before = combinations_with_replacement(range(len(fullest) - len(markers) + 1), _SESSIONS - 1)
        candidates = [_cut(markers, edges - lost) for lost in lost_before]
        sessions[modality] = max(candidates, key=partial(_paired_markers, reference))
    return sessions


def _paired_markers(reference: list[bbci.Blocks], thirds: list[bbci.Blocks]) -> int:
    """How many markers find a partner in their session; -1 if a session has no marker."""
    if any(len(third) == 0 for third in thirds):
        return -1
    offsets = [bbci.offsets(first, second) for first, second in zip(reference, thirds, strict=True)]
    return int(np.isfinite(np.concatenate(offsets)).sum())


def _joins(cnt: Any, thirds: list[bbci.Blocks], block_seconds: float) -> list[int]:
    """The samples at which sessions begin and end: from `T`, else where the signal jumps, else mid-rest."""
    lengths = np.atleast_1d(getattr(cnt, "T", []))
    if len(lengths) == _SESSIONS and lengths.sum() == len(cnt.x):
        return [0, *np.cumsum(lengths).astype(int).tolist()]
    joins = [0]
    for earlier, later in pairwise(thirds):
        last = int(later.times[0] * cnt.fs)
        first = min(int((earlier.times[-1] + block_seconds) * cnt.fs), last - 2)
        jumps = np.median(np.abs(np.diff(cnt.x[first:last], axis=0)), axis=1)
        if jumps.max() > _CLEAR_JUMP * np.median(jumps):
            joins.append(first + int(jumps.argmax()) + 1)
        else:
            joins.append((first + last) // 2)
    return [*joins, len(cnt.x)]
