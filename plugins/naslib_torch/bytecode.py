"""Describing a user's function for a fingerprint, so that an edit to it changes that."""

from __future__ import annotations

import dis
import inspect
import sys
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from naslib_core import fingerprint_of

_DEEPEST = 16
_MUTATING = ("append", "add", "extend", "setdefault", "update")


def code_of(value: Any, depth: int = 0, home: str | None = None) -> Any:
    """Describe a function by its bytecode and the values that it reads, alike in every process.

    The functions that it calls count too, unless they are an installed library's. ``home`` is the
    module of the function itself.
    """
    inner = partial(code_of, depth=depth + 1, home=home)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biuf":
        return fingerprint_of(np.ravel(value))
    if depth > _DEEPEST or inspect.ismodule(value) or inspect.isclass(value):
        return type(value).__name__
    if isinstance(value, tuple | list):
        return [*map(inner, value)]
    if isinstance(value, frozenset | set | dict):
        return sorted(str(inner(x)) for x in (value.items() if isinstance(value, dict) else value))
    if inspect.iscode(value):
        return [value.co_code.hex(), value.co_names, inner(value.co_consts)]
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    function = inspect.unwrap(value.__func__ if inspect.ismethod(value) else value)
    if callable(function) and not inspect.isfunction(function):
        function = type(function).__call__
    if not inspect.isfunction(function):
        return type(value).__name__
    code, home = function.__code__, home or function.__module__
    if function.__module__ != home and code.co_filename.startswith((sys.prefix, sys.base_prefix)):
        return function.__name__
    read = _looked_up(function, value.__self__ if inspect.ismethod(value) else value)
    return inner([code, function.__defaults__, function.__kwdefaults__, read], home=home)


def _looked_up(function: FunctionType, owner: object) -> dict[str, Any]:
    """Return the outer variables and attributes that a function reads, but no counter or cache."""
    steps = [(step.opname, step.argval) for step in _instructions(function.__code__)]
    scopes = {
        "LOAD_GLOBAL": function.__globals__,
        "LOAD_DEREF": inspect.getclosurevars(function).nonlocals,
        "LOAD_ATTR": getattr(owner, "__dict__", {}),
    }
    found = {
        name: scopes[kind][name]
        for kind, name in steps
        if kind in scopes and name in scopes[kind]
        if (kind.replace("LOAD", "STORE"), name) not in steps
    }
    if any(kind == "STORE_SUBSCR" or name in _MUTATING for kind, name in steps):
        return {k: v for k, v in found.items() if not isinstance(v, dict | list | set)}
    return found


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for nested in filter(inspect.iscode, code.co_consts):
        yield from _instructions(nested)
