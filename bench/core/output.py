"""Where a command writes its files."""

import tempfile
from datetime import datetime
from pathlib import Path

from bench.core.errors import InputError


def output_folder(out: str | Path | None, command: str) -> Path:
    """`out`, created if need be, or a new folder under reports/runs/."""
    folder = Path("reports", "runs") if out is None else Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if out is None:
            prefix = f"{datetime.now():%Y%m%d-%H%M%S}-{command}-"
            folder /= Path(tempfile.mkdtemp(prefix=prefix, dir=folder)).name
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from error
    return folder
