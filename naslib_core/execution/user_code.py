"""The user's own code that a method or benchmark leads to, and the values that it names.

One digest for each variable serves three checks: that a child process runs what the caller has,
that no run leaves state to the next, and that a method which cannot be replayed is unchanged.
Comments, docstrings, layout and whatever the code does not name have no effect.
"""

from __future__ import annotations

import argparse
import contextlib
import dis
import functools
import hashlib
import importlib.util
import itertools
import numbers
import sys
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import Enum
from importlib import metadata
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pydantic

from naslib_core.benchmark import Benchmark, Recording
from naslib_core.registry import catalog
from naslib_core.registry.discovery import DISTRIBUTION
from naslib_core.space import Space

_PLAIN = (type(None), numbers.Number, str, range, Enum, PurePath, np.generic)
_LOOKS_UP_ANY_NAME = {"vars", "getattr", "__dict__"}
_NOT_BEHAVIOUR = ("bibtex", "tuned_on", "tuning_evaluations", "_abc_impl")
_MOST_ITEMS = 300_000


@functools.cache
def _library_packages() -> set[str]:
    owners = {plugin.owner for plugin in catalog().plugins if plugin.distribution == DISTRIBUTION}
    entries = (e for kind in ("method", "space", "benchmark") for e in catalog().entries(kind))
    return {"naslib_core", *(e.reference.partition(".")[0] for e in entries if e.owner in owners)}


def is_own(module: str | None) -> bool:
    """Say whether a module is the user's work in progress, and not Python's, ours or installed."""
    package = (module or "builtins").partition(".")[0]
    if package in sys.stdlib_module_names or package in _library_packages():
        return False
    loaded = sys.modules.get(package)
    place = str(getattr(loaded, "__file__", None) or getattr(loaded, "__path__", ""))
    return package == "__main__" or not ("site-packages" in place or "dist-packages" in place)


def distribution_of(module: str) -> tuple[str | None, str | None]:
    """Return the name and version of the distribution that holds a module, if one does."""
    package = module.partition(".")[0]
    plugins = {plugin.owner: plugin for plugin in catalog().plugins}
    for entry in (*catalog().entries("method"), *catalog().entries("predictor")):
        if entry.reference.partition(":")[0].partition(".")[0] == package:
            return plugins[entry.owner].distribution, plugins[entry.owner].version
    if not is_own(module) and package in _distributions():
        name = _distributions()[package][0]
        return name, metadata.version(name)
    return None, None


@functools.cache
def _distributions() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


class Variable(NamedTuple):
    """A global of a module, or an attribute of a class in it."""

    module: str
    owner: str
    name: str


class Digest(NamedTuple):
    """What a value is like, and roughly its size in bytes."""

    text: str
    size: int


