"""Text for any value, the same in every process.

A study stores architectures as text and derives their noise from it. ``str`` will not do for all
values: it shows a function with its address in memory, and a set in the order of its hashes.
"""

from __future__ import annotations

import functools
import re
import types
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from naslib_core.errors import InputError
from naslib_core.space.ranges import is_number

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_FUNCTION = re.compile(r"<(?:function|built-in method) (?:\S*\.)?(\S+) [^<>]*at 0x[0-9a-fA-F]+>")
_DEEPEST = 6


def label_of(value: object) -> str:
    """Return ``str(value)`` where that is stable, and else a name or the contents."""
    return str(value) if isinstance(value, str | int | float) else _stable(value, str(value), 0)


def labels_of(name: str, values: Sequence[Any]) -> tuple[str, ...]:
    """Return a distinct label for each value. Namesakes, such as two lambdas, are numbered."""
    labels = tuple(map(label_of, values))
    if len(set(labels)) == len(labels):
        return labels
    if len(set(map(str, values))) < len(values):
        raise InputError(f"choice {name!r} lists a value twice; give each value once")
    counts = Counter(labels)
    return tuple(
        f"{label}#{place}" if counts[label] > 1 else label for place, label in enumerate(labels, 1)
    )


def in_fixed_order(name: str, values: Iterable[Any]) -> Iterable[Any]:
    """Return a set's members sorted, numbers first, and any other collection as it is."""
    if not isinstance(values, set | frozenset):
        return values
    if len(set(map(label_of, values))) < len(values):
        raise InputError(f"choice {name!r} is a set of values that read alike; give a list")
    return sorted(values, key=_rank)


def _rank(value: object) -> tuple[bool, Any]:
    return (False, value) if is_number(value) else (True, label_of(value))


def _stable(value: Any, text: str, depth: int) -> str:
    def shown(part: object) -> str:
        return _stable(part, repr(part), depth + 1)

    def called(name: str, arguments: Mapping[str, object]) -> str:
        listed = ", ".join(f"{key}={shown(part)}" for key, part in sorted(arguments.items()))
        return f"{name}({listed})"

    if isinstance(value, str | bytes):
        return text
    if depth < _DEEPEST and ("{" in text or _ADDRESS.search(text)):
        if isinstance(value, set | frozenset):
            members = ", ".join(map(shown, sorted(value, key=_rank)))
            text = f"{text[: text.find('{') + 1]}{members}{text[text.rfind('}') :]}"
        elif isinstance(value, types.FunctionType):
            captured = _captured(value)
            text = called(value.__name__, captured) if captured else value.__name__
        elif text == object.__repr__(value):
            text = called(type(value).__name__, _plain(_attributes(value)))
        else:
            for part in _parts(value):
                text = text.replace(repr(part), shown(part))
    # A child process that imports the user's script calls it __mp_main__.
    return _ADDRESS.sub("", _FUNCTION.sub(r"\1", text)).replace("__mp_main__", "__main__")


def _attributes(value: object) -> dict[str, Any]:
    slots = getattr(type(value), "__slots__", ())
    held = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return held | getattr(value, "__dict__", {})


def _captured(function: types.FunctionType) -> dict[str, Any]:
    """Return what tells apart the functions that one factory or loop has made."""
    captured = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            captured[name] = cell.cell_contents
        except ValueError:  # a variable that is not yet assigned
            continue
    return _plain(captured)


def _plain(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the settings among attributes, and leave out what may be state, such as a cache."""
    kinds = (str, int, float, tuple, frozenset, types.FunctionType, type(None))
    return {k: v for k, v in attributes.items() if isinstance(v, kinds) and not k.startswith("_")}


def _parts(value: object) -> Iterable[object]:
    if isinstance(value, Mapping):
        return [*value, *value.values()]
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, types.MethodType):
        return [value.__self__]
    return _attributes(value).values()
