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


def restrict(readable: Iterable[Path], writable: Iterable[Path]) -> None:
    """Deny this process and its descendants every file outside the given paths."""
    version = call("landlock_create_ruleset", None, 0, _ASK_VERSION)
    if version < _OLDEST_VERSION:
        raise OSError(f"Landlock version {version} is too old")
    everything = (1 << (16 if version >= 5 else 15)) - 1
    handled = struct.pack("3Q", everything, 0, _SCOPES if version >= 6 else 0)
    ruleset = call("landlock_create_ruleset", handled, len(handled), 0)
    for paths, rights in ((readable, _READ), (writable, everything)):
        for path in paths:
            descriptor = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", rights if path.is_dir() else rights & _FILE_RIGHTS, descriptor)
            call("landlock_add_rule", ruleset, _PATH_BENEATH, rule, 0)
            os.close(descriptor)
    call("landlock_restrict_self", ruleset, 0)
    os.close(ruleset)
