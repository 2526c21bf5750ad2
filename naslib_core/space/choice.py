"""The decisions that a space is made of."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from naslib_core.errors import InputError


@dataclass(frozen=True)
class Op:
    """An operation, with the traits that let encodings ignore its name.

    ``zero`` passes nothing on, ``identity`` passes its input on unchanged, and ``parametric``
    has weights. A plain string in an op's place stands for ``Op(string)``, which has no trait.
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
        """Return what stands in an op's place as an ``Op``."""
        return value if isinstance(value, Op) else Op(str(value))


@dataclass(frozen=True, init=False)
class Choice:
    """One decision. An architecture holds the index of the chosen value.

    ``ordered`` says that the values form a scale, as widths and learning rates do.
    """

    name: str
    values: tuple[Any, ...]
    ordered: bool

    def __init__(self, name: str, values: Iterable[Any], *, ordered: bool = False) -> None:
        if not isinstance(name, str) or not name or isinstance(values, str):
            raise InputError(
                f"a choice takes a name and a list of values, not {name!r} and {values!r}; "
                "write for example Choice('width', [16, 32])"
            )
        values = tuple(values)
        if not values:
            raise InputError(f"choice {name!r} has no values; give it at least one")
        if len({str(value) for value in values}) < len(values):
            raise InputError(f"choice {name!r} lists a value twice; give each value once")
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "ordered", ordered)

    @classmethod
    def parents(cls, name: str, candidates: Iterable[Hashable], *, count: int = 1) -> Choice:
        """Return the choice of ``count`` distinct parents, in lexicographic order."""
        return cls(name, itertools.combinations(candidates, count))

    @classmethod
    def present(cls, name: str) -> Choice:
        """Return the choice of whether an edge exists: 0 is absent, 1 is present."""
        return cls(name, (False, True))
