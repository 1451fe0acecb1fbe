"""Copies a function or class of the user's into a ZIP, without the rest of its file.

The copy stands inside a factory function, which the ZIP calls in a namespace of its own. The names that it
reads are saved by value. So the top level of the user's file, which may load data or import bench, never
runs again, and two helper modules can use one name.
"""

import ast
import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module, util
from types import FunctionType, ModuleType
from typing import Any

from bench.submission.packaging.locating import Located, locate_class, locate_function, written_methods
from bench.submission.packaging.syntax import global_names, imported_name, names_read_at_definition


@dataclass(frozen=True, eq=False)
class Binding:
    """A name that copied code reads from a module."""

    module: ModuleType | dict[str, Any]  # or a module's globals
    name: str
    value: Any
    at_definition: bool  # read as the statement runs, as a base class or a decorator is


@dataclass(eq=False)
class CopiedCode:
    source: str  # of the factory
    module_globals: dict[str, Any]
    arguments: list[Any]  # for the factory
    bindings: list[Binding]
    closure: dict[str, Any] = field(default_factory=dict)  # of a function; set once it exists
    attributes: dict[str, Any] = field(default_factory=dict)  # likewise


def copy_function(function: FunctionType, factory: str, is_library: Callable[[str], bool]) -> CopiedCode:
    """Raises NoSource if its text is lost."""
    located = locate_function(function)
    node = copy.deepcopy(located.node)
    assert not isinstance(node, ast.ClassDef)
    # This is the function under any decorators, and its defaults are saved by value.
    if isinstance(node, ast.FunctionDef):
        node.decorator_list = []
    node.args.defaults = []
    node.args.kw_defaults = [None for _ in node.args.kwonlyargs]

    closure = _closure_of(function)
    copied = _in_factory(node, located, factory, closure, is_library)
    copied.arguments = [None for _ in closure]  # its closure may hold the function itself
    copied.closure = closure
    copied.attributes = {"__defaults__": function.__defaults__, "__kwdefaults__": function.__kwdefaults__}
    return copied


def copy_class(kind: type, factory: str, is_library: Callable[[str], bool]) -> CopiedCode:
    """Raises NoSource if its text is lost."""
    located = locate_class(kind)
    node = copy.deepcopy(located.node)
    assert isinstance(node, ast.ClassDef)
    # A class that was defined inside a function may use that function's variables.
    enclosed: dict[str, Any] = {}
    for method in written_methods(kind):
        enclosed |= _closure_of(method)
    enclosed.pop("__class__", None)
    enclosed.pop(node.name, None)
    if "<locals>" in kind.__qualname__:
        enclosed |= _bases_as_arguments(node, kind)
    return _in_factory(node, located, factory, enclosed, is_library)


def _closure_of(function: FunctionType) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def _bases_as_arguments(node: ast.ClassDef, kind: type) -> dict[str, type]:
    """Name the bases by value, as the function that imported or defined them has returned."""
    if len(node.bases) != len(kind.__bases__):
        return {}
    bases = {f"base_{number}": base for number, base in enumerate(kind.__bases__)}
    node.bases = [ast.Name(name, ast.Load()) for name in bases]
    return bases


def _in_factory(
    node: ast.FunctionDef | ast.Lambda | ast.ClassDef,
    located: Located,
    factory: str,
    enclosed: dict[str, Any],
    is_library: Callable[[str], bool],
) -> CopiedCode:
    """`node` inside a function that takes the `enclosed` variables and returns what `node` defines."""
    _drop_signature_annotations(node)
    imports = _OwnImports(factory, located.module_globals, is_library)
    imports.visit(node)

    [definition] = ast.parse(f"def {factory}({', '.join(enclosed)}): pass").body
    assert isinstance(definition, ast.FunctionDef)
    if isinstance(node, ast.Lambda):
        definition.body = [ast.Return(node)]
    else:
        definition.body = [node, ast.Return(ast.Name(node.name, ast.Load()))]
    ast.fix_missing_locations(definition)

    visible = located.module_globals | imports.values
    used = global_names(ast.unparse(definition)) - {getattr(node, "name", "")}
    values = {name: visible[name] for name in sorted(used & visible.keys())}
    early = names_read_at_definition(node)
    bindings = [Binding(located.module_globals, name, value, name in early) for name, value in values.items()]
    for name, value in (values | enclosed | imports.by_local_name).items():
        if isinstance(value, ModuleType):
            bindings += _attributes_read(node, name, value, name in early, is_library)

    if located.postpones_annotations:
        _quote_annotations(node)
    return CopiedCode(ast.unparse(definition), located.module_globals, list(enclosed.values()), bindings)


