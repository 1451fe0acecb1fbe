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
# The authors use the BBCI toolbox's table instead: [[645.5, 1669], [1097, 781]], times 2.303 / 10.
_EXTINCTION = np.array([[586.0, 1548.52], [1058.0, 691.32]])
_PATH_CM = 3.0 * np.array([7.15, 5.98])  # optode distance times the authors' pathlength factors
_UNCLEANED = "with occular artifact"  # the published folder of the EEG as it was recorded
_SESSIONS = 6  # in each file: imagery and arithmetic in turn
_NOTE = (
    "Light intensity became HbO and HbR in µmol/L against each session's mean, with the authors' pathlength "
    "factors and Prahl's extinction table. The authors use BBCI's table, and get about 4.2 times as much."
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
    recordings = []
    for subject, by_modality in sorted(files.items()):
        paths = [path.with_name(file) for path in by_modality.values() for file in ("cnt.mat", "mrk.mat")]
        for session, cell in enumerate(cells, 1):
            opener = partial(_open, load, by_modality, cell, classes)
            title = f"subject {subject}, session {session}"
            recordings.append(Recording(title, opener, paths, subject, str(session), run="1"))
    defaults = {"window": _TRIAL_SECONDS, "events": classes, **bbci.RATES}
    notes = [bbci.FILTER_NOTE, _NOTE]
    return Recordings(
        name, recordings, defaults, classes, notes, settings=name, recipe=bbci.paper_filters, uniform=True
    )


def _find(folder: Path) -> dict[str, dict[str, Path]]:
    """Each subject's cnt.mat by modality. The folders above `subject NN` are named as the user likes."""
    files: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in sorted(folder.rglob("cnt.mat")):
        is_uncleaned_eeg = path.parent.name == _UNCLEANED
        subject_folder = path.parents[1] if is_uncleaned_eeg else path.parent
        subject = re.fullmatch(r"(?i)subject[ _]?(\d+)", subject_folder.name)
        if not subject:
            continue
        if is_uncleaned_eeg:
            files[subject[1]]["eeg"] = path
        elif not (subject_folder / _UNCLEANED / "cnt.mat").exists():
            above = subject_folder.resolve().parent.name.lower()
            is_eeg = "eeg" in above and "nirs" not in above
            files[subject[1]]["eeg" if is_eeg else "fnirs"] = path
    bbci.check_complete(files, folder, f"EEG/subject 01/{_UNCLEANED}/cnt.mat")
    return files


def _open(
    load: Callable[[Path], Any], files: Mapping[str, Path], cell: int, classes: tuple[str, str]
) -> dict[str, Track]:
    raws, blocks = {}, []
    for modality, path in sorted(files.items()):
        cnt, mrk = np.atleast_1d(load(path)), np.atleast_1d(load(path.with_name("mrk.mat")))
        if len(cnt) != _SESSIONS or len(mrk) != _SESSIONS:
            raise InputError(
                f"{path} holds {len(cnt)} sessions and {len(mrk)} marker lists, not {_SESSIONS}. "
                "Use the published files."
            )
        raws[modality] = bbci.eeg_raw(cnt[cell]) if modality == "eeg" else _haemoglobin(cnt[cell])
        class_by_code = dict(zip(_CODES[modality], classes, strict=True))
        blocks.append(bbci.marked(mrk[cell], class_by_code))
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
    low = cnt.x[:, [column[f"{pair}lowWL"] for pair in pairs]]
    high = cnt.x[:, [column[f"{pair}highWL"] for pair in pairs]]
    light = np.array([low, high], dtype=float)  # (wavelengths, samples, pairs)
    light[light <= 0] = np.nan  # no attenuation can be had there; those windows are dropped
    attenuation = -np.log10(light / np.nanmean(light, axis=1, keepdims=True))
    unmixing = np.linalg.inv(_EXTINCTION * _PATH_CM[:, None])
    hbo, hbr = np.tensordot(unmixing, attenuation, axes=1)
    return bbci.fnirs_raw(hbo, hbr, [pair.strip() for pair in pairs], float(cnt.fs))
