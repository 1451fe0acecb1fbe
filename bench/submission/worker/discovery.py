"""Learns by trial how a model of any format wants to be called, and how it answers."""

import copy
import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import product
from typing import Any

import numpy as np

from bench.submission.worker import MOST_CHANNELS, MOST_WINDOW_VALUES, contents, formats
from bench.submission.worker.adapter import column_labels, label_text, output_rows
from bench.submission.worker.failures import describe
from bench.submission.worker.inputs import AXES, InputForm
from bench.submission.worker.units import fitted_on_volts

Shapes = dict[str, list[int]]  # (channels, samples) by modality
_MOST_GUESSES = 600
_USUAL_CHANNELS = range(1, 129)
_LABEL_SEARCH = 96  # windows
_UNIT_SEARCH = 12  # windows


def discover(
    model: Any, choices: list[Shapes], default: list[int] | None, unit: str | None
) -> dict[str, Any]:
    """The first of `choices` that the model takes, with its `InputForm` and the kind of its answers.

    With a `default` (channels, samples), the user gave no geometry, and the model's own is sought. Without
    a `unit`, its EEG is in microvolts unless it shows that it was fitted on volts.
    """
    declared = _declared_shapes(model)
    if default is not None:
        choices = declared or _guessed_shapes(model, default)
    elif declared:  # a graph may run on the wrong modality, or with an axis in the wrong place
        choices = sorted(choices, key=lambda shapes: list(shapes.values()) != list(declared[0].values()))
    first_failure = None
    for usual_form in _forms(model, choices):
        form = replace(usual_form, unit=unit or usual_form.unit)
        try:
            _answers(model, form, count=1)
        except Exception as error:
            failure = describe(error)
            if failure["package"] or failure["out_of_memory"]:
                raise
            if first_failure is None:
                first_failure = {"form": asdict(form), "refusal": failure, "declared": bool(declared)}
        else:
            if unit is None and _takes_volts(model, form):
                form = replace(form, unit="V")
            found = {"form": asdict(form), "declared": bool(declared), "sfreq": _attribute(model, "sfreq")}
            return found | _output(model, form)
    assert first_failure is not None
    return first_failure


def _forms(model: Any, choices: list[Shapes]) -> Iterator[InputForm]:
    """Every way to hand over windows, the likeliest first."""
    if isinstance(model, formats.Graph):
        containers = [(model.library, model.dtype)]
    elif formats.is_torch_module(model):
        containers = [("torch", "float32"), ("torch", "float64"), ("numpy", "float64")]
    else:
        containers = [("numpy", "float64"), ("numpy", "float32")]
        if "torch" in sys.modules:
            containers.append(("torch", "float32"))
    rarer_axes = [axes for axes in AXES if axes != "plain"]
    for axes, (library, dtype), shapes in product(["plain", "flat", *rarer_axes], containers, choices):
        form = InputForm(shapes, library, dtype, axes)
        yield form
        if len(shapes) > 1:
            yield replace(form, separate=True)


def _takes_volts(model: Any, form: InputForm) -> bool:
    if list(form.shapes) != ["eeg"]:
        return False
    random = np.random.default_rng(0)
    windows = np.concatenate([_window(form, random) for _ in range(_UNIT_SEARCH)])
    (in_microvolts,) = form.arguments_for(windows)
    (in_volts,) = replace(form, unit="V").arguments_for(windows)
    return fitted_on_volts(model, in_microvolts, in_volts)


def _attribute(model: Any, name: str) -> float | None:
    """A positive number that the model declares. braindecode's raise if they were not told."""
    with suppress(Exception):
        value = float(getattr(model, name))
        if 0 < value < MOST_WINDOW_VALUES:
            return value
    return None


