"""Decoders by name."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from bench.core.errors import InputError, unknown_name
from bench.core.plugins import resolve
from bench.models.base import Decoder, Layout

AnyDecoder = TypeVar("AnyDecoder", bound=Decoder)

MODELS = {
    "spectral": "bench.models.classical.spectral:Spectral",
    "csp": "bench.models.classical.csp:CSP",
    "fbcsp": "bench.models.classical.fbcsp:FBCSP",
    "mdm": "bench.models.classical.mdm:MDM",
    "riemann": "bench.models.classical.riemann:Riemann",
    "erp-lda": "bench.models.evoked.erp_lda:ErpLDA",
    "xdawn": "bench.models.evoked.xdawn:Xdawn",
    "cca": "bench.models.evoked.cca:CCA",
    "trca": "bench.models.evoked.trca:TRCA",
    "eegnet": "bench.models.neural.eegnet:EEGNet",
    "epect": "bench.models.neural.epect:Epect",
    "adaptive": "bench.models.adaptive.decoder:Adaptive",
    "chance": "bench.models.classical.chance:Chance",
    "epect-symmetric": "bench.models.neural.epect:EpectSymmetric",
    "epect-no-position": "bench.models.neural.epect:EpectNoPosition",
    "epect-no-conv": "bench.models.neural.epect:EpectNoConv",
    "transformer": "bench.models.neural.epect:Transformer",
    "cnn": "bench.models.neural.baselines:CNN",
    "lstm": "bench.models.neural.baselines:LSTM",
    "cnn-lstm": "bench.models.neural.baselines:CNNLSTM",
    "svm": "bench.models.classical.svm:SVM",
    "forest": "bench.models.classical.forest:Forest",
}


def get_decoder(name: str, settings: Mapping[str, Any] | None = None) -> Decoder:
    """The decoder called `name`, with `settings` for its parameters; values may be text, as typed."""
    return configure(name, resolve("model", name, MODELS), settings or {})


def configure(name: str, decoder_type: type[AnyDecoder], settings: Mapping[str, Any]) -> AnyDecoder:
    """Parameters may be spelt in any case, and with hyphens."""
    spelling = {field.lower(): field for field in decoder_type.model_fields}
    values = {}
    for key, value in settings.items():
        parameter = key if key in decoder_type.model_fields else spelling.get(plain_spelling(key))
        if parameter is None:
            raise unknown_name(f"parameter of {name}", key, decoder_type.model_fields)
        values[parameter] = value
    try:
        return decoder_type(**values)
    except ValidationError as error:
        fault = error.errors()[0]
        setting = f"{name}.{fault['loc'][0]}={fault['input']}" if fault["loc"] else name
        raise InputError(f"{setting} is not usable: {fault['msg'].removeprefix('Value error, ')}.") from None


def typed_value(value: Any) -> Any:
    """Typed text as the number, truth value or list that it spells, if it spells one."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    except ValueError:
        return value


def plain_spelling(parameter: str) -> str:
    return parameter.lower().replace("-", "_")


def choose_layout(
    name: str, readable: tuple[str, ...], available: Layout, modality: str | None = None
) -> Layout:
    """The `readable` modalities among those asked for (default: all there are)."""
    choices = {"eeg": ["eeg"], "fnirs": ["fnirs"], "both": ["eeg", "fnirs"]}
    if modality is not None and modality.lower() not in choices:
        raise unknown_name("modality", modality, choices)
    asked = list(available) if modality is None else choices[modality.lower()]
    absent = [key for key in asked if key not in available]
    if absent:
        raise InputError(
            f"--modality {modality} needs {absent[0]}, which the data lacks. Leave --modality out."
        )
    layout = available.only(key for key in asked if key in readable)
    if not layout:
        raise InputError(
            f"{name} needs {' or '.join(readable)}, but is given only {' and '.join(asked)}. "
            "Choose another model (`bench list` shows their modalities) or other data."
        )
    return layout
