"""`bench.package`: train a decoder, and write it as a submission ZIP."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError, unknown_name
from bench.core.files import atomic
from bench.core.hashing import file_digest
from bench.data.metadata import Metadata
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.engine.entries import Parameters, make_entries
from bench.engine.evaluate import RunSettings, fit_fold
from bench.engine.screen.purge import screen
from bench.models.base import Predictor
from bench.protocols.folds import Fold, fold_with_validation, rows_of, subjects_of
from bench.protocols.organiser import organiser
from bench.submission.manifest import Manifest
from bench.submission.packager import submission_zip
from bench.submission.task import PROTEUS, Task, task_of_windows


@dataclass(frozen=True, eq=False)
class Package:
    path: Path
    sha256: str
    manifest: Manifest
    predictor: Predictor  # the fitted decoder that the ZIP holds
    notes: list[str]


def package(
    model: str,
    data: Data = DEFAULT_SOURCE,
    *,
    out: str | Path,
    set: Parameters = None,
    holdout: str | Sequence[str] = (),
    seed: int = 0,
    device: str = "cpu",
    jobs: int | None = None,
    **options: Any,
) -> Package:
    """Train `model` on the EEG of `data`, apart from the `holdout` subjects, and write the ZIP to `out`.

    `set` gives parameters, as in `bench.run`. `options` are those of `bench.load`.
    """
    path = Path(out).expanduser()
    if path.suffix.lower() != ".zip" or path.is_dir():
        raise InputError(f"--out {path} is not usable. Name a file that ends in .zip.")
    settings = RunSettings(seed=seed, device=device, jobs=jobs)
    windows = load(data, **options)
    task, metadata = task_of_windows(windows), windows.metadata
    entry, *others = make_entries(model, set, windows, "eeg")
    if others:
        raise InputError("A ZIP holds one decoder. Package each model on its own.")
    fold = _training_fold(metadata, _subjects(metadata, holdout), seed)
    notes: list[str] = []
    if len(fold.test):
        [fold], findings = screen(windows, [fold])  # no copy of a held-out window may be trained on
        notes = [finding.sentence for finding in findings]
    _require_every_class(metadata, fold)
    fitted, bench = fit_fold(windows, entry, fold, settings)
    trained_on = subjects_of(metadata, fold.development)
    manifest = Manifest(
        format=1,
        model=entry.name.rpartition(":")[2],
        parameters=bench.decoder.model_dump(mode="json") | fitted.selected,
        seed=seed,
        task=task,
        classes=list(metadata.classes),
        data_sha256=windows.description.sha256,
        simulated=windows.description.simulated,
        training_subjects=trained_on,
        holdout_subjects=[subject for subject in metadata.subjects if subject not in trained_on],
    )
    with atomic(path) as draft:
        draft.write_bytes(submission_zip(bench.decoder.features(entry.layout), fitted.predictor, manifest))
    if not _suits_proteus(task):
        notes.append("Its channels, window or classes are not PROTEUS's, so it would refuse that task.")
    return Package(path, file_digest(path), manifest, fitted.predictor, notes)


def _subjects(metadata: Metadata, holdout: str | Sequence[str]) -> list[str]:
    given = holdout.split(",") if isinstance(holdout, str) else map(str, holdout)
    names = list(dict.fromkeys(name.strip() for name in given if name.strip()))
    for name in names:
        if name not in metadata.subjects:
            raise unknown_name("subject", name, metadata.subjects)
    return names


def _training_fold(metadata: Metadata, holdout: list[str], seed: int) -> Fold:
    """The fold of `organiser` or `loso` that tests these subjects, if there is one, so that the ZIP holds
    the very model that `bench run` scores. Windows that the source marks as test are never trained on."""
    marked = np.flatnonzero(metadata.split == "test")
    test = np.union1d(rows_of(metadata, holdout), marked)
    if len(test) == len(metadata):
        raise InputError("No window is left to train on. Hold fewer subjects out.")
    if len(marked) or (len(holdout) > 1 and len(metadata.subjects) > 2 and not any(metadata.split)):
        [fold] = organiser(metadata, seed)
        if np.array_equal(fold.test, test):
            return fold
    development = np.setdiff1d(np.arange(len(metadata)), test)
    return fold_with_validation(metadata, "+".join(sorted(holdout)), development, test, seed)


def _require_every_class(metadata: Metadata, fold: Fold) -> None:
    for code in np.setdiff1d(np.arange(len(metadata.classes)), metadata.label[fold.train]):
        raise InputError(
            f"No window of class {metadata.classes[code]!r} is left to train on. Hold fewer out."
        )


def _suits_proteus(task: Task) -> bool:
    same = task.model_copy(update={"ch_names": PROTEUS.ch_names}) == PROTEUS
    return same and {*map(str.casefold, task.ch_names)} <= {*map(str.casefold, PROTEUS.ch_names)}
