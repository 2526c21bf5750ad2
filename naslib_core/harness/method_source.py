"""The source of a method that no distribution holds, cut out so that it can run on its own.

A script cannot be kept whole: importing it would start its study again. So only the class or
function is kept, with the top-level statements that bind the names it uses. The user's own modules
that those import are kept whole.
"""

from __future__ import annotations

import ast
import contextlib
import inspect
import sys
import textwrap
from collections.abc import Iterator

from naslib_core.execution.user_code import is_own

OWN_MODULE = "naslib_method"
"""The name under which the part of the class's own module is kept."""

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def method_source(optimizer: type) -> dict[str, str]:
    """Return source text by module name; nothing if Python has not kept it."""
    cells = _cells(optimizer.__module__)
    statements = [(cell, statement) for cell, tree in cells for statement in tree.body]
    found = [
        (cell, node)
        for cell, statement in statements
        for node in _definitions(
            statement, optimizer.__qualname__.replace(".<locals>", "").split(".")
        )
    ]
    if not found:
        return {}
    cell, definition = found[-1]
    declarations = [pair for pair in statements if _sets_attribute(pair[1], definition.name)]
    wanted = _used(definition).union(*(_used(statement) for _, statement in declarations))
    wanted, kept = wanted - {definition.name}, set[int]()
    while more := [
        index
        for index, (_, statement) in enumerate(statements)
        if index not in kept and (_bound(statement) & wanted or _is_future(statement))
    ]:
        kept.update(more)
        wanted |= {name for i in more for name in _used(statements[i][1])} - {definition.name}
    parts = [_text(*statements[index]) for index in sorted(kept)]
    own = "\n\n".join([*parts, _text(cell, definition), *(_text(*d) for d in declarations)]) + "\n"
    return {OWN_MODULE: own, **imported_sources(own)}


def _cells(module_name: str) -> list[tuple[str, ast.Module]]:
    """Return a module's text or, in a notebook, that of each cell that was run."""
    module = sys.modules.get(module_name)
    texts = list(getattr(module, "_ih", ()))
    if module is not None and not texts:
        with contextlib.suppress(OSError, TypeError):
            texts = [inspect.getsource(module)]
    cells = []
    for text in texts:
        with contextlib.suppress(SyntaxError):
            cells.append((text, ast.parse(text)))
    return cells


def _definitions(node: ast.AST, path: list[str]) -> Iterator[ast.ClassDef | ast.FunctionDef]:
    if isinstance(node, _DEFINITIONS):
        if node.name != path[0]:
            return
        path = path[1:]
        if not path:
            yield from [node] if isinstance(node, ast.ClassDef | ast.FunctionDef) else []
            return
    for child in ast.iter_child_nodes(node):
        yield from _definitions(child, path)


def _used(statement: ast.stmt) -> set[str]:
    """Return the names that a statement reads, less its functions' own variables."""
    names = set()
    pending: list[tuple[ast.AST, frozenset[str]]] = [(statement, frozenset())]
    while pending:
        node, local = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            inside = list(ast.walk(node))
            own = {n.arg for n in inside if isinstance(n, ast.arg)}
            own |= {n.id for n in inside if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}
            own -= {name for n in inside if isinstance(n, ast.Global) for name in n.names}
            own -= {n.id for n in ast.walk(node.args) if isinstance(n, ast.Name)}
            local |= own
        if isinstance(node, ast.Name) and type(node.ctx) is ast.Load and node.id not in local:
            names.add(node.id)
        pending += [(child, local) for child in ast.iter_child_nodes(node)]
    return names


def _bound(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return {(alias.asname or alias.name).partition(".")[0] for alias in aliases}
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Assign(targets=targets):
            nodes = [node for target in targets for node in ast.walk(target)]
            return {node.id for node in nodes if isinstance(node, ast.Name)}
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.AugAssign(target=ast.Name(id=name)):
            return {name}
    return set()


def _sets_attribute(statement: ast.stmt, name: str) -> bool:
    """Say whether a statement is like ``name.needs = ...``."""
    targets = statement.targets if isinstance(statement, ast.Assign) else ()
    owners = (node.value for t in targets for node in ast.walk(t) if type(node) is ast.Attribute)
    return any(isinstance(owner, ast.Name) and owner.id == name for owner in owners)


def _is_future(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def _text(cell: str, statement: ast.stmt) -> str:
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return textwrap.dedent("\n".join(cell.split("\n")[first - 1 : statement.end_lineno]))


def imported_sources(text: str) -> dict[str, str]:
    """Return the source of the user's own modules that a text imports, directly or not."""
    sources: dict[str, str] = {}
    _add_imported(text, sources)
    return sources


def _add_imported(text: str, sources: dict[str, str]) -> None:
    for node in ast.walk(ast.parse(text)):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        for name in names:
            module = sys.modules.get(name)
            if module is None or not is_own(name) or name.startswith(("naslib_", "__main__")):
                continue
            key = f"{name}.__init__" if hasattr(module, "__path__") else name
            if key not in sources:
                with contextlib.suppress(OSError, TypeError):
                    sources[key] = inspect.getsource(module)
                    _add_imported(sources[key], sources)
