"""From a model's file to a `Candidate`: its sandbox, its task, and the windows that it is scored on."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bench.audits.candidate import Candidate
from bench.audits.profile import TaskProfile, channel_names, parse_geometry, require_affordable
from bench.audits.running.cutting import assumed_cutting, windows_for_files
from bench.audits.running.labels import Labelling, match_data, without_data
from bench.audits.running.settings import AuditSettings
from bench.core.errors import InputError
from bench.data.windows import Geometry, Windows
from bench.results.finding import Finding
from bench.sandbox.archive import content_digest, unpack
from bench.sandbox.errors import ProgramError
from bench.sandbox.launcher import Launcher
from bench.submission.manifest import Manifest, manifest_in, read_manifest
from bench.submission.model_file import ModelFile
from bench.submission.predicting.unpacking import version_findings
from bench.submission.replies import DiscoveryReply
from bench.submission.sandbox import Convention, Sandbox
from bench.submission.task import MOST_CLASSES, Task, class_count

_FIRST_GUESS = "32x512@128"  # for a model that takes windows of any size, when nothing names one


class Unusable(InputError):
    """This one model cannot be audited as it was given. Among many, the others still are."""


@contextmanager
def prepared(file: ModelFile, settings: AuditSettings, launcher: Launcher) -> Iterator[Candidate]:
    if file.format == "zip":
        with (
            tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as folder,
            _prepared_zip(file, Path(folder), settings, launcher) as candidate,
        ):
            yield candidate
        return
    parent = file.path.resolve().parent
    hidden = settings.labels_path
    with Sandbox(parent, launcher, settings.limits, settings.seconds, file=file, hidden=hidden) as sandbox:
        yield _discovered(file, sandbox, settings)


@contextmanager
def _naming(file: ModelFile) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise Unusable(f"{file}: {error}") from error


@contextmanager
def _prepared_zip(
    file: ModelFile, folder: Path, settings: AuditSettings, launcher: Launcher
) -> Iterator[Candidate]:
    problem = ""
    manifest = None
    try:
        unpack(file.path, folder)
        manifest = read_manifest(folder)
    except ProgramError as error:
        problem = str(error)
    profile = settings.profile_for(file)
    with _naming(file):
        data, unknown = _windows_for(manifest, settings)
        task, task_from = _task_of_zip(manifest, data, settings, profile)
    sha256 = content_digest(file.path)
    with Sandbox(folder, launcher, settings.limits, settings.seconds) as sandbox:
        if manifest is not None and "python" not in settings.arguments:
            unknown += version_findings(manifest, file.path)
        assumed = [f"It runs here as it did in training. {finding.sentence}" for finding in unknown]
        yield Candidate(
            file, sha256, sandbox, profile, task, task_from, data, manifest, None, problem, assumed
        )


def common_windows(files: Sequence[ModelFile], settings: AuditSettings) -> Windows:
    """The windows of `--data` for models that do not say how theirs are prepared.

    Where only ZIPs that do say are audited, recordings need not suit the default options.
    """
    from bench.data.sources import load

    if all(file.format != "zip" for file in files):
        return windows_for_files(settings)
    manifests = [manifest_in(file.path) if file.format == "zip" else None for file in files]
    if len(files) > 1 or None in manifests:
        try:
            return load(settings.source, **settings.source_options)
        except InputError:
            if None in manifests:
                raise
    with _naming(files[0]):
        windows, _ = _windows_for(manifests[0], settings)
    assert windows is not None
    return windows


def _windows_for(manifest: Manifest | None, settings: AuditSettings) -> tuple[Windows | None, list[Finding]]:
    """The windows that a ZIP is scored on, and what cannot be known of them."""
    if manifest is None or settings.source is None:
        return settings.data, []
    from bench.submission.predicting.matching import windows_for, with_classes_of

    windows, findings = windows_for(manifest, settings.source, settings.source_options)
    return with_classes_of(manifest, windows), findings


def _task_of_zip(
    manifest: Manifest | None, data: Windows | None, settings: AuditSettings, profile: TaskProfile
) -> tuple[Task, str]:
    """The task, and where it comes from: the data, the options, the ZIP or the profile, in that order."""
    layout: Mapping[str, Geometry] | None = None
    classes = profile.classes
    origin = "default"
    if profile.geometry is not None:
        layout = parse_geometry(profile.geometry, profile.channels)
    if manifest is not None:
        layout, classes, origin = manifest.task.layout, manifest.task.n_classes, "zip"
    if settings.geometry is not None:
        layout, origin = _with_known_names(parse_geometry(settings.geometry), layout or {}), "options"
    if data is not None:
        return _task_of_data(data, list(layout or ["eeg"]), settings), "data"
    classes = settings.classes or classes
    if layout is None or classes is None:
        raise InputError("Nothing states its task. Give --data, or --geometry and --classes.")
    return Task.of(layout, classes), origin


def _with_known_names(layout: dict[str, Geometry], known: Mapping[str, Geometry]) -> dict[str, Geometry]:
    """--geometry only counts channels. Where the count is one whose names are known, it means those."""
    for modality, geometry in layout.items():
        if modality in known and len(known[modality].channels) == len(geometry.channels):
            layout[modality] = geometry.model_copy(update={"channels": known[modality].channels})
    return layout


def _task_of_data(data: Windows, modalities: list[str], settings: AuditSettings) -> Task:
    source = data.description.source
    for modality in modalities:
        if modality not in data.geometry:
            name = "EEG" if modality == "eeg" else "fNIRS"
            raise InputError(f"{source} has no {name}, which this model is given. Choose other data.")
    task = Task.of({modality: data.geometry[modality] for modality in modalities}, class_count(data))
    if settings.classes not in (None, task.n_classes):
        raise InputError(
            f"{source} has {task.n_classes} classes, not {settings.classes}. Leave --classes out."
        )
    if settings.geometry is not None and _sizes(parse_geometry(settings.geometry)) != _sizes(task.layout):
        raise InputError(
            f"{source} has windows of {_sizes(task.layout)}, not {settings.geometry}. Leave one out."
        )
    return task


def _sizes(layout: Mapping[str, Geometry]) -> str:
    parts = [f"{len(each.channels)}x{each.samples}@{each.sfreq:g}" for _, each in sorted(layout.items())]
    return "+".join(parts)


def _discovered(file: ModelFile, sandbox: Sandbox, settings: AuditSettings) -> Candidate:
    """Open the model in the sandbox, and learn there what the user did not state."""
    profile = settings.profile_for(file)
    with _naming(file):
        choices, task_from = _stated_tasks(settings, profile)
    guess = choices[0] if choices else Task.of(parse_geometry(_FIRST_GUESS), settings.classes or 2)
    convention = Convention({"shapes": guess.shapes, "unit": settings.unit or "uV"})
    sha256 = content_digest(file.path)
    candidate = Candidate(file, sha256, sandbox, profile, guess, task_from, settings.data, None, convention)
    try:
        found = sandbox.discover(guess, choices, settings.unit)
    except ProgramError:
        # `contract` meets the same error, and reports it.
        return candidate if choices else replace(candidate, task_from="guess")
    if found.no_model:
        raise Unusable(f"{file} is no model: it {found.no_model[:500]}.")
    with _naming(file):
        return _as_found(candidate, found, choices, settings)


def _stated_tasks(settings: AuditSettings, profile: TaskProfile) -> tuple[list[Task], str]:
    """The tasks that the model may be for, and where they come from. Hybrid data offers three."""
    classes = settings.classes or profile.classes or 2
    if settings.data is not None:
        if settings.geometry is not None:
            choices = [list(parse_geometry(settings.geometry))]
        elif len(settings.data.geometry) > 1:
            choices = [["eeg"], ["fnirs"], ["eeg", "fnirs"]]
        else:
            choices = [list(settings.data.geometry)]
        return [_task_of_data(settings.data, modalities, settings) for modalities in choices], "data"
    if settings.geometry is not None:
        return [Task.of(parse_geometry(settings.geometry), classes)], "options"
    if profile.geometry is not None:
        return [Task.of(parse_geometry(profile.geometry, profile.channels), classes)], "default"
    return [], "model"


def _as_found(
    candidate: Candidate, found: DiscoveryReply, choices: list[Task], settings: AuditSettings
) -> Candidate:
    shapes = found.form.shapes
    assumed = assumed_cutting(settings)
    if settings.unit is None and found.form.unit == "V":
        assumed.append("It takes EEG in volts, since only those suit its fitted scales; --unit states that.")
    stated = [choice for choice in choices if choice.shapes == shapes]
    if stated:
        layout = stated[0].layout
    elif found.refusal and not found.declared:
        raise InputError(
            "It does not tell the size of its windows, and took none that was tried "
            f"({found.refusal.text[:300]}). Give --data, or --geometry."
        )
    else:
        layout = _declared_layout(found, candidate.task)
        if not found.declared:
            assumed.append("It takes windows of this size, which it does not state; --geometry does.")
        elif found.sfreq is None:
            assumed.append(
                f"Its rate is {candidate.task.sfreq:g} Hz, which it does not state; --geometry does."
            )
    labelling = _labelling(found, candidate, settings)
    if labelling.assumed:
        assumed.append(labelling.assumed)
    convention = Convention(found.form.model_dump(), found.output, labelling.labels, labelling.open_ended)
    return replace(
        candidate, task=Task.of(layout, labelling.n_classes), convention=convention, assumed=assumed
    )


def _declared_layout(found: DiscoveryReply, guess: Task) -> dict[str, Geometry]:
    """The geometry that the model itself names. It is untrusted, and so held to the limits."""
    layout = {}
    for modality, (channels, samples) in found.form.shapes.items():
        require_affordable(channels, samples, "It")
        names = tuple(channel_names(modality, channels))
        layout[str(modality)] = Geometry(sfreq=found.sfreq or guess.sfreq, channels=names, samples=samples)
    return layout


def _labelling(found: DiscoveryReply, candidate: Candidate, settings: AuditSettings) -> Labelling:
    if found.refusal:  # it gave no answer to learn from
        return Labelling(candidate.task.n_classes)
    if len(found.labels) > MOST_CLASSES:
        raise InputError(f"It gives {len(found.labels):,} values for a window, so it is no classifier.")
    if settings.data is not None:
        return match_data(found, settings.data.metadata.classes)
    return without_data(found, settings.classes or candidate.profile.classes)
