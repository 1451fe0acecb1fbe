"""Signal files as recordings, in trees that DataLad or git-annex may have fetched only in part."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

from bench.core.errors import InputError
from bench.data.ingest.sidecars import SignalFile, open_together
from bench.data.recordings import Recording

_POINTER_START = b"/annex/objects/"  # of the text that stands in for a file in an unlocked tree
_POINTER_BYTES = 256
_SIGNAL_SUFFIXES = {".vhdr": (".eeg", ".vmrk"), ".set": (".fdt",)}  # of the files that go with a header


def file_recording(name: str, files: Sequence[SignalFile], *ids: str) -> Recording:
    """The run that these files hold. `ids` are a Recording's, from its subject on.

    A run that has not been fetched is refused only when it is opened, so that --subjects can leave it out.
    """
    unfetched = [path for file in files for path in _parts(file) if is_unfetched(path)]
    if unfetched:
        return Recording(name, partial(_refuse, unfetched[0]), (), *ids)
    paths = [path for file in files for path in file.files()]
    return Recording(name, partial(open_together, files), paths, *ids)


def is_unfetched(path: Path) -> bool:
    """Whether a link that leads nowhere, or a git-annex pointer, stands in a file's place."""
    if not path.is_file():
        return path.is_symlink() and not path.exists()
    try:
        with path.open("rb") as file:
            return _POINTER_START in file.read(_POINTER_BYTES)
    except OSError:
        return False  # the reader will say why it cannot be read


def _parts(file: SignalFile) -> list[Path]:
    suffixes = _SIGNAL_SUFFIXES.get(file.path.suffix.lower(), ())
    tables = [table for table in (file.events, file.channels) if table]
    return [file.path, *(file.path.with_suffix(suffix) for suffix in suffixes), *tables]


def _refuse(path: Path) -> NoReturn:
    raise InputError(
        f"{path} is a git-annex pointer or a link to nothing, not the file itself. "
        "Fetch it with `datalad get`, or keep to what is fetched with --subjects or --sessions."
    )
