"""What differs between the preprocessing of runs on the same recordings."""

from collections.abc import Mapping
from typing import Any

from bench.core.text import abridged, plain_value
from bench.data.windows import Description
from bench.results.finding import Finding

_UNSET = "not set"
_MOST_CHANNELS_NAMED = 8


def preprocessing_differences(data: Mapping[str, Description]) -> dict[str, dict[str, str]]:
    """For each option that differs, its value in each of the runs, which `data` holds by name."""
    settings = {name: _settings(description) for name, description in data.items()}
    options = dict.fromkeys(option for setting in settings.values() for option in setting)
    differences = {}
    for option in options:
        values = {name: setting.get(option, _UNSET) for name, setting in settings.items()}
        first, *others = values.values()
        if any(value != first for value in others):
            differences[option] = {name: _text(value) for name, value in values.items()}
    return differences


def _settings(data: Description) -> dict[str, Any]:
    """The windows' own shape stands for the options that set it, since a default may have done so too."""
    settings = data.paradigm_chose | data.preprocessing
    if data.regressed_eyes:
        settings["regress"] = "eyes"
    geometry = next(iter(data.modalities.values()))
    settings["window"] = round(geometry.seconds, 3)
    settings["rate"] = geometry.sfreq
    settings["channels"] = [name for shape in data.modalities.values() for name in shape.channels]
    return settings


def _text(value: Any) -> str:
    if isinstance(value, list):
        return abridged([plain_value(item) for item in value], _MOST_CHANNELS_NAMED)
    return plain_value(value)


def preprocessing_finding(differences: Mapping[str, Mapping[str, str]]) -> Finding:
    paired = "so they are paired by subject"
    if not differences:
        sentence = f"The runs' signals differ in a way that no option records, {paired}."
        return Finding("preprocessing-differs", "note", sentence)
    said = []
    for option, values in differences.items():
        each = "; ".join(f"{name}: {value}" for name, value in values.items())
        said.append(f"{option} ({each})")
    return Finding("preprocessing-differs", "note", f"The runs differ in {' and '.join(said)}, {paired}.")
