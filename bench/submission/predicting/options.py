"""The source options that prepare recordings as a packaged decoder's training windows were prepared."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bench.core.errors import InputError
from bench.core.plugins import load_object
from bench.data.ingest.channels import channel_key
from bench.data.options import TASK_FACTS, parse_options
from bench.data.preprocessing.preparation import PUBLISHED_FILTERS, Preparation, name_of_filters
from bench.data.recordings import Recordings
from bench.submission.manifest import Manifest

# A ZIP's value for these is only a default. They choose windows, or describe the files at hand.
_OPEN_TO_THE_USER = ("span", "step", "reject", "rescale", "rename", "bad_channels")
_NO_BAND = (0.0, 0.0)


class PreparedOtherwise(InputError):
    """The input is not like the windows that a model was trained on, and cannot be made so."""


def zip_options(manifest: Manifest) -> dict[str, Any]:
    """Its channels, window and rate, and each step that it records. A step that it lacks is turned off."""
    layout = manifest.task.layout
    options: dict[str, Any] = {
        "channels": [name for geometry in layout.values() for name in geometry.channels]
    }
    for number, (modality, geometry) in enumerate(layout.items()):
        # The plain names are those of the first modality.
        ending = "" if number == 0 else "_fnirs"
        options |= {f"rate{ending}": geometry.sfreq, f"window{ending}": geometry.seconds}
        if modality in manifest.starts:
            options[f"start{ending}"] = manifest.starts[modality]
    if manifest.task.modality == "fnirs":
        options |= {f"{name}_fnirs": options.get(name) for name in ("rate", "window", "start")}
    if manifest.preparation is not None:
        options |= _steps(manifest.preparation, has_eeg="eeg" in layout)
    return options


def _steps(preparation: Preparation, has_eeg: bool) -> dict[str, Any]:
    steps = preparation.model_dump(include={"baseline", "rename", "rescale", "bad_channels"})
    steps |= preparation.model_dump(include={"span", "step"}, exclude_none=True)
    steps["band_fnirs"] = preparation.band_fnirs or _NO_BAND
    if has_eeg:
        steps["band"] = preparation.band or _NO_BAND
        steps["notch"] = preparation.notch
        steps["reference"] = preparation.reference_channels or None
        steps["reject"] = preparation.reject
    return steps


def known_events(manifest: Manifest) -> dict[str, str]:
    """The class of each event that it was trained at. Other recordings may name events after the classes."""
    by_class = {name: name for name in manifest.classes}
    return by_class | (manifest.preparation.events if manifest.preparation else {})


def ignores_events(typed: Mapping[str, Any]) -> bool:
    """Whether the user asked for a step, and named no events to step through."""
    return bool(typed.get("step")) and not typed.get("events")


def sliding_options(manifest: Manifest) -> dict[str, Any]:
    """What changes where windows follow each other through a recording, with no events.

    A decoder that was trained at events gets each window as if its event had come at the usual time before.
    """
    preparation = manifest.preparation
    lead_start = manifest.starts.get(manifest.task.modality, 0.0)
    shift = lead_start if manifest.cut_at_events else 0.0
    options: dict[str, Any] = {"start": lead_start - shift}
    if "fnirs" in manifest.starts:
        options["start_fnirs"] = manifest.starts["fnirs"] - shift
    if preparation is not None and preparation.baseline:
        options["baseline"] = [time - shift for time in preparation.baseline]
    return options


def remaining_options(
    manifest: Manifest, found: Mapping[str, Any], typed: Mapping[str, Any]
) -> dict[str, Any]:
    """The options that still apply once a ZIP has had its say.

    `found` holds those of a source file, which give way, and those that the user `typed`, which must agree.
    """
    decided = {name: value for name, value in zip_options(manifest).items() if name not in _OPEN_TO_THE_USER}
    if manifest.task.modality == "fnirs" and manifest.preparation is not None:
        decided |= {"band": _NO_BAND, "notch": [], "reference": None, "reject": None}  # as it reads no EEG
    _refuse_conflicts(manifest, decided, typed)
    _check_step(manifest, found)
    dropped = {*decided, "regress", "frequencies"}
    if manifest.preparation is not None:
        dropped |= {*TASK_FACTS, "start_fnirs", "rate_fnirs", "window_fnirs", "band_fnirs"}
    return {name: value for name, value in found.items() if name not in dropped}


def _refuse_conflicts(manifest: Manifest, decided: Mapping[str, Any], typed: Mapping[str, Any]) -> None:
    if typed.get("regress") and not manifest.regressed_eyes:
        raise PreparedOtherwise("This model was trained without --regress. Leave it out.")
    both = {name: value for name, value in typed.items() if name in decided and name != "channels"}
    asked = parse_options(both)
    recorded = parse_options({name: decided[name] for name in both})
    for name in both:
        given, trained = getattr(asked, name), getattr(recorded, name)
        if name == "reference" and manifest.preparation is not None:
            trained = manifest.preparation.reference
            agrees = channel_keys(given) in (channel_keys(trained), channel_keys(recorded.reference or ()))
        elif name.startswith("window"):
            rate = decided[name.replace("window", "rate")]
            agrees = round(given * rate) == round(trained * rate)
        else:
            agrees = given == trained
        if not agrees:
            raise PreparedOtherwise(
                f"This model was trained with {name} = {shown(trained)}, not {shown(given)}. "
                "Leave the option out, since the ZIP's own preprocessing is applied."
            )


def _check_step(manifest: Manifest, found: Mapping[str, Any]) -> None:
    step = parse_options({"step": found.get("step", zip_options(manifest).get("step"))}).step
    one_sample = 1 / manifest.task.sfreq
    if step is not None and step < one_sample and not math.isclose(step, one_sample, rel_tol=0.01):
        raise InputError(
            f"--step {step:g} is less than one of this model's samples, {one_sample:.3g} s. Raise it."
        )


def channel_keys(names: Any) -> set[str]:
    return {channel_key(name) for name in names}


def shown(value: Any) -> str:
    """An option's value as it would be typed."""
    if value is None or value == _NO_BAND or value == []:
        return "none"
    if isinstance(value, list | tuple):
        return ",".join(shown(item) for item in value)
    return f"{value:g}" if isinstance(value, float) else str(value)


