"""The spellings of a genotype in the descendants of the DARTS code."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

from naslib_core.errors import InputError, quoted
from naslib_spaces.notation import literal, plain

_AUTODL_NAMES = {
    f"{theirs}_{size}": f"{ours}_{size}"
    for theirs, ours in (("dua_sepc", "sep_conv"), ("dil_sepc", "dil_conv"))
    for size in ("3x3", "5x5")
}


def read_fields(text: str, names: Sequence[str]) -> dict[str, Any]:
    """Return the fields of the one genotype in a text: a call, a dictionary, or JSON of either."""
    # A log line may say `epoch #3`, and JSON escapes the quotation marks and breaks in a string.
    text = re.sub(r"#(?!\d.*Genotype).*|<\w+Backward\d*>", "", plain(str(text)))
    tight = re.sub(r'\s|\\n|\\(?=")|,\s*grad_fn=', "", text)
    calls = list(re.finditer(r"Genotype\w*\(", tight))
    if len(calls) > 1:
        raise InputError(f"it holds {len(calls)} genotypes; give one.")
    if calls:
        body = "Genotype" + _bracketed(tight[calls[0].end() - 1 :])
    elif start := re.search(r"dict\(|\{|^[(\[]", tight):
        body = _bracketed(tight[start.start() :])
    else:
        raise InputError("it is not of the form Genotype(...).")
    rule = f"it must give {', '.join(names)} once each, as literals"
    try:
        fields = literal(body)
    except InputError as error:
        raise InputError(f"{rule}, but {error}") from None
    if isinstance(fields, list) and len(fields) == len(names):
        fields = dict(zip(names, fields, strict=True))
    if not isinstance(fields, dict):
        raise InputError(f"{rule}.")
    for name, value in fields.items():
        if name not in names and value not in (None, ""):
            raise InputError(f"{rule}, but also has {quoted(name, 40)}.")
    return fields


def _bracketed(text: str) -> str:
    """Return the text up to where its first bracket closes. A log line may go on from there."""
    depth = 0
    for bracket in re.finditer(r"[(\[{]|([)\]}])", text):
        depth += -1 if bracket[1] else 1
        if not depth:
            return text[: bracket.end()]
    raise InputError("it ends before its brackets close.")


def read_pairs(field: str, given: Any, nodes: list[int], count: int) -> list[tuple[str, int]]:
    """Return ``(op, source)`` for the ``count`` inputs of each of the nodes, in their order.

    Inputs may be grouped by node. Each may also hold a weight, which is dropped, or its node.
    """
    entries = list(given) if isinstance(given, Iterable) else []
    if entries and all(_is_group(entry) for entry in entries):
        if [len(group) for group in entries] != [count] * len(nodes):
            raise InputError(f"{field} must list {len(nodes)} nodes with {count} inputs each.")
        entries = [entry for group in entries for entry in group]
    owners = sorted(nodes * count)
    if len(entries) != len(owners):
        raise InputError(f"{field} must list {len(owners)} pairs (op, source), not {len(entries)}.")
    ops, states = zip(*(_input(field, entry) for entry in entries), strict=True)
    if all(len(numbers) == 2 for numbers in states):
        # The first node reads state 0, so the sources are never the list of the nodes.
        for node in (0, 1):
            if sorted(numbers[node] for numbers in states) == owners:
                order = sorted(range(len(ops)), key=[n[node] for n in states].__getitem__)
                return [(ops[i], states[i][1 - node]) for i in order]
    if any(numbers[1:] not in ([], [1]) for numbers in states):  # a whole weight can only be 1
        raise InputError(f"the triples of {field} must name the nodes {owners}, or hold weights.")
    return [(op, numbers[0]) for op, numbers in zip(ops, states, strict=True)]


def _is_group(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and all(isinstance(e, list | tuple) for e in entry)


def _input(field: str, entry: Any) -> tuple[str, list[int]]:
    """Return an input's op and its whole numbers."""
    items = [item for item in entry if item != ""] if isinstance(entry, list | tuple) else []
    ops = [str(item) for item in items if isinstance(item, str)]
    whole = [int(item) for item in items if isinstance(item, Integral)]
    real = sum(isinstance(item, Real) for item in items)
    if len(ops) != 1 or not whole or real != len(items) - 1 or real > 2:
        raise InputError(f"{quoted(entry, 60)} in {field} is no pair (op, source).")
    return _AUTODL_NAMES.get(ops[0], ops[0]), whole