def _attributes_read(
    node: ast.AST, name: str, module: ModuleType, at_definition: bool, is_library: Callable[[str], bool]
) -> list[Binding]:
    """What code such as `helpers.scale` or `scipy.signal.welch` needs to find in the module called `name`."""
    bindings = []
    for path in _attribute_paths(node, name):
        owner = module
        for attribute in path:
            if not hasattr(owner, attribute):
                break
            value = getattr(owner, attribute)
            # A library has its own attributes, apart from a submodule that nothing has imported yet.
            if isinstance(value, ModuleType) or not is_library(owner.__name__):
                bindings.append(Binding(owner, attribute, value, at_definition))
            if not isinstance(value, ModuleType):
                break
            owner = value
    return bindings


def _attribute_paths(node: ast.AST, name: str) -> list[tuple[str, ...]]:
    """`("b", "c")` for each `name.b.c`."""
    paths = set()
    for inner in ast.walk(node):
        path: list[str] = []
        while isinstance(inner, ast.Attribute):
            path.insert(0, inner.attr)
            inner = inner.value
        if isinstance(inner, ast.Name) and inner.id == name:
            paths.add(tuple(path))
    return sorted(paths)


def _drop_signature_annotations(node: ast.AST) -> None:
    """They change no answer, and often name classes that only training needs."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.FunctionDef):
            inner.returns = None
        elif isinstance(inner, ast.arg):
            inner.annotation = None


def _quote_annotations(node: ast.AST) -> None:
    """What `from __future__ import annotations` does, which only a whole file can ask for."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.AnnAssign):
            inner.annotation = ast.Constant(ast.unparse(inner.annotation))


class _OwnImports(ast.NodeTransformer):
    """Replaces a definition's imports of bench and of the user's modules by names with saved values."""

    def __init__(
        self, factory: str, module_globals: dict[str, Any], is_library: Callable[[str], bool]
    ) -> None:
        self.values: dict[str, Any] = {}  # by the new global name
        self.by_local_name: dict[str, Any] = {}
        self._factory = factory
        self._package = module_globals.get("__package__")
        self._is_library = is_library

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        for alias in node.names:
            if self._is_own(alias.name):
                import_module(alias.name)
                module = import_module(alias.name if alias.asname else imported_name(alias))
                statements.append(self._assignment(imported_name(alias), module))
            else:
                statements.append(ast.Import([alias]))
        return statements

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        origin = util.resolve_name("." * node.level + (node.module or ""), self._package)
        if not self._is_own(origin):
            return [ast.ImportFrom(origin, node.names, level=0)]
        module = __import__(origin, fromlist=[alias.name for alias in node.names])
        return [self._assignment(imported_name(alias), getattr(module, alias.name)) for alias in node.names]

    def _is_own(self, module_name: str) -> bool:
        exists = util.find_spec(module_name.partition(".")[0]) is not None  # an optional import may not
        return exists and not self._is_library(module_name)

    def _assignment(self, local_name: str, value: Any) -> ast.stmt:
        global_name = f"{self._factory}_import_{len(self.values)}"
        self.values[global_name] = value
        self.by_local_name[local_name] = value
        return ast.parse(f"{local_name} = {global_name}").body[0]
