"""All that a worker gets from this machine: a few variables, and the files that Python needs to run."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import util
from pathlib import Path

from bench.core.errors import InputError
from bench.core.threads import THREAD_VARIABLES

_SYSTEM_PATHS = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/local/lib /usr/share/zoneinfo /nix/store
    /etc/ld.so.cache /etc/alternatives /etc/localtime /sys/devices/system/cpu
    /proc/cpuinfo /proc/meminfo /proc/stat
"""
_OLDEST_PYTHON = [3, 10]  # that can run a worker's code
_SELF_DESCRIPTION = """
import json, sys
del sys.path[0]
import sysconfig
try:
    from importlib.util import find_spec
    has_numpy = find_spec("numpy") is not None
except ImportError:
    has_numpy = False
print(json.dumps({
    "version": list(sys.version_info[:2]), "has_numpy": has_numpy, "executable": sys.executable,
    "path": sys.path, "stdlib": sysconfig.get_path("stdlib"), "prefixes": [sys.prefix, sys.base_prefix],
}))
"""
# An empty module stands for `bench`, whose own __init__.py needs packages that another Python may lack.
_START = """
import sys
del sys.path[0]
sys.modules["bench"] = type(sys)("bench")
sys.modules["bench"].__path__ = [{folder!r}]
import {module} as module
module.{call}
"""


@dataclass(frozen=True)
class Python:
    """An interpreter, and where its files lie."""

    executable: Path
    libraries: tuple[Path, ...]  # folders of installed packages
    stdlib: Path
    prefixes: tuple[Path, ...]


def this_python() -> Python:
    # Other entries of sys.path may be the user's own folders.
    folders = [Path(entry) for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    for name in ("numpy", "torch"):
        spec = util.find_spec(name)
        if spec and spec.origin:
            folders.append(Path(spec.origin).parents[1])
    return Python(
        executable=Path(sys.executable),
        libraries=tuple(dict.fromkeys(folder.absolute() for folder in folders)),
        stdlib=Path(sysconfig.get_path("stdlib")),
        prefixes=(Path(sys.prefix), Path(sys.base_prefix)),
    )


def other_python(given: str | Path) -> Python:
    """The interpreter at a path, in an environment's folder or on PATH. It is trusted to describe itself."""
    executable = _find_executable(Path(given).expanduser())
    try:
        output = subprocess.check_output(
            [executable, "-E", "-c", _SELF_DESCRIPTION],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=60,
        )
        found = json.loads(output.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.SubprocessError) as error:
        raise InputError(f"{given} does not run as Python. Give an environment's bin/python.") from error
    if found["version"] < _OLDEST_PYTHON:
        version, oldest = (".".join(map(str, parts)) for parts in (found["version"], _OLDEST_PYTHON))
        raise InputError(f"{given} is Python {version}. Give {oldest} or later.")
    if not found["has_numpy"]:
        raise InputError(f"{given} has no NumPy, in which arrays reach it. Install numpy there.")
    return Python(
        executable=Path(found["executable"]),
        libraries=tuple(Path(entry) for entry in found["path"] if Path(entry).is_dir()),
        stdlib=Path(found["stdlib"]),
        prefixes=tuple(map(Path, found["prefixes"])),
    )


def _find_executable(path: Path) -> str:
    for candidate in (path, path / "bin" / "python", path / "Scripts" / "python"):
        found = shutil.which(candidate)
        if found:
            return found
    raise InputError(f"There is no Python at {path}. Give an environment's folder, or its bin/python.")


@dataclass(frozen=True)
class Program:
    """What a launcher's workers run."""

    module: str  # of bench. Its main() answers requests on standard input
    folders: tuple[Path, ...] = ()  # that every worker may read, beside Python's own
    variables: Mapping[str, str] = field(default_factory=dict)
    python: Python = field(default_factory=this_python)


def hugging_face_cache() -> Path:
    """The folder of downloaded weights, by huggingface_hub's rules. The user's token lies outside it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    home = Path(os.environ.get("HF_HOME") or cache / "huggingface")
    hub = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or home / "hub"
    return Path(hub).expanduser().absolute()


def readable_paths(program: Program) -> list[Path]:
    """System libraries, the program's Python and folders, and cached Hugging Face models."""
    python = program.python
    paths = [Path(name) for name in _SYSTEM_PATHS.split()]
    paths += [*python.libraries, python.stdlib, *program.folders]
    for prefix in python.prefixes:
        paths += [prefix / name for name in ("bin", "lib", "lib64", "pyvenv.cfg")]
    hub = hugging_face_cache()
    paths += [*hub.glob("models--*"), hub / "blobs"]
    existing = {path for path in paths if path.exists()}
    link_targets = {path.resolve() for path in existing}
    return sorted(existing | link_targets)


def scrubbed_environment(program: Program, home: Path, hash_seed: int) -> dict[str, str]:
    """Variables for a new interpreter: one thread, no GPU, no downloads, and nothing secret."""
    kept = ("SYSTEMROOT", "LD_LIBRARY_PATH")  # Python may not start without these
    return {
        **{name: os.environ[name] for name in kept if name in os.environ},
        **dict.fromkeys(THREAD_VARIABLES, "1"),
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(home)),
        **dict.fromkeys(("USER", "USERNAME"), "sandbox"),
        "PATH": os.pathsep.join([str(program.python.executable.parent), os.defpath]),
        "PYTHONPATH": os.pathsep.join(map(str, program.python.libraries)),
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONUTF8": "1",
        "CUDA_VISIBLE_DEVICES": "",
        "HF_HUB_CACHE": str(hugging_face_cache()),
        "HF_HUB_OFFLINE": "1",
        "MPLBACKEND": "Agg",
        **program.variables,
    }


def python_command(python: Python, module: str, call: str) -> list[str]:
    """A command that makes `call` in one of our modules, wherever this copy of `bench` lies."""
    source = _START.format(folder=str(Path(__file__).parents[1]), module=module, call=call)
    return [str(python.executable), "-s", "-B", "-c", source]
