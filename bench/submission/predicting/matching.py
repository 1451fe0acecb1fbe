"""Windows for a packaged decoder: cut from recordings as its own were, or checked to be like them."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bench.core.text import abridged
from bench.data.ingest.channels import absent_from, channel_key
from bench.data.labels import event_key
from bench.data.preprocessing.preparation import AVERAGE, Preparation
from bench.data.recordings import Recordings
from bench.data.regression import with_eyes_regressed
from bench.data.side_signals import RecordedChannels
from bench.data.sources import Data, find_source, load
from bench.data.store import Source
from bench.data.windows import Description, Geometry, Windows
from bench.results.finding import Finding
from bench.submission.manifest import Manifest
from bench.submission.predicting.options import (
    PreparedOtherwise,
    channel_keys,
    prepared_for,
    remaining_options,
    shown,
    zip_options,
)

UNKNOWN_PREPARATION = "unknown-preparation"  # the code of a finding
_STEPS_BY_MODALITY = {"eeg": ("band", "notch", "baseline"), "fnirs": ("band_fnirs", "baseline")}


def windows_for(manifest: Manifest, data: Data, options: Mapping[str, Any]) -> tuple[Windows, list[Finding]]:
    """The windows of a source with the ZIP's channels in order, and what cannot be known of them.

    Raises PreparedOtherwise if they are cut already, and not as the ZIP's training windows were.
    """
    source, found = find_source(data, options)
    return matching_windows(manifest, source, found, options)


def matching_windows(
    manifest: Manifest,
    source: Recordings | Source | Windows,
    found: Mapping[str, Any],
    typed: Mapping[str, Any],
) -> tuple[Windows, list[Finding]]:
    """`windows_for`, from what `find_source` gave for the options that the user `typed`."""
    remaining = remaining_options(manifest, found, typed)
    if isinstance(source, Recordings):
        source = prepared_for(manifest, source)
    elif isinstance(source, Source) and source.with_defaults is not None:
        source = source.with_defaults(zip_options(manifest))
    windows = load(source, **remaining)

    description = windows.description
    differences = _geometry_differences(manifest, description) + _step_differences(manifest, description)
    if differences:
        raise PreparedOtherwise(
            f"The windows of {description.source} were not prepared as this model's were: "
            f"{'; '.join(differences)}. Give the recordings instead, and the ZIP's own preprocessing "
            "is applied."
        )
    if manifest.regressed_eyes:
        require_eye_channels(manifest, RecordedChannels(windows).names, windows.description)
        windows = with_eyes_regressed(windows, manifest.regressed_eyes)
    findings = (
        [] if description.sha256 == manifest.data_sha256 else preparation_findings(manifest, description)
    )
    return _with_channels_of(manifest, windows), findings


def require_eye_channels(manifest: Manifest, available: tuple[str, ...], description: Description) -> None:
    missing = absent_from(available, manifest.eye_channels)
    if missing and not description.regressed_eyes:
        raise PreparedOtherwise(
            f"{description.source} has no {abridged(missing)}, which this model regresses out of the EEG."
        )


def _geometry_differences(manifest: Manifest, description: Description) -> list[str]:
    differences = []
    for modality, trained in manifest.task.layout.items():
        given = description.modalities.get(modality)
        if given is None:
            differences.append(f"they hold no {modality}")
            continue
        missing = absent_from(given.channels, trained.channels)
        if missing:
            differences.append(f"they lack {abridged(missing)}")
        if not math.isclose(given.sfreq, trained.sfreq, rel_tol=1e-6):
            differences.append(f"their {modality} rate is {given.sfreq:g} Hz, not {trained.sfreq:g}")
        elif given.samples != trained.samples:
            differences.append(f"their {modality} window is {given.seconds:g} s, not {trained.seconds:g}")
    return differences


def _step_differences(manifest: Manifest, description: Description) -> list[str]:
    """Where one side's steps are unknown, they differ only if the model is known to need some."""
    differences = _start_differences(manifest, description)
    if description.regressed_eyes and description.regressed_eyes != manifest.regressed_eyes:
        differences.append("other eye signals were regressed out of them")
    if manifest.preparation is None:
        return differences
    trained = steps_applied(manifest.preparation, manifest.task.layout)
    if description.preparation is None:
        if trained:
            listing = ", ".join(f"{name} = {value}" for name, value in trained.items())
            differences.append(f"nothing says that they had its {listing}")
        return differences
    given = steps_applied(description.preparation, manifest.task.layout)
    for name in {**trained, **given}:
        if name == "reference":
            differences += _reference_differences(manifest.preparation, description.preparation)
        elif trained.get(name) != given.get(name):
            differences.append(f"their {name} is {given.get(name, 'none')}, not {trained.get(name, 'none')}")
    return differences


