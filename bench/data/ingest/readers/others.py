"""The formats that MNE reads with no help, and what to do about those that nothing here reads."""

import re
from pathlib import Path

from bench.core.errors import InputError
from bench.data.ingest.readers.contents import Contents, Hints, sibling

# Each has a reader behind `mne.io.read_raw`.
SUFFIXES = (
    *(".gdf", ".nedf", ".nxe", ".data", ".lay", ".ns3", ".mefd"),
    *(".cdt", ".dap", ".rs3", ".dat"),  # Curry, and BCI2000
    *(".bin", ".sqd", ".con", ".ds"),  # MEG systems, which record EEG too
)
AMBIGUOUS_SUFFIXES = (".dat", ".data", ".bin", ".raw", ".rs3")  # more often something else, or a side file
_NIRX_ENDINGS = ("hdr", "inf", "set", "tpl", "wl1", "wl2", "evt", "tri", "dat", "txt", "json", "mat")

_CONVERT = "Export it as EDF, BrainVision or FIF, or load it in Python and pass it to bench.from_arrays."
_REFUSALS = {
    (".mat",): "it is a MATLAB file, whose layout is each lab's own. Save it from EEGLAB as a .set file, "
    "or load it with scipy.io.loadmat and pass the windows to bench.from_arrays.",
    (".xlsx", ".xls", ".xlsm", ".ods", ".numbers"): "it is a spreadsheet's own format. Save it as CSV.",
    (".npz",): "it is a NumPy file. If it is a windows file, give it to --data itself, without a manifest.",
    (".npy", ".pkl", ".pickle", ".h5", ".hdf5", ".parquet"): "its format says nothing of channels and rates. "
    "Load it in Python, and pass the windows to bench.from_arrays.",
    (".zip", ".gz", ".tgz", ".tar", ".7z", ".rar"): "it is an archive. Unpack it, and list the recordings.",
    (".vmrk",): "it holds a BrainVision recording's markers. List its header, the .vhdr file.",
    (".fdt",): "it holds an EEGLAB recording's samples. List its header, the .set file.",
    (".wl1", ".wl2"): "it holds one wavelength of a NIRx recording. List its header, the .hdr file.",
    (".nirs",): "it is in Homer's old format. Convert it to SNIRF in Homer3.",
}


def read(path: Path, hints: Hints) -> Contents:
    import mne

    _refuse_brainvision_data(path)
    return Contents(mne.io.read_raw(path))


def read_nihon_kohden(path: Path, hints: Hints) -> Contents:
    import mne

    _refuse_brainvision_data(path)
    return Contents(mne.io.read_raw_nihon(path, encoding=hints.encoding or "utf-8"))


def read_nirx(path: Path, hints: Hints) -> Contents:
    import mne

    return Contents(mne.io.read_raw_nirx(path))


def _refuse_brainvision_data(path: Path) -> None:
    header = sibling(path, ".vhdr")
    if header:
        raise InputError(f"it holds a BrainVision recording's samples. List its header, {header.name}.")


def companions(path: Path) -> list[Path]:
    """These formats keep headers, events and channel names in files of the same name."""
    files = [file for file in path.parent.iterdir() if file.name.lower().startswith(f"{path.stem.lower()}.")]
    if path.suffix.lower() == ".lay":  # Persyst names its data file
        named = re.findall(r"(?im)^File=(?:.*[\\/])?(.+?)\s*$", path.read_text(encoding="latin-1"))
        files += [path.parent / name for name in named]
    return files


def nirx_companions(path: Path) -> list[Path]:
    """MNE finds a NIRx recording's files anywhere in its folder, by their endings."""
    folder = path if path.is_dir() else path.parent
    return [file for file in folder.iterdir() if file.name.lower().endswith(_NIRX_ENDINGS)]


def refusal(path: Path, readable: str) -> InputError:
    """Why a file that no reader takes cannot be used, and what can be done."""
    if path.is_dir():
        return InputError("it is a folder. List each recording in it on a row of its own.")
    suffix = path.suffix.lower()
    for suffixes, reason in _REFUSALS.items():
        if suffix in suffixes:
            return InputError(reason)
    cause = f"there is no reader for the file type {suffix}" if suffix else "no suffix tells its file type"
    return InputError(f"{cause}. {_CONVERT} These are read: {readable}.")
