"""Trains one decoder, and writes it as a ZIP."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench.core.errors import InputError
from bench.core.files import atomic
from bench.core.hashing import file_digest
from bench.data.windows import Windows
from bench.engine.evaluate import RunSettings, fit_fold
from bench.models.adapters.batching import BatchesWherePossible
from bench.models.adapters.estimator import EstimatorDecoder
from bench.models.adapters.wrapper import Wrapper
from bench.models.base import Decoder, Predictor
from bench.models.entry import Entry
from bench.protocols.folds import Fold, subjects_of
from bench.submission.decoder import SubmissionDecoder, SubmissionPredictor
from bench.submission.manifest import Manifest
from bench.submission.packaging.archive import PackedFiles, pack
from bench.submission.packaging.competition import competition_notes, refuse_what_the_server_lacks
from bench.submission.packaging.fold import training_fold
from bench.submission.packaging.rehearsal import (
    check_answers,
    check_runs_alone,
    opened_draft,
    rehearsal_fit,
    sample_signals,
)
from bench.submission.packaging.saving import CannotSave
from bench.submission.packaging.trained_submission import files_after_training, require_save_model
from bench.submission.task import Task, class_count

_UNITS = {"eeg": "µV", "fnirs": "µmol/L"}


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
    task = Task.of(entry.layout, class_count(windows))
    refuse_what_the_server_lacks(task, windows.description)
    fold, findings = training_fold(windows, holdout, settings.seed)
    decoder = entry.build()
    packer = _Packer(
        windows, entry, decoder, fold, _manifest(windows, entry, decoder, task, fold, settings.seed)
    )
    with _refusing(entry):
        packer.rehearse()

    fitted, trainer = fit_fold(windows, entry, fold, settings)
    packer = replace(packer, decoder=trainer.decoder)  # a grid may have selected other features
    packer.manifest.parameters |= fitted.selected
    with _refusing(entry):
        content = packer.checked_zip(fitted.predictor)
    with atomic(path) as draft:
        draft.write_bytes(content)

    notes = [finding.sentence for finding in findings] + competition_notes(packer.manifest)
    return Package(path, file_digest(path), packer.manifest, fitted.predictor, notes)


@dataclass(frozen=True, eq=False)
class _Packer:
    windows: Windows
    entry: Entry
    decoder: Decoder
    fold: Fold
    manifest: Manifest

    def rehearse(self) -> None:
        """Package a user's model untrained, and then fitted to a few windows."""
        if self.entry.built_in:
            return
        if isinstance(self.decoder, SubmissionDecoder):
            require_save_model(Path(self.decoder.path))
            return
        self._pack(self.decoder.untrained() if isinstance(self.decoder, Wrapper) else None)
        predictor = rehearsal_fit(self.decoder, self.entry.layout, self.windows, self.fold)
        if predictor is not None:
            self.checked_zip(predictor, confined_too=True)

    def checked_zip(self, predictor: Predictor, confined_too: bool = False) -> bytes:
        """The bytes of a ZIP that has been seen to answer as the predictor does."""
        if isinstance(predictor, SubmissionPredictor):
            return files_after_training(predictor.trained.folder).zipped_with(self.manifest)
        files = self._pack(predictor)
        self.manifest.libraries = files.libraries
        content = files.zipped_with(self.manifest)
        signals = sample_signals(self.windows, self.entry.layout, self.fold)
        with opened_draft(content) as package:
            check_answers(package, self.decoder.features(self.entry.layout), predictor, signals)
            if confined_too and files.holds_users_code:
                check_runs_alone(package, signals)
        return content

    def _pack(self, model: object) -> PackedFiles:
        features = self.decoder.features(self.entry.layout)
        if isinstance(model, Predictor):
            features = {name: feature for name, feature in features.items() if model.reads(name)}
            model = self._for_batches(model)
        takes_batches = self.entry.built_in or isinstance(model, BatchesWherePossible)
        # An installed plug-in imports bench, which a ZIP must do without.
        plug_in = type(self.decoder).__module__.partition(".")[0]
        return pack(self.manifest.model, features, model, takes_batches, own_packages=[plug_in])

    def _for_batches(self, predictor: Predictor) -> Predictor:
        """A pipeline of only libraries' steps, made to take batches. Any other predictor stays as it is."""
        if not isinstance(self.decoder, EstimatorDecoder):
            return predictor
        quick = self.decoder.quick_predictor(predictor)
        if quick is None or quick.streams_users_code:
            return predictor
        return BatchesWherePossible(quick, predictor)


@contextmanager
def _refusing(entry: Entry) -> Iterator[None]:
    name = entry.name
    try:
        with entry.running():
            yield
    except (CannotSave, InputError) as error:
        raise InputError(f"{name} cannot be packaged: {str(error).rstrip('.')}.") from error
    except RecursionError:
        raise InputError(f"{name} cannot be packaged: its objects nest too deeply to be saved.") from None


def _manifest(
    windows: Windows, entry: Entry, decoder: Decoder, task: Task, fold: Fold, seed: int
) -> Manifest:
    metadata = windows.metadata
    trained_on = subjects_of(metadata, fold.development)
    parameters = decoder.described()
    if isinstance(decoder, SubmissionDecoder):
        del parameters["path"]  # which is of this machine
    return Manifest(
        format=1,
        model=Path(entry.name.rpartition(":")[2]).name,
        parameters=parameters,
        seed=seed,
        is_submission=isinstance(decoder, SubmissionDecoder),
        task=task,
        classes=list(metadata.classes),
        units={modality: _UNITS[modality] for modality in task.layout},
        preparation=windows.description.preparation,
        window_start=windows.description.window_start,
        regressed_eyes=windows.description.regressed_eyes if "eeg" in task.layout else [],
        lookahead_seconds=windows.description.lookahead_seconds,
        data_sha256=windows.description.sha256,
        simulated=windows.description.simulated,
        training_subjects=trained_on,
        holdout_subjects=[subject for subject in metadata.subjects if subject not in trained_on],
    )
