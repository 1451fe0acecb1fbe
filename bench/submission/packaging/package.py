"""Trains one decoder, and writes it as a ZIP."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.core.files import atomic
from bench.core.hashing import file_digest
from bench.data.windows import Windows
from bench.engine.evaluate import RunSettings, fit_fold
from bench.models.base import Predictor
from bench.models.entry import Entry
from bench.protocols.folds import subjects_of
from bench.submission.manifest import Manifest
from bench.submission.packaging.archive import submission_zip
from bench.submission.packaging.fold import training_fold
from bench.submission.task import PROTEUS, Task, task_of_windows


@dataclass(frozen=True, eq=False)
class Package:
    path: Path
    sha256: str
    manifest: Manifest
    predictor: Predictor  # the fitted decoder that the ZIP holds
    notes: list[str]


def write_package(
    windows: Windows, entry: Entry, holdout: str | Sequence[str], settings: RunSettings, path: Path
) -> Package:
    task = task_of_windows(windows)
    metadata = windows.metadata
    fold, findings = training_fold(windows, holdout, settings.seed)
    fitted, bench = fit_fold(windows, entry, fold, settings)

    trained_on = subjects_of(metadata, fold.development)
    manifest = Manifest(
        format=1,
        model=entry.name.rpartition(":")[2],
        parameters=bench.decoder.model_dump(mode="json") | fitted.selected,
        seed=settings.seed,
        task=task,
        classes=list(metadata.classes),
        data_sha256=windows.description.sha256,
        simulated=windows.description.simulated,
        training_subjects=trained_on,
        holdout_subjects=[subject for subject in metadata.subjects if subject not in trained_on],
    )
    content = submission_zip(bench.decoder.features(entry.layout), fitted.predictor, manifest)
    with atomic(path) as draft:
        draft.write_bytes(content)

    notes = [finding.sentence for finding in findings]
    if not _suits_proteus(task):
        notes.append("Its channels, window or classes are not PROTEUS's, so it would refuse that task.")
    return Package(path, file_digest(path), manifest, fitted.predictor, notes)


def _suits_proteus(task: Task) -> bool:
    """Whether the competition's windows hold what a model of this task reads. It may leave channels out."""
    needed = {name.casefold() for name in task.ch_names}
    given = {name.casefold() for name in PROTEUS.ch_names}
    apart_from_channels = task.model_copy(update={"ch_names": PROTEUS.ch_names})
    return needed <= given and apart_from_channels == PROTEUS
