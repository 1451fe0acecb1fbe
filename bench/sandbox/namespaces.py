"""Confinement by Linux namespaces: a root folder, a network and a process table of the worker's own."""

import os
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bench.sandbox.linux import call

# CLONE_NEWNS, NEWUTS, NEWIPC, NEWUSER, NEWPID and NEWNET
_NAMESPACES = 0x00020000 | 0x04000000 | 0x08000000 | 0x10000000 | 0x20000000 | 0x40000000
_RDONLY, _NOSUID, _NODEV, _NOEXEC, _BIND, _REC, _PRIVATE = 1, 2, 4, 8, 0x1000, 0x4000, 0x40000
_AT_FDCWD, _AT_RECURSIVE, _MNT_DETACH = -100, 0x8000, 2


def enter() -> None:
    """Unshare everything. The next child is process 1, and all its descendants die with it."""
    user, group = os.getuid(), os.getgid()
    call("unshare", _NAMESPACES)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def replace_root(scratch: Path, readable: Iterable[Path], writable: Iterable[Path], size: int) -> None:
    """Move into an empty root of `size` bytes in memory, which shows only the given paths."""
    call("mount", None, b"/", None, _REC | _PRIVATE)
    call("mount", b"tmpfs", scratch, b"tmpfs", _NOSUID | _NODEV, f"size={size},nr_inodes=100000".encode())
    for folder in ("proc", "tmp", "var/tmp", "dev/shm", scratch.relative_to("/")):
        (scratch / folder).mkdir(parents=True, exist_ok=True)
    shown: list[Path] = []
    # Containers may refuse a new /proc; the few files of it among `readable` then stand in.
    with suppress(PermissionError):
        call("mount", b"proc", scratch / "proc", b"proc", _RDONLY | _NOSUID | _NODEV | _NOEXEC)
        shown.append(Path("/proc"))
    for path in sorted(readable):
        if not any(path.is_relative_to(parent) for parent in shown):
            target = _bind(path, scratch)
            attributes = struct.pack("4Q", _RDONLY, 0, 0, 0)
            call("mount_setattr", _AT_FDCWD, target, _AT_RECURSIVE, attributes, len(attributes))
            shown.append(path)
    for path in writable:
        _bind(path, scratch)
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        (scratch / "dev" / name).symlink_to(f"/proc/self/fd/{descriptor}")
    os.chdir(scratch)
    call("pivot_root", b".", b".")
    call("umount2", b".", _MNT_DETACH)
    os.chdir("/")


def _bind(path: Path, root: Path) -> Path:
    target = root / path.relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        target.mkdir(exist_ok=True)
    else:
        target.touch()
    call("mount", path, target, None, _BIND | _REC)
    return target
