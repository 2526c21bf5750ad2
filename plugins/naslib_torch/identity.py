"""What a live benchmark's fingerprint must know of a space, beyond its name."""

from __future__ import annotations

import dis
import inspect
import itertools
import math
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from naslib_core import fingerprint_of
from naslib_core.space import Choice, GraphSpace, Space
from naslib_torch.recipe import Blueprint, has_only_settings

_MOST_ASKED = 256
_DEEPEST = 16
_MUTATING = ("append", "add", "extend", "setdefault", "update")


def is_built_in(space: Space) -> bool:
    """Say whether a space is of a kind that the library ships, whose rules its name implies."""
    return type(space.unrestricted).__module__.startswith("naslib_spaces.")


def wiring(space: Space) -> list[str]:
    """Describe a template's nodes and edges. A function in them counts by its name."""
    whole = space.unrestricted
    if not isinstance(whole, GraphSpace):
        return []
    places = [*whole.template.nodes(data=True), *whole.template.edges(data=True)]
    return [re.sub(r" at 0x[0-9a-fA-F]+", "", str(place)) for place in places]


def decided_settings(blueprint: Blueprint) -> list[Any]:
    """Describe the settings that the space takes out of the pipeline's hands, if there are any."""
    space = blueprint.space.unrestricted
    if isinstance(space, GraphSpace):
        graph = space.template
    else:
        graph = space.graph(space.sample(np.random.default_rng(0)))
    chosen = sorted(
        [name, value.name if isinstance(value, Choice) else str(value)]
        for name, value in blueprint.chosen(graph).items()
    )
    return [["settings", chosen]] if chosen or has_only_settings(space) else []


def restrictions(space: Space) -> list[Any]:
    """Describe which combinations of choices the space leaves out, if it leaves out any.

    A rule may be costly, so it is asked about a few hundred combinations at most.
    """
    whole = space.unrestricted
    rules = _rules(whole)
    if space is not whole and space.size != (whole.known_size if rules else whole.size):
        return [["rows", fingerprint_of(list(space.architectures()))]]
    if not whole.choices or not rules:
        return []
    sizes = [len(choice.values) for choice in whole.choices]
    if math.prod(sizes) <= _MOST_ASKED:
        allowed = np.array([*map(whole.is_valid, itertools.product(*map(range, sizes)))], bool)
        return [] if allowed.all() else [["allowed", fingerprint_of(allowed)]]
    # A sample misses a rule that removes little, and the code misses what it takes from outside.
    draws = np.random.default_rng(0).integers(sizes, size=(_MOST_ASKED, len(sizes))).tolist()
    allowed = np.array([whole.is_valid(tuple(vector)) for vector in draws], bool)
    codes = sorted(fingerprint_of(_plain(rule)) for rule in rules)
    return [["sampled", fingerprint_of(allowed), codes]]


def code_of(function: object) -> Any:
    """Describe a user's function by its bytecode and by the plain values that it reads."""
    return _plain(function)


def _rules(space: Space) -> list[Callable[..., Any]]:
    """Return a space's constraints, and the methods by which a user's subclass forbids anything."""
    methods = (getattr(space, name, None) for name in ("allows", "is_valid"))
    ours = ("naslib_core.", "naslib_spaces.")
    own = [method for method in methods if method and not method.__module__.startswith(ours)]
    return [*(space.constraints if isinstance(space, GraphSpace) else ()), *own]


def _plain(value: Any, depth: int = 0, home: str | None = None) -> Any:
    """Describe a rule by its bytecode and by the values that it reads, alike in every process.

    The functions that it calls count too, unless they are an installed library's. ``home`` is the
    module of the rule itself.
    """
    inner = partial(_plain, depth=depth + 1, home=home)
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
