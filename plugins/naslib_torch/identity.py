"""What a live benchmark's fingerprint must know of a space, beyond its name."""

from __future__ import annotations

import inspect
import itertools
import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from naslib_core import fingerprint_of
from naslib_core.space import Choice, GraphSpace, Space
from naslib_torch.recipe import Blueprint, has_only_settings

_MOST_LISTED = 200_000
_DRAWS = 5_000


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
    """Describe which combinations of choices the space leaves out, if it leaves out any."""
    whole = space.unrestricted
    if space is not whole and space.size != whole.size:
        return [["rows", fingerprint_of(list(space.architectures()))]]
    constraints = whole.constraints if isinstance(whole, GraphSpace) else ()
    if not whole.choices or not (constraints or _has_own_rules(whole)):
        return []
    sizes = [len(choice.values) for choice in whole.choices]
    if math.prod(sizes) <= _MOST_LISTED:
        allowed = np.array([*map(whole.is_valid, itertools.product(*map(range, sizes)))], bool)
        return [] if allowed.all() else [["allowed", fingerprint_of(allowed)]]
    if constraints and (whole.size or math.inf) <= _MOST_LISTED:
        return [["listed", fingerprint_of(sorted(whole.architectures()))]]
    # A sample misses a rule that removes little, and the code misses what the rule calls.
    draws = np.random.default_rng(0).integers(sizes, size=(_DRAWS, len(sizes))).tolist()
    allowed = np.array([whole.is_valid(tuple(vector)) for vector in draws], bool)
    if allowed.all() and not constraints:
        return []
    return [["sampled", fingerprint_of(allowed), sorted(map(_code, constraints))]]


def _has_own_rules(space: Space) -> bool:
    """Say whether a user's subclass decides what is valid."""
    rules = (getattr(space, name, None) for name in ("allows", "is_valid"))
    homes = (str(getattr(rule, "__module__", "naslib_core.")) for rule in rules)
    return not all(home.startswith(("naslib_core.", "naslib_spaces.")) for home in homes)


def _code(constraint: Callable[..., Any]) -> str:
    """Hash the names and the plain values that a constraint uses, alike in every process."""
    if isinstance(constraint, partial):
        keywords = sorted(constraint.keywords.items())
        return fingerprint_of(_code(constraint.func), _plain([constraint.args, keywords]))
    if not inspect.isfunction(constraint):
        state = sorted(getattr(constraint, "__dict__", {}).items())
        return fingerprint_of(type(constraint).__qualname__, _plain(state))
    around = inspect.getclosurevars(constraint)
    # Only what cannot change: a dictionary or a list around it may be its cache.
    outer = sorted({**around.globals, **around.nonlocals}.items())
    fixed = [pair for pair in outer if not isinstance(pair[1], dict | list | set)]
    return fingerprint_of(_plain([constraint.__code__, constraint.__defaults__, fixed]))


def _plain(value: Any) -> Any:
    if inspect.iscode(value):
        return [value.co_code.hex(), value.co_names, _plain(value.co_consts)]
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, frozenset | set):
        return sorted(str(_plain(item)) for item in value)
    return value if isinstance(value, str | int | float | None) else type(value).__name__
