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


@dataclass(frozen=True)
class _Task:
    file: str
    seconds: float  # of a trial
    block_seconds: float  # from a shared marker to the end of its trial or block
    blocks: Mapping[str, Mapping[int, str]]  # by modality, the codes of the markers that both devices have
    stimuli: Mapping[int, str] | None = None  # the EEG's codes, if trials lie within blocks


_LEVELS = ("0-back", "2-back", "3-back")
_NBACK = _Task(
    "nback",
    40.0,
    44.0,
    {
        "eeg": dict(zip((112, 128, 144), _LEVELS, strict=True)),
        "fnirs": dict(zip((7, 8, 9), _LEVELS, strict=True)),
    },
)
_DSR = _Task("dsr", 2.5, 46.0, {"eeg": {48: "block"}, "fnirs": {3: "block"}}, {16: "go", 32: "no-go"})
_WG = _Task("wg", 10.0, 10.0, {"eeg": {16: "word", 32: "baseline"}, "fnirs": {1: "word", 2: "baseline"}})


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
    files: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in sorted(folder.rglob(f"cnt_{task.file}.mat")):
        if home := re.fullmatch(r"(?i)(VP\d+)-(EEG|NIRS)", path.parent.name):
            files[home[1].upper()]["eeg" if home[2].upper() == "EEG" else "fnirs"] = path
    bbci.complete(files, folder, f"VP001-EEG/cnt_{task.file}.mat")
    if task.stimuli and not any("eeg" in own for own in files.values()):
        raise InputError(
            f"{folder} has no EEG files, which alone mark the stimuli of {name}. Unpack them too."
        )
    load = lru_cache(maxsize=4)(bbci.load_struct)  # one subject's files, which hold all three sessions
    recordings = [
        Recording(
            f"{subject}, session {session + 1}",
            partial(_open, load, own, session, task),
            [file for path in own.values() for file in (path, _marker_file(path))],
            subject,
            str(session + 1),
            "1",
        )
        for subject, own in sorted(files.items())
        for session in range(_SESSIONS)
    ]
    classes = tuple((task.stimuli or task.blocks["eeg"]).values())
    defaults = {"window": task.seconds, "events": classes, **bbci.RATES}
    return Recordings(
        name, recordings, defaults, classes, [bbci.FILTER_NOTE], name, bbci.paper_filters, uniform=True
    )


def _marker_file(signal: Path) -> Path:
    return signal.with_name(signal.name.replace("cnt_", "mrk_"))


def _open(
    load: Callable[[Path], Any], files: Mapping[str, Path], session: int, task: _Task
) -> dict[str, Track]:
    """One of the three sessions that each file joins end to end."""
    everything = {
        m: bbci.marked(load(_marker_file(path)), task.blocks[m]) for m, path in sorted(files.items())
    }
    raws, blocks, starts = {}, [], []
    for modality, thirds in _sessions(everything).items():
        cnt = load(files[modality])
        lead = cnt if modality == "eeg" else cnt.oxy
        part = slice(*_joins(lead, thirds, task.block_seconds)[session : session + 2])
        if modality == "eeg":
            raws[modality] = bbci.eeg_raw(cnt, part)
        else:
            hbo, hbr = (1e-3 * struct.x[part] for struct in (cnt.oxy, cnt.deoxy))  # from mmol/L
            raws[modality] = bbci.fnirs_raw(hbo, hbr, bbci.labels_of(lead), float(lead.fs))
        starts.append(part.start / float(lead.fs))
        blocks.append(bbci.Blocks(thirds[session].times - starts[-1], thirds[session].names))
    trials, offset = blocks[0], bbci.offsets(blocks[0], blocks[-1])
    if task.stimuli:
        stimuli = bbci.marked(load(_marker_file(files["eeg"])), task.stimuli)
        times = stimuli.times - starts[0]
        own = (times >= 0) & (times < raws["eeg"].n_times / raws["eeg"].info["sfreq"])
        # Only the EEG marks stimuli, so each is placed in fNIRS by the offset of its block.
        block = np.searchsorted(trials.times, times[own], side="right") - 1
        inside = (block >= 0) & (times[own] - trials.times[block] < _LONGEST_BLOCK_SECONDS)
        trials, offset = bbci.Blocks(times[own], stimuli.names[own]), np.where(inside, offset[block], np.nan)
    return bbci.session_tracks(raws, trials, offset, task.seconds)


def _cut(blocks: bbci.Blocks, edges: Any) -> list[bbci.Blocks]:
    return [blocks[first:last] for first, last in pairwise([0, *edges, len(blocks)])]


def _sessions(blocks: Mapping[str, bbci.Blocks]) -> dict[str, list[bbci.Blocks]]:
    """Each device's markers in thirds. One that lacks some is cut wherever that pairs the most."""
    full = max(blocks.values(), key=len)
    if len(full) < _SESSIONS or len(full) - min(map(len, blocks.values())) > _MOST_MISSING:
        counts = " and ".join(f"{len(own)} {modality}" for modality, own in blocks.items())
        raise InputError(
            f"it has {counts} block markers, which make no three sessions. Use the published files."
        )
    edges = np.round(np.arange(1, _SESSIONS) * len(full) / _SESSIONS).astype(int)

    def paired(thirds: list[bbci.Blocks]) -> int:
        pairs = zip(_cut(full, edges), thirds, strict=True)
        return sum(int(np.isfinite(bbci.offsets(*pair)).sum()) for pair in pairs) if all(thirds) else -1

    def best(own: bbci.Blocks) -> list[bbci.Blocks]:
        lost_before = combinations_with_replacement(range(len(full) - len(own) + 1), _SESSIONS - 1)
        return max((_cut(own, edges - lost) for lost in lost_before), key=paired)

    return {modality: best(own) for modality, own in blocks.items()}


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
        clear = jumps.max() > 5 * np.median(jumps)
        joins.append(first + int(jumps.argmax()) + 1 if clear else (first + last) // 2)
    return [*joins, len(cnt.x)]
