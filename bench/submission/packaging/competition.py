"""Whether the competition's server could use a ZIP."""

from bench.submission.manifest import Manifest
from bench.submission.task import PROTEUS, Task


def competition_notes(manifest: Manifest) -> list[str]:
    if not has_proteus_geometry(manifest.task):
        return ["Its channels, window or classes are not PROTEUS's, so it would refuse that task."]
    return []


def has_proteus_geometry(task: Task) -> bool:
    """Whether the competition's windows hold what a model of this task reads. It may leave channels out."""
    needed = {name.casefold() for name in task.ch_names}
    given = {name.casefold() for name in PROTEUS.ch_names}
    apart_from_channels = task.model_copy(update={"ch_names": PROTEUS.ch_names})
    return needed <= given and apart_from_channels == PROTEUS
