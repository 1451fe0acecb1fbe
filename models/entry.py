"""A model entered in a run: a recipe from which any process can build the same decoder."""

import os
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.hashing import digest, file_digest
from bench.core.plugins import locate, source_digest
from bench.models.base import Decoder, Layout
from bench.models.registry import MODELS, choose_layout, get_decoder


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    target: Any  # a registry name, a `file.py:name` or the like, or a user's object
    settings: Mapping[str, Any]
    layout: Layout
    identity: str = ""  # changes whenever the model's answers could
    threaded: bool = False
    folder: Path = field(default_factory=Path.cwd)

    @property
    def built_in(self) -> bool:
        return isinstance(self.target, str) and self.target in MODELS

    def build(self) -> Decoder:
        if self.built_in:
            return get_decoder(self.target, self.settings)
        from bench.models.adapters.adapt import user_decoder

        if self.folder.is_dir():
            os.chdir(self.folder)  # a worker may have been started from another, for an earlier run
        return user_decoder(self.name, self.target, self.settings, self.layout)


def enter(
    name: str,
    target: Any,
    settings: Mapping[str, Any],
    available: Layout,
    modality: str | None = None,
) -> Entry:
    """Resolve a model and check that it suits the data. Raises InputError, before anything is fitted."""
    target, code = _resolved(target)
    entry = Entry(name, target, settings, choose_layout(name, tuple(available), available, modality))
    decoder = entry.build()
    layout = choose_layout(name, decoder.modalities, available, modality)
    try:
        used = {feature.modality for feature in decoder.features(layout).values()}
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    layout = layout.only(key for key in layout if key in used)
    parameters = repr([decoder.model_dump(), decoder.candidates()])
    named_files = [] if entry.built_in else _files_in(settings)
    identity = digest(name, code, parameters, list(layout), layout.task.model_dump(), named_files)
    return replace(entry, layout=layout, identity=identity, threaded=entry.built_in and decoder.threaded)


def _files_in(settings: Mapping[str, Any]) -> list[str]:
    """Hashes of the files and folders that settings name, such as pretrained weights."""
    paths = [
        Path(value).expanduser() for value in settings.values() if isinstance(value, str | Path) and value
    ]
    found = filter(os.path.exists, paths)
    return [
        file_digest(file) for path in found for file in [path, *sorted(path.rglob("*"))] if file.is_file()
    ]


def _resolved(target: Any) -> tuple[Any, str]:
    """The target in a form that means the same in any folder, and a hash of its code."""
    if not isinstance(target, str):
        return target, uuid.uuid4().hex  # an object's code cannot be told, so its folds are never reused
    if target.lower() in MODELS:
        return target.lower(), target.lower()
    if target.startswith("braindecode:"):
        return target, target
    target = locate("model", target, MODELS)
    return target, source_digest(target)
