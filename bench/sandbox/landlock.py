"""Confinement of file access by Landlock, for systems that forbid user namespaces."""

import os
import struct
from collections.abc import Iterable
from pathlib import Path

from bench.sandbox.linux import call

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE  # all that a rule on a file may grant
_ASK_VERSION, _PATH_BENEATH = 1, 1
_SCOPES = 0b11  # abstract sockets and signals
# Version 3 (Linux 6.2) is the first that keeps a file from being truncated.
_OLDEST_VERSION = 3
_VERSION_WITH_IOCTL, _VERSION_WITH_SCOPES = 5, 6


def restrict(readable: Iterable[Path], writable: Iterable[Path], listable: Iterable[Path]) -> None:
    """Deny this process and its descendants every file outside the given paths.

    In a `listable` folder it can learn the names of files, as Python's imports must.
    """
    version = call("landlock_create_ruleset", None, 0, _ASK_VERSION)
    if version < _OLDEST_VERSION:
        raise OSError(f"Landlock version {version} is too old")
    known_rights = 16 if version >= _VERSION_WITH_IOCTL else 15
    everything = (1 << known_rights) - 1
    scopes = _SCOPES if version >= _VERSION_WITH_SCOPES else 0
    handled = struct.pack("3Q", everything, 0, scopes)
    ruleset = call("landlock_create_ruleset", handled, len(handled), 0)
    for paths, rights in ((readable, _READ), (writable, everything), (listable, _READ_DIR)):
        for path in paths:
            _allow(ruleset, path, rights if path.is_dir() else rights & _FILE_RIGHTS)
    call("landlock_restrict_self", ruleset, 0)
    os.close(ruleset)


def _allow(ruleset: int, path: Path, rights: int) -> None:
    descriptor = os.open(path, os.O_PATH)
    rule = struct.pack("=Qi", rights, descriptor)
    call("landlock_add_rule", ruleset, _PATH_BENEATH, rule, 0)
    os.close(descriptor)
