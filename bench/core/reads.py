"""Watching which files a block of code opens, where that cannot be known before it runs."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

_watchers: list[set[str]] = []


@contextmanager
def opened_files() -> Iterator[set[str]]:
    """Yield a set that gathers the absolute path of each file that Python opens. Native code is not seen."""
    _add_hook()
    opened: set[str] = set()
    _watchers.append(opened)
    try:
        yield opened
    finally:
        _watchers.pop()


def is_watching() -> bool:
    """If so, files must be opened by this process, and not by a worker."""
    return bool(_watchers)


@cache
def _add_hook() -> None:
    """Python's audit hooks cannot be removed, so this adds one for good."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):  # a number is a file that is open already
            for opened in _watchers:
                opened.add(str(Path(os.fsdecode(arguments[0])).absolute()))

    sys.addaudithook(note)
