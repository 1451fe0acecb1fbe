"""Weights from a Hugging Face name or a folder, refused unless they suit the data and the model."""

import inspect
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.text import abridged
from bench.data.ingest.channels import channel_key
from bench.data.windows import Geometry

FORCE = "force_pretrained"  # the setting by which a user accepts a checkpoint that suits only in part
_HEAD = "final_layer"  # braindecode's name for the layer that is replaced for other classes
_HUB_ARGUMENTS = ("revision", "cache_dir", "force_download", "local_files_only")  # they locate any file
_LOADING_ARGUMENTS = (*_HUB_ARGUMENTS, "filename", "map_location", "strict")


def interpolates(architecture: Any) -> bool:
    """Whether it is one of braindecode's `Interpolated` classes, which take any channels."""
    return getattr(architecture, "_TARGET_CHS_INFO", None) is not None


def take_loading_arguments(architecture: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """Remove from `settings` those that are for `from_pretrained` itself, and return them."""
    if "token" in settings:
        raise InputError("Settings are saved in the result, so give the token in the variable HF_TOKEN.")
    names = {*_LOADING_ARGUMENTS, *inspect.signature(architecture.from_pretrained).parameters}
    taken = {name: settings.pop(name) for name in names & settings.keys()}
    if "revision" in taken:
        taken["revision"] = str(taken["revision"])  # a tag such as 2 was read as a number
    return taken


def pretrained_maker(
    architecture: Any, checkpoint: str, arguments: Mapping[str, Any], geometry: Geometry, force: bool
) -> Callable[[], Any]:
    """A function that gives the model with the checkpoint's weights."""
    folder = Path(checkpoint).expanduser()
    if folder.is_dir():
        checkpoint = str(folder)

    def make() -> Any:
        return architecture.from_pretrained(checkpoint, **arguments)

    if not force:
        config = _config(checkpoint, {name: arguments[name] for name in _HUB_ARGUMENTS if name in arguments})
        _require_same_rate(checkpoint, config, geometry)
        if not interpolates(architecture):
            _require_same_channels(checkpoint, config, geometry)
    _require_loaded(checkpoint, make, force)
    return make


def _config(checkpoint: str, hub_arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that the checkpoint's model was made with, as far as it records them."""
    if Path(checkpoint).is_dir():
        path = Path(checkpoint, "config.json")
        return json.loads(path.read_bytes()) if path.is_file() else {}
    from huggingface_hub import errors, hf_hub_download

    try:
        return json.loads(Path(hf_hub_download(checkpoint, "config.json", **hub_arguments)).read_bytes())
    except errors.EntryNotFoundError:
        return {}


def _require_same_rate(checkpoint: str, config: Mapping[str, Any], geometry: Geometry) -> None:
    rate = config.get("sfreq")
    if rate is not None and not math.isclose(rate, geometry.sfreq, rel_tol=1e-3):
        raise InputError(
            f"{checkpoint} was trained at {rate:g} Hz, but the windows are at {geometry.sfreq:g} Hz. "
            f"Resample the recordings with --rate {rate:g}, or set {FORCE}=true to use it regardless."
        )


def _require_same_channels(checkpoint: str, config: Mapping[str, Any], geometry: Geometry) -> None:
    trained = [channel["ch_name"] for channel in config.get("chs_info") or []]
    trained = trained or config.get("ch_names") or []
    if not trained or list(map(channel_key, trained)) == list(map(channel_key, geometry.channels)):
        return
    raise InputError(
        f"{checkpoint} was trained on the channels {abridged(trained)}, in that order, but the windows have "
        f"{abridged(geometry.channels)}. Give the checkpoint's list to --channels, or set {FORCE}=true "
        "if the model takes any channels."
    )


def _require_loaded(checkpoint: str, make: Callable[[], Any], force: bool) -> None:
    """The library passes over keys that do not match. What it left at random differs between two loads."""
    import torch

    first, second = _weights(make()), _weights(make())
    # Weights that start as a constant, such as a bias of zeros, look the same whether loaded or not.
    varied = [name for name, weight in first.items() if weight.numel() > 1 and weight.min() < weight.max()]
    last_layer = list(first)[-1].rpartition(".")[0]
    body = [name for name in varied if not name.startswith(_HEAD) and name.rpartition(".")[0] != last_layer]
    needed = body or varied
    missing = [name for name in needed if not torch.equal(first[name], second[name])]
    if missing == needed:
        raise InputError(
            f"No weight in {checkpoint} has a name that this model uses, so it would start untrained. "
            "Check that the checkpoint is of this architecture, and that its keys have no prefix."
        )
    if missing and not force:
        raise InputError(
            f"{checkpoint} has no weights for {abridged(missing, 4)}, which would start untrained. "
            f"Check that it is of this architecture, or set {FORCE}=true to use the rest."
        )


def _weights(model: Any) -> dict[str, Any]:
    """Its parameters by name, but for those that get their shape only from the first batch."""
    from torch.nn.parameter import is_lazy

    return {name: weight.detach() for name, weight in model.named_parameters() if not is_lazy(weight)}
