"""A space as a caller gives it, and as a fingerprint names it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from naslib_core.errors import InputError, quoted
from naslib_core.space.base import Space
from naslib_core.space.conditional import conditions_of
from naslib_core.space.graph_space import GraphSpace


def as_space(space: Space | Mapping[str, Any]) -> Space:
    """Return a space as it is, or the space that a dict of settings describes.

    Args:
        space: A space, or a dict as ``GraphSpace.from_choices`` takes it.

    Examples:
        >>> from naslib_core.space import as_space
        >>> as_space({"width": [16, 32], "depth": nas.Int(1, 8)}).size
        16
    """
    if isinstance(space, Mapping):
        return GraphSpace.from_choices(space)
    if not isinstance(space, Space):
        raise InputError(
            f"space={quoted(space)} must be a Space, such as get_space('nasbench201'), "
            "or a dict of settings, such as {'width': [16, 32], 'lr': nas.Float(1e-4, 0.1)}"
        )
    return space


def signature_of(space: Space) -> list[list[Any]]:
    """Return the space's choices as JSON for a fingerprint, without listing a range.

    A choice gives its name, then its values' labels or its range as text, then its condition if
    it has one. Constraints are code, and are not in it.

    Args:
        space: Any space. One without choices gives an empty list.
    """
    signature: list[list[Any]] = []
    for choice, condition in zip(space.choices, conditions_of(space), strict=True):
        labels = map(choice._label, range(len(choice.values)))
        signature.append(
            [choice.name, list(labels) if choice.range is None else repr(choice.range)]
        )
        if condition:
            signature[-1].append(
                [[at, repr(on) if isinstance(on, range) else sorted(on)] for at, on in condition]
            )
    return signature
