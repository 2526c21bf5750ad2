"""What a live benchmark's fingerprint must know of a space, beyond its name."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from naslib_core import fingerprint_of
from naslib_core.space import Choice, GraphSpace, Space
from naslib_torch.bytecode import code_of
from naslib_torch.recipe import Blueprint, has_only_settings

_MOST_ASKED = 256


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
    codes = sorted(fingerprint_of(code_of(rule)) for rule in rules)
    return [["sampled", fingerprint_of(allowed), codes]]


def _rules(space: Space) -> list[Callable[..., Any]]:
    """Return a space's constraints, and the methods by which a user's subclass forbids anything."""
    methods = (getattr(space, name, None) for name in ("allows", "is_valid"))
    ours = ("naslib_core.", "naslib_spaces.")
    own = [method for method in methods if method and not method.__module__.startswith(ours)]
    return [*(space.constraints if isinstance(space, GraphSpace) else ()), *own]
