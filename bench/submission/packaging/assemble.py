"""Joins some definitions, and every definition that they use, into the source of one module.

The text is copied as it stands, so a packaged decoder runs the very code that `bench run` does.
"""

import ast
import inspect
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from bench.core.errors import InputError
from bench.submission.packaging.syntax import bound_names, first_line, global_names, imported_name


def assemble(definitions: Iterable[Any], reserved: Iterable[str] = ()) -> str:
    """Source that defines these functions and classes, and imports nothing from `bench`.

    `reserved` names are those that the caller will add to it.
    """
    assembly = _Assembly(reserved)
    for definition in definitions:
        name = getattr(definition, "__qualname__", repr(definition))
        module_name = getattr(definition, "__module__", "")
        if module_name not in sys.modules:
            raise InputError(
                f"Cannot package {name}. Use a function or class from the top level of a module."
            )
        assembly.add(module_name, name)
    return assembly.source()


def is_bench_module(name: str | None) -> bool:
    return name is not None and name.partition(".")[0] == "bench"


class _Module:
    """A module's top-level statements, by the names that they bind."""

    def __init__(self, name: str) -> None:
        source = inspect.getsource(import_module(name))
        self.name = name
        self.lines = source.split("\n")
        self.body = ast.parse(source).body
        self.bindings: dict[str, list[ast.stmt]] = {}
        for statement in self.body:
            for bound in bound_names(statement):
                self.bindings.setdefault(bound, []).append(statement)

    def text(self, statement: ast.stmt) -> str:
        """A statement with its decorators and the comment above it. Its imports from bench are dropped."""
        first = first_line(statement)
        while first > 1 and self._line(first - 1).startswith("#"):
            first -= 1
        lines = {number: self._line(number) for number in range(first, _last_line(statement) + 1)}
        for node in _imports_from_bench(statement):
            lines[node.lineno] = _in_place_of(node)
            for number in range(node.lineno + 1, _last_line(node) + 1):
                del lines[number]
        return "\n".join(lines.values())

    def _line(self, number: int) -> str:
        return self.lines[number - 1]


class _Assembly:
    """The statements and imports that have been found necessary so far."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._modules: dict[str, _Module] = {}
        self._statements: set[ast.stmt] = set()
        self._imports: set[str] = set()
        # What each top-level name of the joined module stands for.
        self._origins = {name: f"the submission's own {name}" for name in reserved}

    def add(self, module_name: str, name: str) -> None:
        """Add whatever binds `name` in a module, and then all that it refers to."""
        if module_name not in self._modules:
            self._modules[module_name] = _Module(module_name)
        module = self._modules[module_name]
        if name not in module.bindings:
            raise InputError(
                f"Cannot package {module_name}.{name}. Define it at the top level of its module."
            )
        for statement in module.bindings[name]:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                self._add_import(module, statement, name)
            else:
                self._claim(name, f"{module_name}.{name}")
                self._add_statement(module, statement)

    def source(self) -> str:
        plain_imports_first = sorted(self._imports, key=lambda line: (line.startswith("from"), line))
        parts = ["\n".join(plain_imports_first)]
        for module in self._in_import_order():
            parts += [module.text(statement) for statement in module.body if statement in self._statements]
        return "\n\n\n".join(parts) + "\n"

    def _add_statement(self, module: _Module, statement: ast.stmt) -> None:
        if statement in self._statements:
            return
        self._statements.add(statement)
        for node in _imports_from_bench(statement):
            for alias in node.names:
                self.add(node.module or "", alias.name)
        used = global_names(ast.unparse(statement))
        for name in sorted(used & module.bindings.keys()):
            self.add(module.name, name)

    def _add_import(self, module: _Module, statement: ast.Import | ast.ImportFrom, name: str) -> None:
        alias = next(alias for alias in statement.names if imported_name(alias) == name)
        if isinstance(statement, ast.Import):
            if is_bench_module(alias.name):
                raise InputError(
                    f"Cannot package {module.name}. Import the names it needs from {alias.name}."
                )
            self._claim(name, alias.name if alias.asname else name)
            self._imports.add(f"import {ast.unparse(alias)}")
        elif statement.level:
            raise InputError(f"Cannot package {module.name}, which imports {name} by a relative path.")
        elif is_bench_module(statement.module):
            if alias.asname:
                raise InputError(f"Cannot package {module.name}. Import {alias.name} under its own name.")
            self.add(statement.module or "", alias.name)
        else:
            self._claim(name, f"{statement.module}.{alias.name}")
            self._imports.add(f"from {statement.module} import {ast.unparse(alias)}")

    def _claim(self, name: str, origin: str) -> None:
        """Give a top-level name one meaning."""
        earlier = self._origins.setdefault(name, origin)
        if earlier != origin:
            raise InputError(f"Cannot package both {earlier} and {origin} in one file. Rename one.")

    def _in_import_order(self) -> list[_Module]:
        """Each module after those that it imports at its top."""
        ordered: list[_Module] = []
        visited: set[str] = set()

        def visit(module: _Module) -> None:
            if module.name in visited:
                return
            visited.add(module.name)
            for statement in module.body:
                if isinstance(statement, ast.ImportFrom) and statement.module in self._modules:
                    visit(self._modules[statement.module])
            ordered.append(module)

        for module in self._modules.values():
            visit(module)
        return ordered


def _imports_from_bench(statement: ast.stmt) -> list[ast.ImportFrom]:
    imports = [node for node in ast.walk(statement) if isinstance(node, ast.ImportFrom)]
    return [node for node in imports if is_bench_module(node.module)]


def _in_place_of(node: ast.ImportFrom) -> str:
    """The line that replaces an import inside a function, once the imported names are in the same file."""
    indent = " " * node.col_offset
    renamings = [f"{alias.asname} = {alias.name}" for alias in node.names if alias.asname]
    if not renamings:
        return indent + "pass"
    return indent + "; ".join(renamings)


def _last_line(statement: ast.stmt) -> int:
    assert statement.end_lineno is not None  # only nodes that were not parsed lack it
    return statement.end_lineno
