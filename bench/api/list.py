"""`bench list`: the names that the other commands accept."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import util
from pathlib import Path
from typing import Any

from bench.audits.leakage.registry import CHECKS as LEAKAGE_CHECKS
from bench.audits.submission.registry import CHECKS
from bench.core.plugins import load_object, registered
from bench.data.sources import FILES, FOLDER, NAMED
from bench.models.registry import MODELS
from bench.protocols.registry import PROTOCOLS


@dataclass(frozen=True)
class ModelListing:
    summary: str
    modalities: tuple[str, ...]
    parameters: dict[str, Any]  # with their defaults
    grid: dict[str, tuple[Any, ...]]


@dataclass(frozen=True)
class Listing:
    """All but `models` map a name to its summary."""

    models: dict[str, ModelListing]
    protocols: dict[str, str]
    sources: dict[str, str]
    checks: dict[str, str]
    leakage_checks: dict[str, str]


def list() -> Listing:
    """The models with their parameters, the protocols, the sources and the checks, plug-ins included."""
    files = {f"FILE{suffix}": target for suffix, target in FILES.items()} | {"FOLDER": FOLDER}
    return Listing(
        models={name: _model(name, target) for name, target in registered("model", MODELS).items()},
        protocols={
            name: load_object(target).summary if name in PROTOCOLS else _summary(target)
            for name, target in registered("protocol", PROTOCOLS).items()
        },
        sources=_summaries(registered("source", NAMED) | files),
        checks=_summaries(registered("check", CHECKS)),
        leakage_checks=_summaries(LEAKAGE_CHECKS),
    )


def _model(name: str, target: str) -> ModelListing:
    if name not in MODELS:
        return ModelListing(_summary(target), (), {}, {})
    decoder = load_object(target)()
    grid = {parameter: tuple(values) for parameter, values in decoder.grid.items()}
    return ModelListing(decoder.__doc__.partition("\n")[0], decoder.modalities, decoder.model_dump(), grid)


def _summaries(targets: Mapping[str, str]) -> dict[str, str]:
    return {name: _summary(target).removeprefix(f"{name}: ") for name, target in targets.items()}


def _summary(target: str) -> str:
    """The first line of a function's docstring, or of its module's. Read, since importing takes seconds."""
    module, _, name = target.partition(":")
    spec = util.find_spec(module) if module.startswith("bench.") else None
    if spec is None or spec.origin is None:
        return f"Plug-in {target}"
    tree = ast.parse(Path(spec.origin).read_bytes())
    own = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == name]
    return (next(filter(None, map(ast.get_docstring, own)), None) or ast.get_docstring(tree) or "").partition(
        "\n"
    )[0]
