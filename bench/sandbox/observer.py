"""Inside the worker: notes what the program attempts, so that a report can name it.

Confinement does the enforcing. This only sees Python-level calls, and hostile code can evade it.
"""

import errno
import os
import platform
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit event -> which of its arguments are paths that it changes
_CHANGES = {
    "os.remove": (0,),
    "os.rmdir": (0,),
    "os.rename": (0, 1),
    "os.link": (1,),
    "os.symlink": (1,),
    "os.truncate": (0,),
    "os.chmod": (0,),
    "shutil.rmtree": (0,),
}
_MOST_EVENTS = 500  # of each kind

Listener = Callable[[str, tuple[Any, ...]], None]  # takes an audit event and its arguments


class Observer:
    """Its own events are of the kinds "write", "network", and "found" or "missing" for a file of `folder`."""

    def __init__(self, folder: Path, scratch: Path, writable: bool) -> None:
        self.folder = folder
        self.scratch = scratch
        self.writable = writable
        self.listeners: dict[str, Listener] = {
            "open": self._on_open,
            "os.mkdir": self._on_new_folder,
            **dict.fromkeys(_CHANGES, self._on_change),
            **dict.fromkeys(("socket.connect", "socket.sendto"), self._on_connection),
            **dict.fromkeys(("socket.getaddrinfo", "socket.gethostbyname"), self._on_lookup),
        }
        self._seen: set[tuple[str, str]] = set()
        self._counts: Counter[str] = Counter()
        self._new: list[dict[str, str]] = []
        sys.addaudithook(self._audit)
        # Asking whether a file exists raises no audit event.
        for owner, name in ((os.path, "exists"), (os.path, "isfile"), (Path, "exists"), (Path, "is_file")):
            setattr(owner, name, self._watched_question(getattr(owner, name)))

    def take(self) -> list[dict[str, str]]:
        """The events since the last call."""
        events = self._new
        self._new = []
        return events

    def note(self, kind: str, detail: str = "") -> None:
        if (kind, detail) in self._seen or self._counts[kind] >= _MOST_EVENTS:
            return
        self._seen.add((kind, detail))
        self._counts[kind] += 1
        self._new.append({"kind": kind, "detail": detail[:300].encode(errors="replace").decode()})

    def refuse_change(self, target: Any) -> None:
        """Raise, as the system would, if `target` is a path in the read-only folder."""
        path = _as_path(target)
        if path is None or self.writable or not self._is_shipped(path):
            return
        self.note("write", path.relative_to(self.folder).as_posix())
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    def _is_shipped(self, path: Path) -> bool:
        return path.is_relative_to(self.folder) and not path.is_relative_to(self.scratch)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self.listeners:
            self.listeners[event](event, arguments)

    def _on_open(self, _: str, arguments: tuple[Any, ...]) -> None:
        target, _mode, flags = arguments
        if flags & _WRITING:
            self.refuse_change(target)
        else:
            self._note_look(target)

    def _on_new_folder(self, _: str, arguments: tuple[Any, ...]) -> None:
        if not os.access(arguments[0], os.F_OK):
            self.refuse_change(arguments[0])

    def _on_change(self, event: str, arguments: tuple[Any, ...]) -> None:
        for index in _CHANGES[event]:
            self.refuse_change(arguments[index])

    def _on_connection(self, _: str, arguments: tuple[Any, ...]) -> None:
        address = arguments[1]
        if isinstance(address, tuple):  # libraries talk to their helpers over Unix sockets, which are paths
            self._refuse_host(address[0])

    def _on_lookup(self, _: str, arguments: tuple[Any, ...]) -> None:
        host = arguments[0]
        if host not in (None, "localhost", platform.node()):  # libraries look up this machine's own name
            self._refuse_host(host)

    def _refuse_host(self, host: Any) -> None:
        self.note("network", str(host))
        raise OSError(errno.ENETUNREACH, "Network is unreachable")

    def _note_look(self, target: Any) -> None:
        path = _as_path(target)
        if path is None:
            return
        exists = os.access(path, os.F_OK)
        if self._is_shipped(path):
            self.note("found" if exists else "missing", path.relative_to(self.folder).as_posix())
        elif not exists and path.is_relative_to(self.scratch) and os.access(self.folder / path.name, os.F_OK):
            # A shipped file, sought beside __file__ or in the working folder.
            self.note("missing", path.name)

    def _watched_question(self, original: Callable[..., bool]) -> Callable[..., bool]:
        def ask(path: Any, **options: Any) -> bool:
            self._note_look(path)
            return original(path, **options)

        return ask


def _as_path(target: Any) -> Path | None:
    if not isinstance(target, str | bytes | os.PathLike):
        return None
    text = os.fsdecode(target)
    if "\0" in text:
        return None
    return Path(os.path.realpath(text))
