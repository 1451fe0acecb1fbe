"""What the two Shin datasets share: BBCI-toolbox structs, paired markers, and the EPECT paper's filters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.marker_pairing import pair
from bench.data.recordings import Marker, Track

RATES = {"rate": 200.0, "rate_fnirs": 10.0}
FILTER_NOTE = (
    "Each session was filtered whole and in both directions, as in the EPECT paper: EEG 1-45 Hz "
    "(fourth-order Butterworth), fNIRS 0.001-0.2 Hz (FIR, shortened to the session's length)."
)
UNPAIRED = "its EEG and fNIRS markers cannot be paired"
_FNIRS_BAND = (0.001, 0.2)
_DRIFT_SECONDS = 1.0  # the most that the clocks' offset may move from one block or trial to the next


@dataclass(frozen=True, eq=False)
class Blocks:
    """The markers that both devices received: those of trials, or of blocks of stimuli."""

    times: np.ndarray  # seconds
    names: np.ndarray

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, part: slice) -> "Blocks":
        return Blocks(self.times[part], self.names[part])


def load_struct(path: Path) -> Any:
    """The variable that is named after its file."""
    from scipy.io import loadmat

    variables = loadmat(path, squeeze_me=True, struct_as_record=False)
    if path.stem not in variables:
        found = ", ".join(name for name in variables if not name.startswith("__"))
        raise InputError(
            f"{path} holds {found or 'nothing'}, not `{path.stem}`. Use the published MATLAB files."
        )
    return variables[path.stem]


def marked(mrk: Any, names: Mapping[int, str]) -> Blocks:
    """The markers with these codes."""
    times, codes = np.atleast_1d(mrk.time) / 1000, np.atleast_1d(mrk.event.desc).astype(int)
    known = np.flatnonzero(np.isin(codes, list(names)))
    if not len(known):
        raise InputError(
            f"its marker codes are {sorted(set(codes.tolist()))}, not {sorted(names)}. "
            "Use the published MATLAB files."
        )
    known = known[np.argsort(times[known], kind="stable")]
    return Blocks(times[known], np.array([names[code] for code in codes[known]]))


def labels_of(cnt: Any) -> list[str]:
    names = [str(name).strip() for name in np.atleast_1d(cnt.clab)]
    if cnt.x.ndim != 2 or cnt.x.shape[1] != len(names):
        raise InputError(
            f"its signal is {cnt.x.shape}, not samples x {len(names)} channels. "
            "Use the published MATLAB files."
        )
    return names


def eeg_raw(cnt: Any, part: slice = slice(None)) -> Any:
    import mne

    info = mne.create_info(labels_of(cnt), float(cnt.fs), "eeg")
    return mne.io.RawArray(np.multiply(cnt.x[part].T, 1e-6, dtype=float, order="C"), info)


def fnirs_raw(hbo: np.ndarray, hbr: np.ndarray, names: Sequence[str], rate: float) -> Any:
    """`hbo` and `hbr` are samples x channels, in mol/L."""
    import mne

    kinds = ["hbo"] * len(names) + ["hbr"] * len(names)
    info = mne.create_info(
        [f"{name} {kind}" for name, kind in zip([*names, *names], kinds, strict=True)], rate, kinds
    )
    return mne.io.RawArray(np.hstack([hbo, hbr]).T, info)


def offsets(eeg: Blocks, fnirs: Blocks) -> np.ndarray:
    """The fNIRS clock less the EEG clock at each of a session's EEG markers; NaN without a sure partner."""
    partner = np.arange(len(eeg))
    if len(eeg) != len(fnirs):
        try:
            partner = pair(eeg.times, eeg.names.tolist(), fnirs.times, fnirs.names.tolist())
        except InputError:
            return np.full(len(eeg), np.nan)
    offset = np.where(partner >= 0, fnirs.times[partner] - eeg.times, np.nan)
    paired = np.flatnonzero(partner >= 0)
    steady = np.abs(np.diff(offset[paired])) <= _DRIFT_SECONDS
    if len(steady):
        offset[paired[~(np.r_[steady, False] | np.r_[False, steady])]] = np.nan
    return np.where(fnirs.names[partner] == eeg.names, offset, np.nan)


def session_tracks(
    raws: Mapping[str, Any], trials: Blocks, offset: np.ndarray, seconds: float
) -> dict[str, Track]:
    """Tracks whose trials match one to one: at their times in the first raw, `offset` later in the second."""
    paired = np.isfinite(offset)
    tracks = {}
    for (modality, raw), times in zip(raws.items(), (trials.times, trials.times + offset), strict=False):
        markers = [
            Marker(float(t), str(name), seconds)
            for t, name in zip(times[paired], trials.names[paired], strict=True)
        ]
        lost = [(str(name), UNPAIRED) for name in trials.names[~paired]]
        tracks[modality] = Track(raw, markers, lost=lost, paired=True)
    return tracks


def complete(files: Mapping[str, Mapping[str, Path]], folder: Path, example: str) -> None:
    """Refuse a tree with no subject, or in which only some have a modality. `files` is by subject."""
    if not files:
        raise InputError(
            f"{folder} has no file like {example}. Unpack the published MATLAB archives into it."
        )
    for modality in {modality for own in files.values() for modality in own}:
        if lacking := [subject for subject, own in files.items() if modality not in own]:
            raise InputError(
                f"{folder} has no {modality} files for subject {', '.join(sorted(lacking))}. "
                "Unpack the missing archive, or move those subjects' other files away."
            )


def paper_filters(modality: str, raw: Any) -> float:
    """Band-pass a whole session in place, and return how far the filter looks ahead."""
    import mne
    from scipy.signal import fftconvolve, firwin

    rate = raw.info["sfreq"]
    if modality == "eeg":
        design = mne.filter.create_filter(
            None, rate, 1.0, 45.0, method="iir", iir_params={"order": 4, "ftype": "butter", "output": "sos"}
        )
        raw.filter(1.0, 45.0, picks="all", method="iir", iir_params=design, phase="zero")
        return float(design["padlen"] / rate)
    # A Hamming window needs 3,300 s to resolve 0.001 Hz, which is longer than a session.
    half = (min(round(3.3 / _FNIRS_BAND[0] * rate), raw.n_times) - 1) // 2
    taps = firwin(2 * half + 1, _FNIRS_BAND, pass_zero=False, fs=rate)

    def band_pass(data: np.ndarray) -> np.ndarray:
        # The shortened filter lets part of a constant through, so the mean goes first.
        padded = np.pad(data - data.mean(axis=1, keepdims=True), ((0, 0), (half, half)), mode="reflect")
        return fftconvolve(padded, taps[None], mode="valid", axes=1)

    raw.apply_function(band_pass, picks="all", channel_wise=False)
    return float(raw.times[-1])  # by way of that mean