class UserCode:
    """What some classes, functions or objects lead to. Code in ``packages`` counts as own too."""

    def __init__(self, roots: Iterable[object], packages: Collection[str] = ()) -> None:
        self.variables: dict[Variable, Any] = {}
        """The namespace that holds each variable."""
        self.modules: dict[str, ModuleType] = {}
        self.imported_late: set[str] = set()
        self.names: set[str] = set()
        self.holds_benchmark = False
        self._packages = packages
        self._classes: dict[tuple[str, str], type] = {}
        self._unexplored: list[Variable] = []
        for root in roots:
            self.digest(root)
        while self._unexplored or self._take_module_attributes():
            self.digest(self.value(self._unexplored.pop()))

    def value(self, variable: Variable) -> Any:
        """Return a variable's value as of now."""
        return self.variables[variable].get(variable.name)

    def digests(self, *, named_only: bool = False) -> dict[Variable, Digest]:
        """Return each variable's digest as of now.

        With ``named_only``, a script's arguments count only as far as the code names them, since
        they hold the study's options too.
        """
        names = self.names if named_only and not self.names & _LOOKS_UP_ANY_NAME else None
        return {key: self.digest(self.value(key), names) for key in list(self.variables)}

    def digest(self, value: object, names: Collection[str] | None = None) -> Digest:
        """Return a value's digest, and note the code that it holds."""
        found, size, pending = hashlib.sha256(), 0, [value]
        seen: dict[int, tuple[int, object]] = {}
        for _ in range(_MOST_ITEMS):
            if not pending:
                break
            item = pending.pop()
            if isinstance(item, bytes | bytearray | memoryview):
                word = item
            elif isinstance(item, _PLAIN):
                word = repr(item).encode(errors="replace")
            elif id(item) in seen:
                word = b"again %d" % seen[id(item)][0]
            else:
                if not isinstance(item, tuple):  # which Python shares as it pleases
                    seen[id(item)] = len(seen), item
                word = type(item).__name__.encode()
                pending += reversed([*self._parts(item, names), "end"])
            found.update(word)
            size += len(word) + 8
        return Digest(found.hexdigest()[:16], size)

    def _follows(self, module: str | None) -> bool:
        return (module or "").partition(".")[0] in self._packages or is_own(module)

    def _add(self, variable: Variable, namespace: Any) -> None:
        if variable not in self.variables:
            self.variables[variable] = namespace
            self._unexplored.append(variable)

    def _take_module_attributes(self) -> bool:
        """Add what any code may read of the modules that it holds. Say whether there is more."""
        every = bool(self.names & _LOOKS_UP_ANY_NAME)
        for key, module in self.modules.items():
            for name in vars(module):
                if (every or name in self.names) and not name.startswith("__"):
                    self._add(Variable(key, "", name), vars(module))
        return bool(self._unexplored)

    def _parts(self, item: Any, names: Collection[str] | None) -> Iterable[object]:
        if isinstance(item, ModuleType):
            if self._follows(item.__name__):
                self.modules.setdefault(item.__name__, item)
            return [item.__name__]
        if isinstance(item, type):
            return self._class(item)
        if isinstance(item, FunctionType):
            return self._function(item)
        if isinstance(item, Benchmark | Recording | Space):  # they fill caches as they are used
            self.holds_benchmark |= not isinstance(item, Space)
            return [type(item), getattr(item, "name", "")]
        if isinstance(item, argparse.Namespace | SimpleNamespace):
            return sorted(pair for pair in vars(item).items() if names is None or pair[0] in names)
        if isinstance(item, set | frozenset):
            return sorted(self.digest(member, names).text for member in item)
        if type(item) in (tuple, list, deque, dict):
            members = item.items() if type(item) is dict else item
            return [len(item), *itertools.islice(members, _MOST_ITEMS)]
        if isinstance(item, MethodType):
            return [item.__func__, item.__self__]
        if isinstance(item, property | functools.cached_property):
            return [item.fget if isinstance(item, property) else item.func]
        try:
            if callable(item) or isinstance(item, classmethod):
                with contextlib.suppress(AttributeError):
                    return [item.__wrapped__]
            if hasattr(type(item), "__array__") and not hasattr(item, "columns"):
                array = np.asarray(item.detach().cpu() if hasattr(item, "detach") else item)
                return [array.shape, array.tolist() if array.dtype.hasobject else array.tobytes()]
            reduced = item.__reduce_ex__(4)  # what a pickle of it would hold
            if isinstance(reduced, str):
                return [reduced]
            return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]
        except Exception:  # a lock, a file or the like
            return ()

    def _class(self, cls: type) -> Iterator[object]:
        if not self._follows(cls.__module__):
            yield cls.__name__
            return
        yield from cls.__bases__
        is_model = issubclass(cls, pydantic.BaseModel)
        owner = cls.__qualname__
        while self._classes.setdefault((cls.__module__, owner), cls) is not cls:
            owner = f"<another>.{owner}"  # of the same name, as a function may make many
        for name, member in vars(cls).items():
            is_code = isinstance(member, FunctionType | classmethod | staticmethod | property)
            generated = is_model or name.startswith("__") or name in _NOT_BEHAVIOUR
            if (is_code and not name.startswith("__annotate")) or not generated:
                self._add(Variable(cls.__module__, owner, name), vars(cls))
        if issubclass(cls, pydantic.BaseModel):
            yield [(field.default, field.default_factory) for field in cls.model_fields.values()]

    def _function(self, function: FunctionType) -> Iterator[object]:
        scope = function.__globals__
        module = str(scope.get("__name__"))
        yield function.__dict__
        if not self._follows(module):
            yield function.__qualname__
            return
        code = _read(function.__code__)
        self.names |= code.names
        if scope.get(function.__name__) is function:  # a pickle holds only its name
            self._add(Variable(module, "", function.__name__), scope)
        for name in sorted(code.reads & scope.keys() if "globals" not in code.reads else scope):
            if not name.startswith("__"):
                self._add(Variable(module, "", name), scope)
        for name in code.imports:
            self._import(name, scope.get("__package__"))
        for name in (
            sorted(code.names & sys.modules.keys()) if "import_module" in code.names else ()
        ):
            self._import(name, None)
        yield from (code.text, function.__defaults__, function.__kwdefaults__)
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with contextlib.suppress(ValueError):  # the variable has no value yet
                yield cell.cell_contents if name in code.reads else None

    def _import(self, name: str, package: str | None) -> None:
        """Load one of the user's modules that a function imports when it runs."""
        with contextlib.suppress(Exception):
            name = importlib.util.resolve_name(name, package)
            top = name.partition(".")[0]
            where = "" if top in sys.modules else str(importlib.util.find_spec(top))
            if self._follows(top) and "-packages" not in where:
                self.modules.setdefault(name, importlib.import_module(name))
                self.imported_late.add(name)


class _Code(NamedTuple):
    text: str
    names: set[str]
    reads: set[str]
    imports: list[str]


@functools.lru_cache(maxsize=4096)
def _read(code: CodeType) -> _Code:
    """Return what a function's bytecode says. A variable that it only appends to is a log."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "NOP"]
    words, names, reads, imports = [], set(code.co_names), set(), []
    for place, step in enumerate(steps):
        value = step.argval
        if isinstance(value, CodeType):
            value, inner_names, inner_reads, inner_imports = _read(value)
            names |= inner_names
            reads |= inner_reads
            imports += inner_imports
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "STORE_GLOBAL"):
            reads |= set() if steps[place + 1].argval == "append" else {value}
        elif step.opname == "IMPORT_NAME":
            module = "." * steps[place - 2].argval + value
            members = steps[place - 1].argval or ()
            dot = "" if module.endswith(".") else "."
            imports += [module.partition(".")[0] or module, module]
            imports += [f"{module}{dot}{member}" for member in members]
        elif isinstance(value, str):
            names.add(value)
        elif isinstance(value, frozenset):
            value = sorted(map(repr, value))
        words.append(f"{step.opname} {value!r}")
    return _Code(hashlib.sha256(ascii(words).encode()).hexdigest(), names, reads, imports)
