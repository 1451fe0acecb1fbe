"""Shin et al. 2017: motor imagery and mental arithmetic, in EEG and fNIRS."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.recordings import Recording, Recordings, Track
from bench.data.sources.datasets import bbci

_CODES = {"eeg": (16, 32), "fnirs": (1, 2)}
_TRIAL_SECONDS, _INSTRUCTION_SECONDS = 10.0, 2.0
# Molar extinction of HbO and HbR (columns) at 760 and 850 nm (rows), per cm, from Prahl's compilation.
_EXTINCTION = np.array([[586.0, 1548.52], [1058.0, 691.32]])
_PATH_CM = 3.0 * np.array([7.15, 5.98])  # optode distance times the authors' pathlength factors
_NOTE = (
    "Light intensity became HbO and HbR in µmol/L as the dataset's authors do, against each session's mean."
)


def imagery(argument: str) -> Recordings:
    """Shin 2017: left against right hand imagery; --events left,right,rest adds rest. Needs :DIR."""
    return _task("shin2017-mi", argument, (0, 2, 4), ("left", "right"))


def arithmetic(argument: str) -> Recordings:
    """Shin 2017: mental subtraction against rest. Needs :DIR."""
    return _task("shin2017-ma", argument, (1, 3, 5), ("subtraction", "rest"))


def _task(name: str, argument: str, cells: tuple[int, ...], classes: tuple[str, str]) -> Recordings:
    if not argument:
        raise InputError(
            f"{name} needs its folder, as in {name}:DIR. Get the files from doc.ml.tu-berlin.de/hBCI."
        )
    files = _find(Path(argument).expanduser())
    load = lru_cache(maxsize=4)(bbci.load_struct)  # one subject's files, which hold all six sessions
    recordings = [
        Recording(
            f"subject {subject}, session {session}",
            partial(_open, load, own, cell, classes),
            [path.with_name(file) for path in own.values() for file in ("cnt.mat", "mrk.mat")],
            subject,
            str(session),
            "1",
        )
        for subject, own in sorted(files.items())
        for session, cell in enumerate(cells, 1)
    ]
    defaults = {"window": _TRIAL_SECONDS, "events": classes, **bbci.RATES}
    notes = [bbci.FILTER_NOTE, _NOTE]
    return Recordings(name, recordings, defaults, classes, notes, name, bbci.paper_filters, uniform=True)


def _find(folder: Path) -> dict[str, dict[str, Path]]:
    """Each subject's cnt.mat by modality. The folders above `subject NN` are named as the user likes."""
    files: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in sorted(folder.rglob("cnt.mat")):
        uncleaned = path.parent.name == "with occular artifact"
        home = path.parents[1] if uncleaned else path.parent
        subject = re.fullmatch(r"(?i)subject[ _]?(\d+)", home.name)
        if subject and (uncleaned or not (home / "with occular artifact" / "cnt.mat").exists()):
            above = home.resolve().parent.name.lower()
            eeg = uncleaned or ("eeg" in above and "nirs" not in above)
            files[subject[1]]["eeg" if eeg else "fnirs"] = path
    bbci.complete(files, folder, "EEG/subject 01/with occular artifact/cnt.mat")
    return files


def _open(
    load: Callable[[Path], Any], files: Mapping[str, Path], cell: int, classes: tuple[str, str]
) -> dict[str, Track]:
    raws, blocks = {}, []
    for modality, path in sorted(files.items()):
        cnt, mrk = np.atleast_1d(load(path)), np.atleast_1d(load(path.with_name("mrk.mat")))
        if len(cnt) != 6 or len(mrk) != 6:
            raise InputError(
                f"{path} holds {len(cnt)} sessions and {len(mrk)} marker lists, not 6. "
                "Use the published files."
            )
        raws[modality] = bbci.eeg_raw(cnt[cell]) if modality == "eeg" else _haemoglobin(cnt[cell])
        blocks.append(bbci.marked(mrk[cell], dict(zip(_CODES[modality], classes, strict=True))))
    trials, offset = blocks[0], bbci.offsets(blocks[0], blocks[-1])
    if "rest" not in classes:
        # The paper's third class: the 10 s before each instruction.
        times = np.column_stack([trials.times - _INSTRUCTION_SECONDS - _TRIAL_SECONDS, trials.times])
        names = np.column_stack([np.full(len(trials), "rest"), trials.names])
        trials, offset = bbci.Blocks(times.ravel(), names.ravel()), offset.repeat(2)
    return bbci.session_tracks(raws, trials, offset, _TRIAL_SECONDS)


def _haemoglobin(cnt: Any) -> Any:
    """The modified Beer-Lambert law, on the intensities of each pair at the low and the high wavelength."""
    column = {name: index for index, name in enumerate(bbci.labels_of(cnt))}
    pairs = [name.removesuffix("lowWL") for name in column if name.endswith("lowWL")]
    if not pairs or any(f"{pair}highWL" not in column for pair in pairs):
        raise InputError(
            "its fNIRS channels are not pairs ending in lowWL and highWL. Use the published files."
        )
    light = np.stack(
        [cnt.x[:, [column[pair + band] for pair in pairs]] for band in ("lowWL", "highWL")]
    ).astype(float)
    light[light <= 0] = np.nan  # no attenuation can be had there; those windows are dropped
    attenuation = -np.log10(light / np.nanmean(light, axis=1, keepdims=True))
    hbo, hbr = np.tensordot(np.linalg.inv(_EXTINCTION * _PATH_CM[:, None]), attenuation, axes=1)
    return bbci.fnirs_raw(hbo, hbr, [pair.strip() for pair in pairs], float(cnt.fs))
