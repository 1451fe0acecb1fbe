"""Finds the statement that defined a function or a class, in a file or a notebook's cell."""

import ast
import inspect
import linecache
import sys
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from bench.submission.packaging.syntax import first_line


class NoSource(Exception):
    """The definition was typed at a prompt, or made by a program."""


@dataclass(frozen=True, eq=False)
class Located:
    node: ast.FunctionDef | ast.Lambda | ast.ClassDef
    module_globals: dict[str, Any]
    postpones_annotations: bool  # its file has `from __future__ import annotations`


def locate_function(function: FunctionType) -> Located:
    code = function.__code__
    tree = _tree_of(code.co_filename, function.__globals__)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    candidates = [node for node in functions if _defines(node, code)]
    if not candidates:
        raise NoSource
    # The walk goes from the outside in, and a lambda also spans the code of those within it.
    return Located(candidates[-1], function.__globals__, _postpones_annotations(tree))


def locate_class(kind: type) -> Located:
    """A method tells where the class was defined. Without one, it is the last of that name in its module."""
    methods = written_methods(kind)
    if methods:
        module_globals = methods[0].__globals__
        file = methods[0].__code__.co_filename
    else:
        module_globals = getattr(sys.modules.get(kind.__module__), "__dict__", {})
        file = module_globals.get("__file__", "")
    tree = _tree_of(file, module_globals)
    candidates = [
        node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) and node.name == kind.__name__
    ]
    if methods:
        line = methods[0].__code__.co_firstlineno
        candidates = [node for node in candidates if node.lineno <= line <= (node.end_lineno or 0)]
    if not candidates:
        raise NoSource
    return Located(candidates[-1], module_globals, _postpones_annotations(tree))


def written_methods(kind: type) -> list[FunctionType]:
    """The functions that stand in a class's body, unlike those that `dataclass` or a base class adds."""
    methods = []
    prefix = f"{kind.__qualname__}."
    for member in vars(kind).values():
        if isinstance(member, property):
            member = member.fget
        if not isinstance(member, FunctionType | staticmethod | classmethod):
            continue
        function = inspect.unwrap(member)  # type: ignore[arg-type]
        if isinstance(function, FunctionType) and function.__code__.co_qualname.startswith(prefix):
            methods.append(function)
    return methods


def _tree_of(file: str, module_globals: dict[str, Any]) -> ast.Module:
    linecache.checkcache(file)
    return _parsed("".join(linecache.getlines(file, module_globals)))


@lru_cache(maxsize=32)
def _parsed(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError:  # the file was edited after it ran
        raise NoSource from None


def _defines(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    if first_line(node) != code.co_firstlineno:
        return False
    if isinstance(node, ast.Lambda):
        return code.co_name == "<lambda>" and _spans(node, code)
    return node.name == code.co_name


def _spans(node: ast.Lambda, code: CodeType) -> bool:
    """Whether all of some code lies within a lambda. That tells apart several lambdas on one line."""
    start = (node.lineno, node.col_offset)
    end = (node.end_lineno or 0, node.end_col_offset or 0)
    for line, end_line, column, end_column in code.co_positions():
        if line is None or end_line is None or column is None or not end_column:
            continue  # an instruction that stands for no text
        if (line, column) < start or (end_line, end_column) > end:
            return False
    return True


def _postpones_annotations(tree: ast.Module) -> bool:
    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    return any(alias.name == "annotations" for node in imports for alias in node.names)
