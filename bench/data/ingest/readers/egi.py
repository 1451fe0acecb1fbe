"""EGI's .mff folders and simple binary .raw files, through MNE."""

from pathlib import Path

from bench.core.errors import InputError
from bench.data.ingest.mne_objects import kinds_of
from bench.data.ingest.readers.contents import Contents, Hints


def read(path: Path, hints: Hints) -> Contents:
    import mne

    if path.suffix.lower() == ".mff" and not path.is_dir():
        raise InputError("an EGI recording is a folder, and this is a file. Unpack it, and list the folder.")
    raw = mne.io.read_raw_egi(path)
    # MNE gives each event twice: as an annotation, and on a line that is numbered anew in each file.
    lines = [name for name, kind in kinds_of(raw).items() if kind == "stim"]
    return Contents(raw.drop_channels(lines))
