"""Reading the text of an architecture that is written as JSON or as a Python literal."""

from __future__ import annotations

import ast
import json
import numbers
import re
from collections.abc import Iterable
from typing import Any

from naslib_core.errors import InputError, quoted

MOST_CHARACTERS = 20_000

_QUOTES = str.maketrans(dict.fromkeys("'\u2018\u2019\u201c\u201d`", '"'))


def plain(text: str) -> str:
    """Return the text with every kind of quotation mark, a PDF's too, as a double one."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"it has more than {MOST_CHARACTERS:,} characters.")
    return text.translate(_QUOTES)


def json_object(text: str) -> dict[str, Any]:
    """Return the object that the text holds. The error's message completes a sentence."""
    text = plain(text)
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError("it is not a JSON object.")
    return value


def literal(text: str) -> Any:
    """Return what a Python literal stands for, with its tuples as lists. Nothing is evaluated.

    It may hold ``range(...)``, and numbers as NumPy and torch print them. A call of ``dict`` or
    ``Genotype`` gives its keyword arguments, or a list if it has only positional ones.
    """
    try:
        return _value(ast.parse(plain(text).strip(), mode="eval").body)
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise InputError("its brackets, commas or quotation marks are not Python's.") from None


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
            return ast.literal_eval(node)
        case ast.Name(id="null"):
            return None
        case ast.List(elts=[ast.Starred(value=inner)]):
            return _value(inner)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return list(map(_value, items))
        case ast.Dict(keys=keys, values=values):
            names = [str(key and _value(key)) for key in keys]
            return _without_repeats(list(zip(names, map(_value, values), strict=True)))
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            if name in ("dict", "Genotype") and not (node.args and node.keywords):
                named = [(str(keyword.arg), _value(keyword.value)) for keyword in node.keywords]
                return list(map(_value, node.args)) or _without_repeats(named)
            if name in ("range", "arange"):
                return list(range(*map(_value, node.args))[:100])
            if re.fullmatch(r"list|tuple|array|tensor|str_|(u?int|float)\d*", name) and node.args:
                return _value(node.args[0])
    raise InputError(f"{quoted(ast.unparse(node), 40)} is no name in quotes, number or list.")


def indices(given: Any, shape: tuple[int, ...], bounds: tuple[int, ...]) -> Any:
    """Return nested whole numbers, or the text of them, as lists of this shape.

    The numbers of each innermost list are from 0 to below their ``bounds``.
    """
    given = literal(given) if isinstance(given, str) else given
    items = list(given) if isinstance(given, Iterable) else []
    if len(items) != shape[0]:
        raise InputError(f"{quoted(given)} must have {shape[0]} items.")
    if len(shape) > 1:
        return [indices(item, shape[1:], bounds) for item in items]
    for item, bound in zip(items, bounds, strict=True):
        if not (isinstance(item, numbers.Integral) and 0 <= int(item) < bound):
            raise InputError(f"{quoted(item)} in {quoted(given)} must be from 0 to {bound - 1}.")
    return list(map(int, items))


def official_index(text: str, count: int) -> int | None:
    """Return the index that the text is, if it is one. Digits that start with 0 are a code."""
    return int(text) if re.fullmatch("0|[1-9][0-9]{0,8}", text) and int(text) < count else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise InputError("it gives a name twice.")
    return value
