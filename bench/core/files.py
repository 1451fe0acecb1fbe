"""Files that appear whole or not at all, the cache folder, and users' TOML files."""

import os
import shutil
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from bench.core.errors import InputError
from bench.core.ownership import open_folder_around


def cache_folder(*parts: str) -> Path:
    """A folder of the cache, which is `BENCH_CACHE` or else the platform's cache folder."""
    folder = Path(os.environ.get("BENCH_CACHE") or user_cache_path("bci-bench")).absolute().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to build a file at; it becomes `target` only if the block ends well.

    In a command's output folder, InputError is raised rather than replace a file that bench did not write.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".partial-{uuid.uuid4().hex}{target.suffix}")
    try:
        yield draft
        folder = open_folder_around(target)
        if folder is not None:
            folder.admit(target, draft)
        draft.replace(target)
    finally:
        remove(draft)


def write_text(target: Path, text: str) -> None:
    with atomic(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Save it as UTF-8, put text in quotes, "
            "and write paths with /."
        ) from None
