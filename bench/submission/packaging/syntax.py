"""Which names a Python statement binds, and which it reads from its module."""

import ast
import symtable


def imported_name(alias: ast.alias) -> str:
    """The name that an import binds: `np` for `numpy as np`, and `scipy` for `scipy.signal`."""
    return alias.asname or alias.name.partition(".")[0]


def bound_names(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {imported_name(alias) for alias in statement.names}
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign | ast.AugAssign):
        targets = [statement.target]
    else:
        return set()
    return {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}


def global_names(source: str) -> set[str]:
    """The module-level names that a statement may read. Local variables of the same name do not count."""
    names = set()
    scopes = [symtable.symtable(source, "definition", "exec")]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        in_class = isinstance(scope, symtable.Class)  # where `name = name` reads the module's
        for symbol in scope.get_symbols():
            if symbol.is_referenced() and (symbol.is_global() or in_class):
                names.add(symbol.get_name())
    return names


def first_line(node: ast.stmt | ast.expr) -> int:
    """The number, from 1, of the line where a node begins, its decorators included."""
    decorators = getattr(node, "decorator_list", [])
    return min(part.lineno for part in [node, *decorators])


def names_read_at_definition(node: ast.AST) -> set[str]:
    """The names that running a `class` or `def` statement reads: all but those in the bodies of functions."""
    if isinstance(node, ast.Name):
        return {node.id}
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.FunctionDef):
        children = [child for child in children if child not in node.body]
    elif isinstance(node, ast.Lambda):
        children = [node.args]
    return {name for child in children for name in names_read_at_definition(child)}


def imported_modules(source: str) -> set[str]:
    """The modules that some source imports, inside its functions too."""
    modules = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.add(node.module)
    return modules
