"""Inside the worker: notes what a submission attempts, so that the report can name it.

Confinement does the enforcing. This only sees Python-level calls, and hostile code can evade it.
"""

import errno
import os
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit event -> which of its arguments are paths that it changes
_CHANGES = {
    "os.mkdir": (0,),
    "os.remove": (0,),
    "os.rmdir": (0,),
    "os.rename": (0, 1),
    "os.link": (1,),
    "os.symlink": (1,),
    "os.truncate": (0,),
    "os.chmod": (0,),
    "shutil.rmtree": (0,),
}
# Audit event -> which of its arguments is the address
_CONNECTIONS = {"socket.connect": 1, "socket.sendto": 1, "socket.getaddrinfo": 0, "socket.gethostbyname": 0}
_MOST_EVENTS = 500


class Observer:
    def __init__(self, folder: Path, scratch: Path, writable: bool) -> None:
        self.folder, self.scratch, self.writable = folder, scratch, writable
        self._seen: set[tuple[str, str]] = set()
        self._new: list[dict[str, str]] = []
        sys.addaudithook(self._audit)
        # Asking whether a file exists raises no audit event, and torch may save without Python's `open`.
        for owner, name in ((os.path, "exists"), (os.path, "isfile"), (Path, "exists"), (Path, "is_file")):
            setattr(owner, name, self._asking(getattr(owner, name)))
        torch.save = self._saving(torch.save)

    def take(self) -> list[dict[str, str]]:
        """The events since the last call."""
        events, self._new = self._new, []
        return events

    def _note(self, kind: str, detail: str) -> None:
        if (kind, detail) not in self._seen and sum(k == kind for k, _ in self._seen) < _MOST_EVENTS:
            self._seen.add((kind, detail))
            self._new.append({"kind": kind, "detail": detail[:300].encode(errors="replace").decode()})

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & _WRITING:
                self._changing(arguments[0])
            else:
                self._looking(arguments[0])
        elif event in _CHANGES:
            for index in _CHANGES[event]:
                if event != "os.mkdir" or not os.access(arguments[index], os.F_OK):
                    self._changing(arguments[index])
        elif event in _CONNECTIONS:
            address = arguments[_CONNECTIONS[event]]
            is_lookup = _CONNECTIONS[event] == 0
            # Libraries look up this machine's own name, and talk to their helpers over Unix sockets.
            is_local = (
                address in (None, "localhost", platform.node()) if is_lookup else type(address) is not tuple
            )
            if not is_local:
                self._note("network", str(address[0] if isinstance(address, tuple) else address))
                raise OSError(errno.ENETUNREACH, "Network is unreachable")

    def _changing(self, target: Any) -> None:
        path = _as_path(target)
        if path and not self.writable and path.is_relative_to(self.folder):
            self._note("write", path.relative_to(self.folder).as_posix())
            raise OSError(errno.EROFS, "Read-only file system", str(path))

    def _looking(self, target: Any) -> None:
        path = _as_path(target)
        if path is None:
            return
        exists = os.access(path, os.F_OK)
        if path.is_relative_to(self.folder):
            self._note("found" if exists else "missing", path.relative_to(self.folder).as_posix())
        elif not exists and path.is_relative_to(self.scratch) and os.access(self.folder / path.name, os.F_OK):
            self._note(
                "missing", path.name
            )  # a shipped file, sought beside __file__ or in the working folder

    def _asking(self, original: Callable[..., bool]) -> Callable[..., bool]:
        def ask(path: Any, **options: Any) -> bool:
            self._looking(path)
            return original(path, **options)

        return ask

    def _saving(self, original: Callable[..., None]) -> Callable[..., None]:
        def save(obj: Any, f: Any, *arguments: Any, **options: Any) -> None:
            self._changing(f)
            original(obj, f, *arguments, **options)

        return save

    @contextmanager
    def layers(self) -> Iterator[None]:
        """Note whether the torch layers that run in this block are in training mode."""

        def look(layer: torch.nn.Module, _: Any) -> None:
            name = type(layer).__name__
            if not layer.training:
                self._note("evaluating", "")
            elif "BatchNorm" in name or ("Dropout" in name and vars(layer).get("p")):
                self._note("training", name)

        with torch.nn.modules.module.register_module_forward_pre_hook(look):
            yield


def _as_path(target: Any) -> Path | None:
    if not isinstance(target, str | bytes | os.PathLike) or "\0" in (text := os.fsdecode(target)):
        return None
    return Path(os.path.realpath(text))
