"""bench.json: what a ZIP that we packaged says of itself. Anyone can edit it, so it never raises a score."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from bench.core.text import first_fault
from bench.sandbox.errors import ProgramError
from bench.submission.task import Task

MANIFEST = "bench.json"
STATE = "decoder.json"  # the fitted decoder, in a ZIP whose code bench wrote
_MOST_MIB = 4
# Probes hold some hundreds of windows. This allows 256 channels for 4 s at 1 kHz.
_MOST_CHANNELS = 512
_MOST_VALUES = 2**20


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
    libraries: dict[str, str] | None = (
        None  # what its code imports, with the versions that it was trained with
    )


def read_manifest(folder: Path) -> Manifest | None:
    """The manifest of an unpacked submission, if it has one."""
    path = folder / MANIFEST
    if not path.is_file():
        return None
    if path.stat().st_size > _MOST_MIB * 2**20:
        raise ProgramError(f"{MANIFEST} is larger than {_MOST_MIB} MiB.")
    try:
        manifest = Manifest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise ProgramError(f"{MANIFEST} is damaged ({first_fault(error)}).") from error
    for geometry in manifest.task.layout.values():
        _check_size(len(geometry.channels), geometry.samples)
    return manifest


def _check_size(channels: int, samples: int) -> None:
    if channels > _MOST_CHANNELS or channels * samples > _MOST_VALUES:
        raise ProgramError(
            f"{MANIFEST} asks for windows of {channels:,} x {samples:,}. "
            f"The limits are {_MOST_CHANNELS} channels and {_MOST_VALUES:,} values."
        )
