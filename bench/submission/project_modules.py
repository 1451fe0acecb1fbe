"""The modules of its owner's project that a model imports, copied to where a confined process can read them.

Only code is copied. The data that may lie beside it stay out of the model's reach.
"""

import os
import shutil
from collections.abc import Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

_CODE_SUFFIXES = (".py", *EXTENSION_SUFFIXES)


def project_roots(model_folder: Path) -> list[Path]:
    """The folders in which the owner's own Python would find a module that is not installed.

    The current folder is the model's project only if the model lies within it. A home folder is no project.
    """
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    python_path = [Path(entry).resolve() for entry in entries if entry]
    current = Path.cwd().resolve()
    holds_home = Path.home().resolve().is_relative_to(current)
    if holds_home or not model_folder.resolve().is_relative_to(current):
        return python_path
    return [current, *python_path, current / "src"]


class ProjectModules:
    def __init__(self, model_folder: Path, copies: Path, hidden: Path | None = None) -> None:
        """`copies` is an empty folder. `hidden` holds labels, and nothing of it is copied."""
        self.roots = [model_folder, *project_roots(model_folder)]
        self.copies = copies
        self.hidden = hidden
        self.names: list[str] = []  # of those that were copied

    def add(self, name: str) -> bool:
        """Copy the top-level module or package of this name. False if it is not found, or is there already.

        The name comes from the model, and so is untrusted.
        """
        if name in self.names or not name.isidentifier():
            return False
        for root in self.roots:
            files = [path for path in _code_files(root, name) if self._may_show(path, root)]
            for path in files:
                copy = self.copies / path.relative_to(root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
            if files:
                self.names.append(name)
                return True
        return False

    def _may_show(self, path: Path, root: Path) -> bool:
        target = path.resolve()  # a link could show the model any file of this machine
        is_hidden = self.hidden is not None and target.is_relative_to(self.hidden)
        is_code = target.name.endswith(_CODE_SUFFIXES)
        return is_code and target.is_relative_to(root) and not is_hidden and os.access(target, os.R_OK)


def _code_files(root: Path, name: str) -> Iterator[Path]:
    """The files of the module or package `name`. A package needs no __init__.py."""
    yield from (root / f"{name}{suffix}" for suffix in _CODE_SUFFIXES)
    for folder, subfolders, files in os.walk(root / name):
        subfolders[:] = [subfolder for subfolder in subfolders if subfolder.isidentifier()]
        visible = [file for file in files if not file.startswith(".")]
        yield from (Path(folder, file) for file in visible if file.endswith(_CODE_SUFFIXES))
