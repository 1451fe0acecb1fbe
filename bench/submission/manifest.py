"""bench.json: what a ZIP that we packaged says of itself. Anyone can edit it, so it never raises a score."""

import zipfile
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from bench.core.text import first_fault
from bench.data.preprocessing.preparation import Preparation
from bench.sandbox.errors import ProgramError
from bench.submission.task import Task, excess_size

MANIFEST = "bench.json"
STATE = "decoder.json"  # the fitted decoder, in a ZIP whose code bench wrote
_MOST_BYTES = 4 * 2**20


class Manifest(BaseModel):
    format: Literal[1]
    model: str
    parameters: dict[str, Any]
    seed: int
    task: Task
    classes: list[str]  # what the labels 0, 1, ... mean
    data_sha256: str
    simulated: bool
    training_subjects: list[str]
    holdout_subjects: list[str]
    # The first release wrote none of the following.
    units: dict[str, str] = {}  # by modality
    preparation: Preparation | None = None  # none if it was trained on windows that were cut elsewhere
    window_start: float | None = Field(default=None, allow_inf_nan=False)  # seconds from the event
    regressed_eyes: list[dict[str, float]] = []  # each eye signal as the weights of its channels
    lookahead_seconds: float = 0.0
    # What its code imports, with the versions that it was trained with.
    libraries: dict[str, str] | None = None
    # It holds a submission's own files, as its `fit` and `save_model` left them. Written only if so.
    is_submission: bool = Field(default=False, exclude_if=lambda value: not value)

    @property
    def starts(self) -> dict[str, float]:
        """By modality, the seconds from an event to its window, as far as they are known."""
        if self.preparation is not None:
            return self.preparation.start
        return {} if self.window_start is None else {self.task.modality: self.window_start}

    @property
    def cut_at_events(self) -> bool:
        """Whether its training windows are known to have followed events, and not just each other."""
        if self.preparation is not None:
            return bool(self.preparation.events) or self.preparation.from_epochs
        return self.window_start is not None

    @property
    def eye_channels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for signal in self.regressed_eyes for name in signal))


def read_manifest(folder: Path) -> Manifest | None:
    """The manifest of an unpacked submission, if it has one."""
    path = folder / MANIFEST
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return _parsed(file.read(_MOST_BYTES + 1))


def manifest_in(path: Path) -> Manifest | None:
    """The manifest of a ZIP or a folder, with nothing else unpacked. None if it is missing or damaged."""
    try:
        if path.is_dir():
            return read_manifest(path)
        with zipfile.ZipFile(path) as archive, archive.open(MANIFEST) as member:
            return _parsed(member.read(_MOST_BYTES + 1))
    except Exception:  # a damaged archive can raise anything, and the audit's `package` check says what
        return None


def _parsed(content: bytes) -> Manifest:
    if len(content) > _MOST_BYTES:
        raise ProgramError(f"{MANIFEST} is larger than {_MOST_BYTES // 2**20} MiB.")
    try:
        manifest = Manifest.model_validate_json(content)
    except ValidationError as error:
        raise ProgramError(f"{MANIFEST} is damaged ({first_fault(error)}).") from error
    for geometry in manifest.task.layout.values():
        excess = excess_size(len(geometry.channels), geometry.samples)
        if excess:
            raise ProgramError(f"{MANIFEST} asks for {excess}")
    if len(manifest.classes) != manifest.task.n_classes:
        raise ProgramError(f"{MANIFEST} is damaged (it does not name each of its classes).")
    return manifest
