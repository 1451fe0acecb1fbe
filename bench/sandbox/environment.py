"""All that a worker gets from this machine: a few variables, and the files that Python needs to run."""

import os
import sys
import sysconfig
from importlib import util
from pathlib import Path

from bench.core.threads import THREAD_VARIABLES

KIT = Path(__file__).parents[1] / "submission" / "kit"

_SYSTEM = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/local/lib /usr/share/zoneinfo /nix/store
    /etc/ld.so.cache /etc/alternatives /etc/localtime /sys/devices/system/cpu
    /proc/cpuinfo /proc/meminfo /proc/stat
"""


def library_folders() -> list[Path]:
    """Where installed packages are. Other entries of `sys.path` may be the user's own folders."""
    folders = [Path(entry) for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    specs = [util.find_spec(name) for name in ("numpy", "torch")]
    folders += [Path(spec.origin).parents[1] for spec in specs if spec and spec.origin]
    return list(dict.fromkeys(folder.absolute() for folder in folders))


def hugging_face_cache() -> Path:
    """The folder of downloaded weights, by huggingface_hub's rules. The user's token lies outside it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    home = Path(os.environ.get("HF_HOME") or cache / "huggingface")
    hub = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or home / "hub"
    return Path(hub).expanduser().absolute()


def readable_paths() -> list[Path]:
    """System libraries, this Python, its packages, the kit and cached Hugging Face models."""
    paths = [*map(Path, _SYSTEM.split()), *library_folders(), KIT, Path(sysconfig.get_path("stdlib"))]
    for prefix in (sys.prefix, sys.base_prefix):
        paths += [Path(prefix, name) for name in ("bin", "lib", "lib64", "pyvenv.cfg")]
    hub = hugging_face_cache()
    paths += [*hub.glob("models--*"), hub / "blobs"]
    return sorted({form for path in paths if path.exists() for form in (path, path.resolve())})


def scrubbed_environment(home: Path, hash_seed: int) -> dict[str, str]:
    """Variables for a new interpreter: one thread, no GPU, no downloads, and nothing secret."""
    kept = ("SYSTEMROOT", "LD_LIBRARY_PATH")  # Python may not start without these
    return {
        **{name: os.environ[name] for name in kept if name in os.environ},
        **dict.fromkeys(THREAD_VARIABLES, "1"),
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(home)),
        **dict.fromkeys(("USER", "USERNAME"), "submission"),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "PYTHONPATH": os.pathsep.join(map(str, library_folders())),
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONUTF8": "1",
        "CUDA_VISIBLE_DEVICES": "",
        "HF_HUB_CACHE": str(hugging_face_cache()),
        "HF_HUB_OFFLINE": "1",
        "MPLBACKEND": "Agg",
        "BENCHOPT_DEBUG": "true",
        "SCIPY_ARRAY_API": "1",
    }


def python_command(module: str, call: str) -> list[str]:
    """A command that makes `call` in one of our modules, wherever this copy of `bench` lies."""
    parent = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.insert(0, {parent!r}); import bench; del sys.path[0]; "
    return [sys.executable, "-P", "-s", "-B", "-c", f"{code}import {module} as module; module.{call}"]
