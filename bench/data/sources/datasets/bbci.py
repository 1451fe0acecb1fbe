"""What the two Shin datasets share: BBCI-toolbox structs, paired markers, and the EPECT paper's filters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.data.ingest.marker_pairing import pair
from bench.data.ingest.units import MICROVOLT
from bench.data.recordings import Marker, Track
from bench.data.sources.datasets import HAMMING_LENGTH

RATES = {"rate": 200.0, "rate_fnirs": 10.0}
FILTER_NOTE = (
    "Each session was filtered whole and in both directions, as in the EPECT paper: EEG 1-45 Hz "
    "(fourth-order Butterworth), fNIRS 0.001-0.2 Hz (FIR, shortened to the session's length)."
)
UNPAIRED = "its EEG and fNIRS markers cannot be paired"
_EEG_BAND = (1.0, 45.0)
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
    times = np.atleast_1d(mrk.time) / 1000  # from milliseconds
    codes = np.atleast_1d(mrk.event.desc).astype(int)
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
    volts = np.multiply(cnt.x[part].T, MICROVOLT, dtype=float, order="C")
    return mne.io.RawArray(volts, info)


def fnirs_raw(hbo: np.ndarray, hbr: np.ndarray, names: Sequence[str], rate: float) -> Any:
    """`hbo` and `hbr` are samples x channels, in mol/L."""
    import mne

    kinds = {f"{name} {kind}": kind for kind in ("hbo", "hbr") for name in names}
    info = mne.create_info(list(kinds), rate, list(kinds.values()))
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
        agrees_with_next = np.append(steady, False)
        agrees_with_last = np.insert(steady, 0, False)
        offset[paired[~(agrees_with_next | agrees_with_last)]] = np.nan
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


def check_complete(files: Mapping[str, Mapping[str, Path]], folder: Path, example: str) -> None:
    """Refuse a tree with no subject, or in which only some have a modality. `files` is by subject."""
    if not files:
        raise InputError(
            f"{folder} has no file like {example}. Unpack the published MATLAB archives into it."
        )
    modalities = {modality for by_modality in files.values() for modality in by_modality}
    for modality in sorted(modalities):
        lacking = [subject for subject in files if modality not in files[subject]]
        if lacking:
            raise InputError(
                f"{folder} has no {modality} files for subject {', '.join(sorted(lacking))}. "
                "Unpack the missing archive, or move those subjects' other files away."
            )


def paper_filters(modality: str, raw: Any) -> float:
    """Band-pass a whole session in place, and return how far the filter looks ahead."""
    return _filter_eeg(raw) if modality == "eeg" else _filter_fnirs(raw)


def _filter_eeg(raw: Any) -> float:
    import mne

    rate = raw.info["sfreq"]
    butterworth = {"order": 4, "ftype": "butter", "output": "sos"}
    design = mne.filter.create_filter(None, rate, *_EEG_BAND, method="iir", iir_params=butterworth)
    raw.filter(*_EEG_BAND, picks="all", method="iir", iir_params=design, phase="zero")
    return float(design["padlen"] / rate)


def _filter_fnirs(raw: Any) -> float:
    from scipy.signal import fftconvolve, firwin

    rate = raw.info["sfreq"]
    # It takes 3,300 s to resolve 0.001 Hz, which is longer than a session.
    samples = min(round(HAMMING_LENGTH / _FNIRS_BAND[0] * rate), raw.n_times)
    half = (samples - 1) // 2
    taps = firwin(2 * half + 1, _FNIRS_BAND, pass_zero=False, fs=rate)

    def band_pass(data: np.ndarray) -> np.ndarray:
        # The shortened filter lets part of a constant through, so the mean goes first.
        padded = np.pad(data - data.mean(axis=1, keepdims=True), ((0, 0), (half, half)), mode="reflect")
        return fftconvolve(padded, taps[None], mode="valid", axes=1)

    raw.apply_function(band_pass, picks="all", channel_wise=False)
    return float(raw.times[-1])  # by way of that mean
