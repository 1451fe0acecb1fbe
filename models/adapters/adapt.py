"""Telling what kind of model a user gave, and building it for the data at hand."""

import copy
import gc
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bench.core.errors import InputError, unknown_name
from bench.core.plugins import load_object
from bench.models.adapters.estimator import EstimatorDecoder
from bench.models.adapters.module import ModuleDecoder
from bench.models.adapters.pretrained import FORCE, interpolates, pretrained_maker, take_loading_arguments
from bench.models.base import Decoder, Layout, TaskFacts
from bench.models.registry import configure, typed_value

# These go to the training loop even if the function that makes the model names them too.
_OF_THE_TRAINING_LOOP = ("epochs", "patience", "learning_rate", "batch_size")


def find_model(target: Any, command_id: str) -> Any:
    """The object that a target names. Any other target is the object already."""
    if not isinstance(target, str):
        return target
    # A quarter of the time to import torch and its like goes to collections that find nothing.
    collects = gc.isenabled()
    gc.disable()
    try:
        return _imported(target, command_id)
    finally:
        if collects:
            gc.enable()


def _imported(target: str, command_id: str) -> Any:
    if target.startswith("braindecode:"):
        return _braindecode(target)
    found = load_object(target, command_id)
    if _is_module(found):
        # It drew its first weights as its file was imported. Draw them again, the same in every process.
        import torch

        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            found = load_object(target)
    return found


def user_decoder(name: str, found: Any, settings: Mapping[str, Any], layout: Layout) -> Decoder:
    """A decoder for a Decoder, an estimator, a torch module, or a function that makes one."""
    if isinstance(found, Decoder):
        return configure(name, type(found), found.model_dump(exclude_unset=True) | dict(settings))
    if inspect.isclass(found) and issubclass(found, Decoder):
        return configure(name, found, settings)

    try:
        make, options = _maker(found, {key: typed_value(value) for key, value in settings.items()}, layout)
        model = make()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Building {name} raised {type(error).__name__}: {error}") from error
    arguments = {key: value for key, value in settings.items() if key not in options}
    if isinstance(model, Decoder):
        return user_decoder(name, model, options, layout)
    if _is_module(model):
        return configure(name, ModuleDecoder, {**options, "arguments": arguments}).around(make)
    if hasattr(model, "fit") and hasattr(model, "predict"):
        known = model.get_params() if hasattr(model, "get_params") else {}
        unknown = [key for key in options if key not in known]
        if unknown:
            raise unknown_name(f"parameter of {name}", unknown[0], [*known, *arguments])
        return EstimatorDecoder(arguments=arguments, changes=options).around(make)
    raise InputError(
        f"{name} is a {type(model).__name__}. A model is a scikit-learn estimator, a torch module, "
        "a bench.Decoder, or a function that returns one."
    )


def _is_module(model: Any) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def _braindecode(target: str) -> Callable[..., Any]:
    try:
        from braindecode import models
    except OSError as error:
        raise InputError(
            f"braindecode cannot be imported ({error}). Its torchaudio does not match this torch: install "
            "both from one index, as with `pip install --force-reinstall torch torchaudio`."
        ) from error
    architectures = {}
    for name, member in inspect.getmembers(models, inspect.isclass):
        if issubclass(member, models.EEGModuleMixin) and member is not models.EEGModuleMixin:
            architectures[name] = member
    by_name = {name.lower(): architecture for name, architecture in architectures.items()}
    name = target.partition(":")[2]
    if name.lower() not in by_name:
        raise unknown_name("braindecode model", name, architectures)
    return by_name[name.lower()]


def _shape_arguments(layout: Layout) -> dict[str, Any]:
    """What a function that makes a model may ask for, in braindecode's and the competition's words."""
    geometry = next(iter(layout.values()))
    classes = len(layout.task.classes)
    return {
        "n_chans": len(geometry.channels),
        "n_times": geometry.samples,
        "n_outputs": classes,
        "n_classes": classes,
        "sfreq": geometry.sfreq,
        "ch_names": list(geometry.channels),
    }


def _task_arguments(task: TaskFacts, parameters: Mapping[str, inspect.Parameter]) -> dict[str, Any]:
    """The facts that a function names. A default other than None marks a setting of the function's own."""
    facts = {
        "class_names": list(task.classes),
        "paradigm": task.paradigm,
        "window_start": task.window_start,
        "stimulus_frequencies": dict(task.frequencies),
        "electrode_positions": dict(task.positions),
    }
    asked = {}
    for key in facts.keys() & parameters.keys():
        default = parameters[key].default
        if default is None or default is inspect.Parameter.empty:
            asked[key] = facts[key]
    return asked


def _maker(
    found: Any, options: Mapping[str, Any], layout: Layout
) -> tuple[Callable[[], Any], dict[str, Any]]:
    """A function that gives a new, unfitted model, and the options that are left for that model."""
    is_estimator = hasattr(found, "fit") and not inspect.isclass(found)
    if _is_module(found):
        from bench.models.neural.networks.foreign import copy_module

        return partial(copy_module, found), dict(options)
    if is_estimator or not callable(found):
        return partial(copy.deepcopy, found), dict(options)

    parameters = inspect.signature(found).parameters
    arguments = {key: value for key, value in _shape_arguments(layout).items() if key in parameters}
    arguments |= _task_arguments(layout.task, parameters)
    if "chs_info" in parameters:
        arguments["chs_info"] = _channel_info(layout)
    settable = set(parameters)
    if interpolates(found):  # it passes further arguments on to the network that it wraps
        settable |= inspect.signature(found.__base__).parameters.keys()
    left = {}
    for key, value in options.items():
        if key in settable and key not in _OF_THE_TRAINING_LOOP:
            arguments[key] = value
        else:
            left[key] = value
    if hasattr(found, "from_pretrained") and "pretrained" in left:
        checkpoint = str(left.pop("pretrained"))
        force = left.pop(FORCE, False) is True
        arguments |= take_loading_arguments(found, left)
        geometry = next(iter(layout.values()))
        make = pretrained_maker(found, checkpoint, arguments, geometry, force)
    else:
        make = partial(found, **arguments)
    if interpolates(found):
        make = partial(_with_quiet_mne, make)
    return make, left


def _with_quiet_mne(make: Callable[[], Any]) -> Any:
    """MNE would describe the interpolation on standard output, for every copy of the model."""
    from mne import use_log_level

    with use_log_level("WARNING"):
        return make()


def _channel_info(layout: Layout) -> list[dict[str, Any]]:
    """MNE's description of each channel, with its position where that is known."""
    import mne

    geometry = next(iter(layout.values()))
    info = mne.create_info(list(geometry.channels), geometry.sfreq, "eeg")
    if layout.task.positions:
        positions = dict(layout.task.positions)  # MNE changes the mapping that it is given
        montage = mne.channels.make_dig_montage(positions, coord_frame="head")
        info.set_montage(montage, on_missing="ignore")
    return info["chs"]
