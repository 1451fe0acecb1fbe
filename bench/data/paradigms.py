"""What each paradigm usually takes, and the facts of the task that windows carry."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.labels import event_key
from bench.data.metadata import Metadata
from bench.data.options import TASK_FACTS, Options, parse_options
from bench.data.windows import Description, Facts, Paradigm, Windows

# Seconds and Hz. No band reaches past 45 Hz, so that each fits a recording at 100 Hz or more.
USUAL_OPTIONS: dict[Paradigm, dict[str, Any]] = {
    # The mu and beta rhythms, once the response to the cue has passed.
    "imagery": {"start": 0.5, "window": 3.0, "band": (8.0, 32.0), "rate": 120.0},
    # The P300 is over by 0.8 s.
    "erp": {"start": 0.0, "window": 0.8, "band": (1.0, 30.0), "rate": 128.0},
    # Open above, for the harmonics.
    "ssvep": {"start": 0.0, "window": 3.0, "band": (3.0, 0.0), "rate": 256.0},
    # Two cycles of a 63-bit code at 60 Hz, with whole samples to a frame.
    "cvep": {"start": 0.0, "window": 2.1, "band": (2.0, 45.0), "rate": 240.0},
    "workload": {"start": 0.0, "window": 4.0, "band": (1.0, 40.0), "rate": 120.0},
}
_EEG_OPTIONS = ("band", "rate")

_NUMBER = r"\d+(?:\.\d+)?"
_FLICKER_HERTZ = (4, 60)  # whole numbers outside these are event codes
# Windows that slide through a trial keep their class. Flashes with 1 target in 50 change it 4% of the time.
_LEAST_SHARE_OF_CHANGES = 0.02


def usual_options(paradigm: Paradigm | None, settled: Collection[str]) -> dict[str, Any]:
    """The paradigm's options, less those that the user or the dataset has `settled`."""
    if paradigm is None:
        return {}
    return {name: value for name, value in USUAL_OPTIONS[paradigm].items() if name not in settled}


def paradigm_facts(paradigm: Paradigm | None, settled: Collection[str], has_eeg: bool) -> Facts:
    """A record of what `usual_options` chose."""
    chosen = {}
    for name, value in usual_options(paradigm, settled).items():
        if has_eeg or name not in _EEG_OPTIONS:
            chosen[name] = list(value) if isinstance(value, tuple) else value
    notes = []
    if chosen:
        phrases = ", ".join(_phrase(name, value) for name, value in chosen.items())
        notes.append(f"The paradigm {paradigm} chose {phrases}.")
    return Facts(paradigm=paradigm, paradigm_chose=chosen, notes=notes)


def _phrase(option: str, value: Any) -> str:
    if option == "start":
        return f"a start {value:g} s after the event"
    if option == "window":
        return f"a window of {value:g} s"
    if option == "rate":
        return f"a rate of {value:g} Hz"
    low, high = value
    band = f"a band of {low:g}-{high:g} Hz" if high else f"a high-pass at {low:g} Hz"
    return f"{band} (fourth-order Butterworth, run forward only)"


def suggested_paradigm(metadata: Metadata) -> Paradigm | None:
    """`erp`, if most events follow the last within half a window, as the flashes of a speller do."""
    rows = metadata.in_time_order(np.arange(len(metadata)))
    same_run = np.diff(metadata.recording[rows]) == 0
    close = same_run & (np.diff(metadata.onset[rows]) < metadata.duration / 2)
    if close.sum() <= same_run.sum() / 2:
        return None
    class_changes = np.diff(metadata.label[rows]) != 0
    return "erp" if class_changes[close].mean() >= _LEAST_SHARE_OF_CHANGES else None


def task_options(given: Mapping[str, Any]) -> Options:
    """Those of the user's options that state facts of the task."""
    return parse_options({name: given[name] for name in TASK_FACTS if name in given})


def with_task_facts(windows: Windows, task: Options) -> Windows:
    """The same windows, described by the paradigm and the frequencies of `task`."""
    if task.paradigm:
        windows = windows.described(paradigm=task.paradigm, suggested_paradigm=None)
    description = windows.description
    frequencies = dict(description.frequencies)
    if description.paradigm == "ssvep" and not frequencies:
        frequencies = frequencies_in_names(list(description.classes), task.frequencies)
    frequencies |= _by_class(task.frequencies, description)
    if frequencies == description.frequencies:
        return windows
    _check_rate(frequencies, description)
    in_class_order = {name: frequencies[name] for name in description.classes if name in frequencies}
    return windows.described(frequencies=in_class_order)


def frequencies_in_names(classes: Sequence[str], typed: Collection[str] = ()) -> dict[str, float]:
    """The frequencies that names such as `17Hz`, `8.2` and `13` state.

    Bare numbers count only if they do not look like event codes, and if the user has `typed` no frequencies.
    """
    with_unit, bare = {}, {}
    for name in classes:
        stated = re.findall(rf"(?i)(?<![\d.,-])({_NUMBER})[ _]?hz", name)
        if len(stated) == 1:
            with_unit[name] = float(stated[0])
        elif re.fullmatch(_NUMBER, name):
            bare[name] = float(name)
    numbers = sorted(number for number in bare.values() if number)  # a class 0 is rest
    if typed or _look_like_codes(numbers):
        bare = {}
    return {name: hertz for name, hertz in (with_unit | bare).items() if hertz}


def mapped_frequencies(frequencies: Mapping[str, float], new_classes: Mapping[str, str]) -> dict[str, float]:
    """Frequencies under the classes' new names. A class that joins different stimuli has none."""
    joined = defaultdict(list)
    for old, new in new_classes.items():
        if new:
            joined[new].append(frequencies.get(old, 0.0))
    return {name: hertz[0] for name, hertz in joined.items() if hertz[0] and len(set(hertz)) == 1}


def _look_like_codes(numbers: Sequence[float]) -> bool:
    """Whether these rising numbers are whole, and out of flicker's range or a count such as 11, 12, 13."""
    if not numbers or not all(number.is_integer() for number in numbers):
        return False
    lowest, highest = _FLICKER_HERTZ
    if numbers[0] < lowest or numbers[-1] > highest:
        return True
    counts_up = len(numbers) > 1 and numbers[-1] - numbers[0] == len(numbers) - 1
    return counts_up and numbers[0] % 10 == 1


def _by_class(typed: Mapping[str, float], description: Description) -> dict[str, float]:
    """The user's frequencies under the source's spelling of each class."""
    spelling = {event_key(name): name for name in description.classes}
    frequencies: dict[str, float] = {}
    for name, hertz in typed.items():
        label = name if name in description.classes else spelling.get(event_key(name))
        if label is None:
            raise InputError(
                f"The option frequencies names {name!r}, which is no class of {description.source}. "
                f"Write CLASS=HZ for its classes: {abridged(list(description.classes), 40)}."
            )
        if frequencies.setdefault(label, hertz) != hertz:
            raise InputError(f"The option frequencies gives the class {label!r} twice. Keep one.")
    return frequencies


def _check_rate(frequencies: Mapping[str, float], description: Description) -> None:
    if "eeg" not in description.modalities:
        return
    rate = description.modalities["eeg"].sfreq
    for name, hertz in frequencies.items():
        if hertz >= rate / 2:
            raise InputError(
                f"The class {name!r} flickers at {hertz:g} Hz, but windows at {rate:g} Hz hold nothing from "
                f"{rate / 2:g} Hz up. Raise --rate, or correct it with --frequencies."
            )
