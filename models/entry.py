"""A model entered in a run: a recipe from which any process can build the same decoder."""

import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from pickle import PicklingError
from typing import Any

from bench.core.cache import content_digests
from bench.core.errors import InputError
from bench.core.hashing import digest
from bench.core.plugins import locate
from bench.core.threads import one_thread_each
from bench.core.user_modules import noting_imports
from bench.models.base import Decoder, Layout
from bench.models.registry import MODELS, choose_layout, get_decoder

# Their versions are in every cache key, and their models read nothing but their arguments.
_KNOWN_LIBRARIES = ("braindecode", "pyriemann", "sklearn")


class GridValues(tuple[Any, ...]):
    """The values of a setting that is to be searched, as `--grid` gives them."""


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    target: Any  # a registry name, a `file.py:name` or the like, or a user's object
    settings: Mapping[str, Any]
    layout: Layout
    command_id: str  # a user's code is imported once for each
    identity: str = ""  # a hash of all that is known to decide the model's answers
    reusable: bool = False  # `identity` leaves nothing out, so saved folds can be trusted
    brings_weights: bool = False  # as its decoder says
    threaded: bool = False
    folder: Path = field(default_factory=Path.cwd)
    variants: tuple["Entry", ...] = ()  # one for each setting of a `--grid`; this entry builds the first
    grid_setting: dict[str, Any] = field(default_factory=dict)  # a variant's, as JSON values

    @property
    def each_variant(self) -> tuple["Entry", ...]:
        return self.variants or (self,)

    @property
    def built_in(self) -> bool:
        return isinstance(self.target, str) and self.target in MODELS

    def build(self) -> Decoder:
        if self.built_in:
            return get_decoder(self.target, self.settings)
        from bench.models.adapters.adapt import find_model, user_decoder

        with self.running():
            found = find_model(self.target, self.command_id)
            return user_decoder(self.name, found, self.settings, self.layout)

    @contextmanager
    def running(self) -> Iterator[None]:
        """The block in which to call the model's code."""
        if self.built_in:
            yield
            return
        if self.folder.is_dir():
            os.chdir(self.folder)  # a worker may have been started from another, for an earlier run
        with noting_imports():
            yield


def make_entry(
    name: str,
    target: Any,
    settings: Mapping[str, Any],
    available: Layout,
    modality: str | None,
    command_id: str,
) -> Entry:
    """Resolve a model and check that it suits the data. Raises InputError, before anything is fitted."""
    asked = choose_layout(name, tuple(available), available, modality)
    entry = Entry(name, _located(target), settings, asked, command_id)
    # On several threads, torch would start a pool of them, and workers could no longer be forked.
    with nullcontext() if entry.built_in else one_thread_each():
        decoder = entry.build()
    readable = choose_layout(name, decoder.modalities, available, modality)
    try:
        used = {feature.modality for feature in decoder.features(readable).values()}
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    layout = readable.only(key for key in readable if key in used)
    if entry.built_in:
        model = [entry.target, decoder.model_dump(mode="json"), decoder.candidates()]
    else:
        model = _known_of_user_model(entry)
    return replace(
        entry,
        layout=layout,
        identity=digest(name, model, list(layout), layout.task.model_dump()),
        reusable=entry.built_in or _is_plain_library_model(entry, decoder),
        brings_weights=decoder.brings_weights,
        threaded=entry.built_in and decoder.threaded,
    )


def _located(target: Any) -> Any:
    """The target in a form that means the same in any folder."""
    if not isinstance(target, str) or target.startswith("braindecode:"):
        return target
    if target.lower() in MODELS:
        return target.lower()
    return locate("model", target, MODELS)


def _is_plain_library_model(entry: Entry, decoder: Decoder) -> bool:
    """A library's own class, with settings that bring in no code, file or weights."""
    if not isinstance(entry.target, str):
        return False
    location = entry.target.rpartition(":")[0]
    if location.endswith(".py") or location.partition(".")[0] not in _KNOWN_LIBRARIES:
        return False
    plain = all(isinstance(value, str | int | float | None) for value in entry.settings.values())
    return plain and not decoder.brings_weights and not _named_files(entry.settings)


def _known_of_user_model(entry: Entry) -> list[Any]:
    """What can be told without running it. Its code may read anything, so this serves only `--resume`."""
    from joblib import hash as hash_objects

    if not isinstance(entry.target, str):
        return [uuid.uuid4().hex]  # an object does not show its code
    try:
        settings = hash_objects(dict(entry.settings))
    except (PicklingError, TypeError, AttributeError):
        return [uuid.uuid4().hex]
    files = _named_files(entry.settings)
    location = entry.target.rpartition(":")[0]
    if location.endswith(".py"):
        files.append(Path(location))
    return [entry.target, settings, content_digests(files)]


def _named_files(settings: Mapping[str, Any]) -> list[Path]:
    """The files that settings name, such as pretrained weights, and those in the folders that they name."""
    files = []
    for value in settings.values():
        if not isinstance(value, str | Path) or not value:
            continue
        path = Path(os.path.expanduser(value))  # noqa: PTH111 (Path's raises on text such as "~x")
        if os.path.exists(path):  # noqa: PTH110 (Path's raises on text too long for a name)
            files += [file for file in (path, *sorted(path.rglob("*"))) if file.is_file()]
    return files
