"""Imports run one way, as docs/architecture.md draws them."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = re.search(r"data( --> \w+)+", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))[0].split(
    " --> "
)


def folder(layer):
    return ROOT / layer if (ROOT / layer).is_dir() else ROOT / "bench" / layer


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (parts[1] for parts in names if parts[0] == "bench" and set(parts[1:2]) & set(LAYERS))


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_above(layer):
    below = set(LAYERS[LAYERS.index(layer) + 1 :])
    assert not {
        (path.name, other)
        for path in folder(layer).rglob("*.py")
        for other in imported_layers(path)
        if other in below
    }


def test_every_package_is_in_the_diagram_and_the_wheel():
    listed = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    for top in ("bench", "models", "protocols", "audits"):
        for marker in (ROOT / top).rglob("__init__.py"):
            parts = marker.parent.relative_to(ROOT).parts[top == "bench" :]
            assert not parts or parts[0] in LAYERS
            assert f'    "{".".join(["bench", *parts])}",' in listed
