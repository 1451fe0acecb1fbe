"""A fitted decoder as a submission ZIP. The same decoder always gives the same bytes."""

import dataclasses
import io
import json
import re
import stat
import zipfile
from collections.abc import Mapping
from inspect import isfunction
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.models.base import Feature, Predictor
from bench.submission.manifest import MANIFEST, Manifest
from bench.submission.packaging.assemble import assemble
from bench.submission.packaging.runtime import PackagedDecoder
from bench.submission.sandbox import ENTRY

_HEAD = '''"""The {name} decoder, for Track 02 of Neural Interfaces 2026. Written by `bench package`."""

from benchmark_utils.base_solver import CompetSolver
from benchmark_utils.data import to_numpy
'''
_TAIL = """

class Model(PackagedDecoder):
    def predict(self, X):
        return super().predict(to_numpy(X))


class Solver(CompetSolver):
    name = "bench-{name}"

    def load_model(self, meta):
        return Model(meta, globals())
"""
_RESERVED = ("CompetSolver", "to_numpy", "Model", "Solver")


def submission_zip(features: Mapping[str, Feature], predictor: Predictor, manifest: Manifest) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    definitions: list[Any] = []
    calls = {name: (feature.function, feature.options) for name, feature in features.items()}
    saved = _saved([calls, predictor], arrays, definitions)
    name = re.sub(r"[^A-Za-z0-9.-]+", "-", manifest.model)
    source = _HEAD.format(name=name) + assemble([*definitions, PackagedDecoder], _RESERVED)
    return _zip(
        {
            ENTRY: (source + _TAIL.format(name=name)).encode(),
            "weights.npz": _zip({f"{key}.npy": _npy(array) for key, array in arrays.items()}),
            "decoder.json": json.dumps(saved).encode(),
            MANIFEST: manifest.model_dump_json(indent=2).encode(),
        }
    )


def _saved(value: Any, arrays: dict[str, np.ndarray], definitions: list[Any]) -> Any:
    """The form that `restore_value` reads. Adds the value's arrays, functions and classes to the others."""

    def each(items: Any) -> list[Any]:
        return [_saved(item, arrays, definitions) for item in items]

    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays[key := f"array_{len(arrays)}"] = np.asarray(value)
        return {"array" if isinstance(value, np.ndarray) else "scalar": key}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return each(value) if isinstance(value, list) else {"tuple": each(value)}
    if isinstance(value, Mapping):
        return {"dict": each(map(list, value.items()))}
    if isfunction(value):
        definitions.append(value)
        return {"function": value.__name__}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        definitions.append(type(value))
        names = [field.name for field in dataclasses.fields(value) if field.init]
        return {type(value).__name__: each([name, getattr(value, name)] for name in names)}
    raise InputError(
        f"The fitted model holds a {type(value).__name__}, which could only be saved by pickling. "
        "Package a built-in decoder, or one whose predictor is a dataclass of arrays and JSON values."
    )


def _npy(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def _zip(members: Mapping[str, bytes]) -> bytes:
    """Stored rather than deflated, as the bytes of a deflated stream depend on the build of zlib."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            member.create_system, member.external_attr = 3, (stat.S_IFREG | 0o644) << 16  # Unix, everywhere
            archive.writestr(member, content)
    return file.getvalue()
