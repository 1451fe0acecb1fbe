"""Summaries of registered sources and checks, read from their files, since importing them takes seconds."""

import ast
from collections.abc import Mapping
from importlib import util
from pathlib import Path


def summary(target: str) -> str:
    """The first line of the docstring of `module:function`, or else of its module's."""
    module, _, name = target.partition(":")
    spec = util.find_spec(module) if module.startswith("bench.") else None
    if spec is None or spec.origin is None:
        return f"Plug-in {target}"
    tree = ast.parse(Path(spec.origin).read_bytes())
    docstring = ast.get_docstring(tree) or ""
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            docstring = ast.get_docstring(node) or docstring
    return docstring.partition("\n")[0]


def summaries(targets: Mapping[str, str]) -> dict[str, str]:
    """Each name's summary, without the name if the summary opens with it."""
    return {name: summary(target).removeprefix(f"{name}: ") for name, target in targets.items()}