def prepared_for(manifest: Manifest, source: Recordings) -> Recordings:
    """The same recordings, with the ZIP's preprocessing in place of the source's own."""
    defaults = {**source.defaults, **zip_options(manifest)}
    preparation = manifest.preparation
    if preparation is None:
        return replace(source, defaults=defaults)
    usual_events = parse_options({"events": defaults.get("events")}).events or {}
    is_another_task = usual_events and not usual_events.keys() & preparation.events.keys()
    if preparation.events and not is_another_task:
        labels = {recording.label: recording.label for recording in source.recordings if recording.label}
        defaults["events"] = labels | known_events(manifest)
    if name_of_filters(source.recipe) == preparation.published_filters:
        return replace(source, defaults=defaults, verbatim=preparation.verbatim)
    return replace(
        source,
        defaults=defaults,
        recipe=_published_filters(preparation.published_filters),
        verbatim=preparation.verbatim,
        notes=(),  # which describe the source's own filters
        settings=[source.settings, preparation.published_filters, preparation.verbatim],
    )


def _published_filters(name: str | None) -> Any:
    """Only from our own table, since a ZIP must not name code to run outside its confinement."""
    if name is None:
        return None
    if name not in PUBLISHED_FILTERS:
        raise PreparedOtherwise(
            f"This model was trained on recordings that their source filtered with {name!r}. "
            "Give it recordings from that source."
        )
    return load_object(PUBLISHED_FILTERS[name])
