"""Joins some definitions, and every definition that they use, into the source of one module.

The text is copied as it stands, so a packaged decoder runs the very code that `bench run` does.
"""

import ast
import inspect
import symtable
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

from bench.core.errors import InputError


class _Module:
    """A module's top-level statements, by the names that they bind."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lines = inspect.getsource(import_module(name)).split("\n")
        self.body = ast.parse("\n".join(self.lines)).body
        self.bindings: dict[str, list[ast.stmt]] = {}
        for statement in self.body:
            for bound in _bound_names(statement):
                self.bindings.setdefault(bound, []).append(statement)

    def text(self, statement: ast.stmt) -> str:
        """A statement with its decorators and the comment above it. Our own imports in it are dropped."""
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])]) - 1
        while first and self.lines[first - 1].startswith("#"):
            first -= 1
        lines = dict(enumerate(self.lines[first : statement.end_lineno], start=first + 1))
        for node in _own_imports(statement):
            for number in range(node.lineno + 1, (node.end_lineno or 0) + 1):
                del lines[number]
            aliases = [f"{alias.asname} = {alias.name}" for alias in node.names if alias.asname]
            lines[node.lineno] = " " * node.col_offset + ("; ".join(aliases) or "pass")
        return "\n".join(lines.values())


class _Assembly:
    def __init__(self) -> None:
        self.modules: dict[str, _Module] = {}
        self.statements: dict[ast.stmt, _Module] = {}
        self.imports: set[str] = set()
        self.origins: dict[str, str] = {}  # top-level name -> what it stands for

    def module(self, name: str) -> _Module:
        if name not in self.modules:
            self.modules[name] = _Module(name)
        return self.modules[name]

    def need(self, module_name: str, name: str) -> None:
        """Add whatever binds `name` in a module, and then all that it refers to."""
        module = self.module(module_name)
        if name not in module.bindings:
            raise InputError(
                f"Cannot package {module_name}.{name}. Define it at the top level of its module."
            )
        for statement in module.bindings[name]:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                self._need_import(module, statement, name)
                continue
            self._claim(name, f"{module_name}.{name}")
            if statement not in self.statements:
                self.statements[statement] = module
                for node in _own_imports(statement):
                    for alias in node.names:
                        self.need(node.module or "", alias.name)
                for used in sorted(_global_names(ast.unparse(statement)) & module.bindings.keys()):
                    self.need(module_name, used)

    def _need_import(self, module: _Module, statement: ast.Import | ast.ImportFrom, name: str) -> None:
        alias = next(alias for alias in statement.names if _alias_name(alias) == name)
        if isinstance(statement, ast.Import):
            if _is_own(alias.name):
                raise InputError(
                    f"Cannot package {module.name}. Import the names it needs from {alias.name}."
                )
            self._claim(name, alias.name if alias.asname else name)
            self.imports.add(f"import {ast.unparse(alias)}")
        elif statement.level:
            raise InputError(f"Cannot package {module.name}, which imports {name} by a relative path.")
        elif _is_own(statement.module):
            self.need(statement.module or "", alias.name)
            if alias.asname:
                raise InputError(f"Cannot package {module.name}. Import {alias.name} under its own name.")
        else:
            self._claim(name, f"{statement.module}.{alias.name}")
            self.imports.add(f"from {statement.module} import {ast.unparse(alias)}")

    def _claim(self, name: str, origin: str) -> None:
        if self.origins.setdefault(name, origin) != origin:
            raise InputError(
                f"Cannot package both {self.origins[name]} and {origin} in one file. Rename one."
            )

    def in_import_order(self) -> list[_Module]:
        """Each module after those that it imports at its top."""
        ordered: dict[str, _Module] = {}

        def visit(module: _Module, path: tuple[str, ...]) -> None:
            for node in module.body:
                if isinstance(node, ast.ImportFrom) and node.module in self.modules.keys() - {
                    *path,
                    *ordered,
                }:
                    visit(self.modules[node.module or ""], (*path, module.name))
            ordered.setdefault(module.name, module)

        for module in self.modules.values():
            visit(module, ())
        return list(ordered.values())


def assemble(definitions: Iterable[Any], reserved: Iterable[str] = ()) -> str:
    """Source that defines these functions and classes, and imports nothing from `bench`.

    `reserved` names are those that the caller will add to it.
    """
    assembly = _Assembly()
    assembly.origins |= {name: f"the submission's own {name}" for name in reserved}
    for definition in definitions:
        name = getattr(definition, "__qualname__", repr(definition))
        if getattr(definition, "__module__", None) not in sys.modules:
            raise InputError(
                f"Cannot package {name}. Use a function or class from the top level of a module."
            )
        assembly.need(definition.__module__, name)
    imports = sorted(assembly.imports, key=lambda line: (line.startswith("from"), line))
    texts = [
        module.text(statement)
        for module in assembly.in_import_order()
        for statement in module.body
        if statement in assembly.statements
    ]
    return "\n\n\n".join(["\n".join(imports), *texts]) + "\n"


def _is_own(module: str | None) -> bool:
    return (module or "").partition(".")[0] == "bench"


def _own_imports(statement: ast.stmt) -> Iterator[ast.ImportFrom]:
    return (node for node in ast.walk(statement) if isinstance(node, ast.ImportFrom) and _is_own(node.module))


def _alias_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _bound_names(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {_alias_name(alias) for alias in statement.names}
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}
    return set()


def _global_names(source: str) -> set[str]:
    """The module-level names that a statement may read. Local variables of the same name do not count."""
    tables, names = [symtable.symtable(source, "definition", "exec")], set()
    while tables:
        table = tables.pop()
        tables += table.get_children()
        in_class = isinstance(table, symtable.Class)  # where `name = name` reads the module's
        names |= {
            s.get_name() for s in table.get_symbols() if s.is_referenced() and (s.is_global() or in_class)
        }
    return names