def steps_applied(preparation: Preparation, layout: Mapping[str, Geometry]) -> dict[str, str]:
    """The steps that changed the samples of these modalities, each with its setting."""
    steps: dict[str, Any] = {"published filter": preparation.published_filters}
    if "eeg" in layout:
        steps["reference"] = preparation.reference
    for modality in layout:
        steps |= {name: getattr(preparation, name) for name in _STEPS_BY_MODALITY[modality]}
    if steps.get("notch"):
        steps["notch"] = sorted(steps["notch"])
    return {name: shown(value) for name, value in steps.items() if value}


def _reference_differences(trained: Preparation, given: Preparation) -> list[str]:
    if channel_keys(trained.reference_channels) == channel_keys(given.reference_channels):
        return []
    if trained.reference != [AVERAGE] or given.reference != [AVERAGE]:
        return [f"their reference is {shown(given.reference)}, not {shown(trained.reference)}"]
    if trained.averaged and given.averaged:
        return [
            f"their average reference is over {abridged(given.averaged)}, not {abridged(trained.averaged)}"
        ]
    return []  # each recording had the average of its own channels


def _start_differences(manifest: Manifest, description: Description) -> list[str]:
    """The start matters only from an event. In a labelled recording it merely skips the beginning."""
    preparation = description.preparation
    if preparation is not None:
        starts = preparation.start if preparation.events else {}
    elif description.window_start is not None:
        starts = {next(iter(description.modalities)): description.window_start}
    else:
        starts = {}
    differences = []
    for modality, geometry in manifest.task.layout.items():
        if not manifest.cut_at_events or modality not in starts:
            continue
        trained = manifest.starts.get(modality, starts[modality])
        if abs(starts[modality] - trained) >= 0.5 / geometry.sfreq:
            differences.append(f"their {modality} start is {starts[modality]:g} s, not {trained:g}")
    return differences


def preparation_findings(manifest: Manifest, given: Description | None) -> list[Finding]:
    """What cannot be checked. `given` describes windows, and is None for a continuous signal."""
    if manifest.simulated and given is not None and given.simulated:
        return []
    if manifest.preparation is None:
        sentence = (
            "This ZIP does not record how its training windows were filtered or referenced, since they came "
            "as arrays or an earlier bench wrote it. Make sure that its input is prepared alike: on "
            "recordings, options such as --band and --reference do that."
        )
    elif given is not None and given.preparation is None:
        sentence = (
            f"{given.source} does not record how its windows were prepared. "
            "This model was trained on windows that bench neither filtered nor re-referenced."
        )
    elif manifest.preparation.from_epochs and (given is None or not _from_epochs(given)):
        sentence = (
            "This model was trained on epochs. Whatever was done to those before bench read them is unknown, "
            "and is not applied here."
        )
    else:
        return []
    return [Finding(UNKNOWN_PREPARATION, "warning", sentence)]


def _from_epochs(description: Description) -> bool:
    return description.preparation is not None and description.preparation.from_epochs


def _with_channels_of(manifest: Manifest, windows: Windows) -> Windows:
    """Only the model's channels, in its order and its spelling."""
    layout = manifest.task.layout

    def keys(modalities: Mapping[str, Geometry]) -> list[list[str]]:
        return [[channel_key(name) for name in modalities[modality].channels] for modality in layout]

    if keys(windows.geometry) != keys(layout):
        windows = load(windows, channels=zip_options(manifest)["channels"])
    if keys(windows.geometry) != keys(layout):
        raise PreparedOtherwise(f"The channels of {windows.description.source} cannot be told apart by name.")
    return windows.described(modalities={**windows.geometry, **layout})


def with_classes_of(manifest: Manifest, windows: Windows) -> Windows:
    """The same windows, with their labels numbered as the model numbers its answers."""
    names = windows.metadata.classes
    number_by_key = {str(number): number for number in range(len(manifest.classes))}  # as arrays name them
    if {event_key(name) for name in names} & {event_key(name) for name in manifest.classes}:
        number_by_key = {event_key(name): number for number, name in enumerate(manifest.classes)}
    numbers = [
        manifest.classes.index(name) if name in manifest.classes else number_by_key.get(event_key(name))
        for name in names
    ]
    if None in numbers:
        raise PreparedOtherwise(
            f"{windows.description.source} has the classes {abridged(names)}, but this model answers "
            f"{abridged(manifest.classes)}. Choose or rename them with --events OLD=NEW,..."
        )
    if list(names) == manifest.classes:
        return windows
    label = np.array(numbers, np.int64)[windows.metadata.label]
    counts = np.bincount(label, minlength=len(manifest.classes)).tolist()
    metadata = replace(windows.metadata, classes=tuple(manifest.classes), label=label)
    described = windows.described(classes=dict(zip(manifest.classes, counts, strict=True)))
    return replace(described, metadata=metadata)
