"""The decisions that a space is made of."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sized
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from naslib_core.errors import InputError, did_you_mean, quoted
from naslib_core.space.labels import in_fixed_order, label_of, labels_of
from naslib_core.space.ranges import Range, is_number

MOST_LISTED = 2_000_000

WAYS = (
    "a list such as [32, 64], nas.Int(low, high), nas.Float(low, high), nas.When(...) "
    "or nas.Repeat(...)"
)
"""What may stand for a setting, for messages."""

_FOREIGN_KEYS = ("_type", "_value", "grid_search")
_FOREIGN_MODULES = (
    *("optuna.distributions", "scipy.stats", "hyperopt.pyll", "skopt.space", "ConfigSpace"),
    *("ray.tune.search.sample", "syne_tune.config_space", "nni.mutable"),
)


class WhenOrRepeat:
    """What shapes a dict of settings, and is no value: ``When`` and ``Repeat``."""


@dataclass(frozen=True)
class Op:
    """An operation, with the traits that let encodings ignore its name.

    A plain string in an op's place stands for ``Op(string)``, which has no trait.

    Args:
        name: What the operation is called.
        zero: Whether it passes nothing on.
        identity: Whether it passes its input on unchanged.
        parametric: Whether it has weights.
    """

    name: str
    _: KW_ONLY
    zero: bool = False
    identity: bool = False
    parametric: bool = False

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def of(value: object) -> Op:
        """Return what stands in an op's place as an ``Op``.

        Args:
            value: An ``Op``, or any other value, whose text becomes the name.
        """
        return value if isinstance(value, Op) else Op(label_of(value))


@dataclass(frozen=True, init=False)
class Choice:
    """One decision. An architecture holds the index of the chosen value.

    Args:
        name: What the decision is called in ``space.values`` and in an architecture's text.
        values: A list of any objects, or a ``Float`` or an ``Int``. A set is sorted.
        ordered: Whether the values form a scale, as widths do. A range always does.
    """

    name: str
    values: Any
    """A tuple or a ``Range``. Both have a length and take an index; do not list a range."""
    ordered: bool

    def __init__(self, name: str, values: Iterable[Any], *, ordered: bool = False) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(
                f"a choice takes a name and a list of values, not {quoted(name)} and "
                f"{quoted(values)}; write for example Choice('width', [16, 32])"
            )
        if ordered and isinstance(values, set | frozenset) and not all(map(is_number, values)):
            raise InputError(f"choice {name!r} is ordered, but a set has no order; give a list")
        ranged = isinstance(values, Range)
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "values", values if ranged else _listed(name, values))
        object.__setattr__(self, "ordered", ordered or ranged)
        if not ranged:
            self._label(0)  # refuses twins, and fixes the labels before a value can change

    @property
    def range(self) -> Range | None:
        """The values, if they are a ``Float`` or an ``Int`` and not a list."""
        return self.values if isinstance(self.values, Range) else None

    @cached_property
    def _labels(self) -> tuple[str, ...]:
        return labels_of(self.name, self.values)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self._labels)}

    def _label(self, index: int) -> str:
        """Return a value as text that is the same in every process.

        Args:
            index: The value's position in ``values``.
        """
        return str(self.values[index]) if isinstance(self.values, Range) else self._labels[index]

    def index(self, value: object) -> int:
        """Return the index of a value.

        Args:
            value: One of ``values``. A listed one may also be given by its label, or as in JSON.

        Raises:
            InputError: If the choice has no such value.
        """
        if isinstance(self.values, Range):
            if value not in self.values:
                raise InputError(f"{self.name}={quoted(value)} is not in {self.values!r}")
            return self.values.index(value)
        index = self._indices.get(label_of(value))
        if index is not None and (isinstance(value, str) or _same(self.values[index], value)):
            return index
        found = next((i for i, own in enumerate(self.values) if _same(own, value)), index)
        if found is None:
            raise InputError(
                f"{self.name}={quoted(value)} is not one of {quoted(list(self._labels[:40]), 200)}"
                + (did_you_mean(value, self._labels[:1000]) if isinstance(value, str) else "")
            )
        return found

    @classmethod
    def parents(cls, name: str, candidates: Iterable[Hashable], *, count: int = 1) -> Choice:
        """Return the choice of the nodes that feed a node. Its values are in lexicographic order.

        Args:
            name: What the choice is called.
            candidates: The nodes to choose from.
            count: How many different ones are chosen.
        """
        return cls(name, itertools.combinations(in_fixed_order(name, candidates), count))

    @classmethod
    def present(cls, name: str) -> Choice:
        """Return the choice of whether an edge exists: 0 is absent, 1 is present.

        Args:
            name: What the choice is called.
        """
        return cls(name, (False, True))


def _same(own: object, given: object) -> bool:
    if isinstance(own, list | tuple) and isinstance(given, list | tuple):
        return len(own) == len(given) and all(map(_same, own, given))
    if isinstance(own, dict) and isinstance(given, dict):
        return own.keys() == given.keys() and all(_same(own[key], given[key]) for key in own)
    if isinstance(own, np.floating) and is_number(given):
        return given in (own.item(), float(str(own)))
    return own is given or (is_number(own) == is_number(given) and (own == given) is True)


def _listed(name: str, values: Any) -> tuple[Any, ...]:
    if isinstance(values, WhenOrRepeat):
        raise InputError(
            f"choice {name!r}: nas.{type(values).__name__} belongs in a dict of settings, "
            f"as in GraphSpace.from_choices({{{name!r}: nas.{type(values).__name__}(...)}})"
        )
    if isinstance(values, Mapping) or hasattr(values, "columns"):
        raise InputError(
            f"{name!r} is given {quoted(values)}, of which only the keys would be searched; "
            f"give each setting a name of its own and {WAYS}"
        )
    plain = isinstance(values, np.ndarray) and not values.ndim
    if plain or isinstance(values, str | bytes) or not isinstance(values, Iterable):
        fixed = "" if _is_specification(values) else f", or [{quoted(values)}] to fix the value"
        raise InputError(
            f"{name!r} needs a list of values, not {quoted(values)}; give {WAYS}{fixed}"
        )
    many = isinstance(values, Sized) and len(values) > MOST_LISTED
    ordered = () if many else in_fixed_order(name, values)
    listed = tuple(itertools.islice(ordered, MOST_LISTED + 1))
    if many or len(listed) > MOST_LISTED:
        raise InputError(
            f"choice {name!r} has over {MOST_LISTED:,} values; give nas.Int(low, high)"
        )
    if not listed:
        raise InputError(f"choice {name!r} has no values; give it at least one")
    for value in listed:
        if not isinstance(value, str | int | float) and _is_specification(value):
            raise InputError(
                f"{name!r} lists {quoted(value)}, which would be handed over as it is and not "
                "searched; make it a setting of its own, with nas.When if it applies only sometimes"
            )
    return listed


def _is_specification(value: object, depth: int = 0) -> bool:
    """Say whether a value is, or holds, a description of values: ours or another library's."""
    if isinstance(value, Range | Choice | WhenOrRepeat):
        return True
    if isinstance(value, Mapping):
        if any(key in value for key in _FOREIGN_KEYS):
            return True
        value = list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        return depth < 8 and any(_is_specification(part, depth + 1) for part in value)
    return type(value).__module__.startswith(_FOREIGN_MODULES)
