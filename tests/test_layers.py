"""The source has the shape that docs/architecture.md describes."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ARCHITECTURE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
LAYERS = re.search(r"core( → \w+)+", " ".join(ARCHITECTURE.split()))[0].split(" → ")
MOST_FILES_IN_A_FOLDER = 20


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    if parts[0] != "bench":
        parts = ("bench", *parts)
    return ".".join(parts).removesuffix(".__init__")


FILES = {
    module_name(path): path
    for top in ("bench", "models", "protocols", "audits")
    for path in (ROOT / top).rglob("*.py")
}
TREES = {module: ast.parse(path.read_bytes()) for module, path in FILES.items()}
PACKAGES = [module for module, path in FILES.items() if path.name == "__init__.py"]


def imported_modules(module):
    """Our modules that this one imports anywhere, inside functions and for type checking too."""
    found = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        if isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for alias in node.names:
                submodule = f"{origin}.{alias.name}"
                found.add(submodule if submodule in FILES else origin)
    return found & FILES.keys()


def layer_of(module):
    return module.removeprefix("bench.").partition(".")[0]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_earlier_ones(layer):
    later = LAYERS[LAYERS.index(layer) + 1 :]
    wrong = [
        f"{module} imports {other}"
        for module in FILES
        if layer_of(module) == layer
        for other in imported_modules(module)
        if layer_of(other) in later
    ]
    assert wrong == []


def test_no_files_import_each_other_in_a_cycle():
    imports = {module: imported_modules(module) for module in FILES}
    in_order = list(TopologicalSorter(imports).static_order())  # raises CycleError, which names the files
    assert len(in_order) == len(FILES)


def test_no_public_class_name_is_used_twice():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_is_in_a_layer_and_the_wheel_and_is_not_crowded(package):
    assert package == "bench" or layer_of(package) in LAYERS
    assert f'    "{package}",' in (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    assert len(list(FILES[package].parent.glob("*.py"))) <= MOST_FILES_IN_A_FOLDER
