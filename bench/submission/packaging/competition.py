"""Whether the competition's server could use a ZIP."""

from collections.abc import Sequence

from bench.core.errors import InputError
from bench.data.preprocessing.preparation import Preparation
from bench.data.windows import Description
from bench.submission.manifest import Manifest
from bench.submission.predicting.matching import steps_applied
from bench.submission.task import PROTEUS, Task

_SERVER_FILTERS = "proteus"
_SERVER_START = 1.0  # seconds from the cue
_SERVER_CLASSES = ["mi", "sub", "word"]


def refuse_what_the_server_lacks(task: Task, data: Description) -> None:
    """A ZIP is for PROTEUS if it is trained on that dataset, or on windows with all of its geometry."""
    preparation = data.preparation
    is_proteus = preparation is not None and preparation.published_filters == _SERVER_FILTERS
    looks_like_it = has_proteus_geometry(task) and task.shape == PROTEUS.shape
    if not is_proteus and not looks_like_it:
        return
    steps = _steps_that_the_server_lacks(task, preparation, bool(data.regressed_eyes))
    if preparation is not None and is_proteus:
        steps += _other_windows(task, preparation, list(data.classes))
    if steps:
        raise InputError(
            f"The PROTEUS server cuts its own windows, and would not apply {', '.join(steps)}. So the ZIP "
            "would be scored on input unlike its training input. Leave that out, or make it a step of "
            "the model."
        )


def competition_notes(manifest: Manifest) -> list[str]:
    """Only for a decoder that reads most of PROTEUS's channels and no other, and so may be meant for it."""
    needed, given = _channels(manifest.task), _channels(PROTEUS)
    if not needed <= given or len(needed) < len(given) / 2:
        return []
    if not has_proteus_geometry(manifest.task):
        return ["Its rate, window or classes are not PROTEUS's, so it would refuse that task."]
    steps = _steps_that_the_server_lacks(manifest.task, manifest.preparation, bool(manifest.regressed_eyes))
    if steps:
        return [f"Do not submit it for PROTEUS, whose server would not apply {', '.join(steps)}."]
    return []


def has_proteus_geometry(task: Task) -> bool:
    """Whether the competition's windows hold what a model of this task reads. It may leave channels out."""
    apart_from_channels = task.model_copy(update={"ch_names": PROTEUS.ch_names})
    return _channels(task) <= _channels(PROTEUS) and apart_from_channels == PROTEUS


def _channels(task: Task) -> set[str]:
    return {name.casefold() for name in task.ch_names}


def _steps_that_the_server_lacks(task: Task, preparation: Preparation | None, regressed: bool) -> list[str]:
    steps = {}
    if preparation is not None:
        steps = steps_applied(preparation.model_copy(update={"published_filters": None}), task.layout)
    if regressed:
        steps["regress"] = "eyes"
    return [f"--{name} {setting}" for name, setting in steps.items()]


def _other_windows(task: Task, preparation: Preparation, classes: Sequence[str]) -> list[str]:
    """`--span` only adds later windows to train on, and `--reject` only takes some away."""
    options = []
    if task.sfreq != PROTEUS.sfreq:
        options.append(f"--rate {task.sfreq:g}")
    if task.seconds != PROTEUS.seconds:
        options.append(f"--window {task.seconds:g}")
    if preparation.start.get("eeg", _SERVER_START) != _SERVER_START:
        options.append(f"--start {preparation.start['eeg']:g}")
    if classes != _SERVER_CLASSES and sorted(classes) == _SERVER_CLASSES:
        options.append(f"the order of --events {','.join(classes)}")
    return options