def _declared_shapes(model: Any) -> list[Shapes]:
    """The shapes that a graph's inputs or a network's attributes fix, or none."""
    if not isinstance(model, formats.Graph):
        channels, samples = _attribute(model, "n_chans"), _attribute(model, "n_times")
        return [{"eeg": [int(channels), int(samples)]}] if channels and samples else []
    shapes = {}
    for modality, shape in zip(("eeg", "fnirs"), model.shapes, strict=False):
        axes = [length for length in shape[1:] if length is not None]
        if len(axes) < len(shape) - 1 or not axes:
            return []
        while len(axes) > 2 and 1 in axes:
            axes.remove(1)
        if len(axes) == 1:  # a row of features counts as one channel
            axes.insert(0, 1)
        shapes[modality] = axes[-2:]
    return [shapes]


def _guessed_shapes(model: Any, default: list[int]) -> list[Shapes]:
    """Shapes made of the sizes that the model holds. A covariance matrix tells the number of channels."""
    usual_channels, usual_samples = default
    held = contents.held_objects(model)
    arrays = [array for array in map(contents.array_in, held) if array is not None]
    squares = [array.shape[-1] for array in arrays if array.ndim >= 2 and array.shape[-1] == array.shape[-2]]
    sizes = contents.sizes(held)
    if isinstance(model, formats.Graph):
        sizes = {length for length in model.shapes[0][1:] if length is not None}
    sizes = {size for size in sizes if 1 < size <= MOST_WINDOW_VALUES}
    small_sizes = sorted(size for size in sizes if size <= MOST_CHANNELS)

    # Pairs of channels and samples, the likeliest first.
    counts = [*sorted(squares, reverse=True), usual_channels, *reversed(small_sizes), *_USUAL_CHANNELS]
    pairs = [(channels, usual_samples) for channels in counts]
    for samples in sorted(sizes, reverse=True):
        pairs += [(channels, samples) for channels in small_sizes if channels < samples]
    pairs += [(1, size) for size in sizes]  # rows of features
    usable = [pair for pair in dict.fromkeys(pairs) if math.prod(pair) <= MOST_WINDOW_VALUES]
    return [{"eeg": list(pair)} for pair in usable[:_MOST_GUESSES]]


def _answers(model: Any, form: InputForm, count: int) -> list[np.ndarray]:
    """What a session gives for `count` windows of many spectra and patterns. It may refuse all but one."""
    with suppress(Exception):  # a model that cannot be copied is asked itself
        model = copy.deepcopy(model)
    with suppress(AttributeError):
        model.reset_state()
    random = np.random.default_rng(0)
    method = formats.method_of(model)
    rows = [output_rows(model, method, form.arguments_for(_window(form, random)))[0]]
    for _ in range(count - 1):
        with suppress(Exception):
            rows.append(output_rows(model, method, form.arguments_for(_window(form, random)))[0])
    return rows


def _window(form: InputForm, random: np.random.Generator) -> np.ndarray:
    """(1, values) of noise, with its own spectrum and its own amplitude in each channel."""
    parts = []
    for channels, samples in form.shapes.values():
        noise = random.standard_normal((channels, samples))
        noise += random.uniform(-1, 1, (channels, 1)) * np.roll(noise, 1, axis=1)
        parts.append(noise * random.lognormal(2, 0.7, (channels, 1)))
    return np.concatenate([part.ravel() for part in parts])[None].astype(np.float32)


def _output(model: Any, form: InputForm) -> dict[str, Any]:
    """The kind of its answers, and its labels: all of them if it declares them, else those that showed."""
    declared = column_labels(model)
    (first,) = _answers(model, form, count=1)
    if len(first) > 1:
        return {"output": "scores", "labels": declared or _numbers(len(first)), "all_labels": True}
    if declared and formats.method_of(model) == "predict":
        return {"output": "classes", "labels": declared, "all_labels": True}
    values = np.array([row[0] for row in _answers(model, form, _LABEL_SEARCH)])
    if values.dtype.kind == "f" and np.any(np.nan_to_num(values) % 1):
        output = "logit" if np.any((values < 0) | (values > 1)) else "probability"
        return {"output": output, "labels": declared or _numbers(2), "all_labels": True}
    seen = [label_text(value) for value in np.unique(values).tolist()]
    return {"output": "classes", "labels": seen, "all_labels": False}


def _numbers(count: int) -> list[str]:
    return [str(number) for number in range(count)]
