"""Leak-free benchmarks and submission audits for EEG and EEG+fNIRS decoders.

Each command is one function here. Names load on first use, so that `bench --help` stays instant.
"""

from importlib import import_module
from pathlib import Path
from typing import Any

# Python run in a clone finds this folder before the installed one, with models/ and the rest beside it.
if not Path(__file__).with_name("models").exists():
    __path__.append(str(Path(__file__).parents[1]))

_PUBLIC = {
    "run": "bench.api.run",
    "study": "bench.api.study",
    "audit": "bench.api.audit",
    "leakage": "bench.api.leakage",
    "gate": "bench.api.gate",
    "score": "bench.api.score",
    "package": "bench.api.package",
    "compare": "bench.api.compare",
    "explain": "bench.api.explain",
    "describe": "bench.api.describe",
    "list": "bench.api.list",
    "cache": "bench.api.cache",
    "check_decoder": "bench.engine.conformance",
    "load": "bench.data.sources",
    "from_arrays": "bench.data.sources.arrays",
    "from_epochs": "bench.data.sources.epochs",
    "Windows": "bench.data.windows",
    "Decoder": "bench.models.base",
    "Feature": "bench.models.base",
    "Predictor": "bench.models.base",
    "Fold": "bench.protocols.folds",
    "Protocol": "bench.protocols.folds",
    "InputError": "bench.core.errors",
}
# `list` is left out so that a star import does not hide the built-in.
__all__ = [name for name in _PUBLIC if name != "list"]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
