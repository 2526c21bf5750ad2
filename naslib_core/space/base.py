"""The contract that every space meets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from naslib_core.errors import InputError, did_you_mean, quoted

if TYPE_CHECKING:
    import networkx as nx
    import numpy as np

    from naslib_core.space.choice import Choice

Architecture: TypeAlias = tuple[int, ...]
Graph: TypeAlias = "nx.DiGraph[Any]"


class Space(ABC):
    """A set of architectures, each a tuple of non-negative integers of any length.

    ``sample``, ``neighbors``, ``mutate``, ``crossover`` and ``repair`` return canonical
    architectures, so methods can compare what they get with ``==``.
    """

    name: str = "custom"

    choices: tuple[Choice, ...] = ()
    """What each position of an architecture decides. Empty where positions mean nothing fixed."""

    @property
    def size(self) -> int | None:
        """The number of canonical architectures; ``None`` if unbounded or too many to count."""
        return None

    @property
    def known_size(self) -> int | None:
        """``size`` where it is cheap, and else ``None``: counting may call costly constraints."""
        return self.size

    def size_up_to(self, most: int) -> int | None:
        """Return ``size`` if it is small enough, and else ``None``. That can be far cheaper.

        Args:
            most: The largest size of interest.
        """
        size = self.size
        return size if size is not None and size <= most else None

    @property
    def unrestricted(self) -> Space:
        """The space itself or, where a table or a limit has cut it down, the whole of it."""
        return self

    @abstractmethod
    def sample(self, rng: np.random.Generator) -> Architecture:
        """Return a random architecture. Each space documents its distribution.

        Args:
            rng: The source of random numbers.
        """

    @abstractmethod
    def neighbors(self, architecture: Architecture) -> Sequence[Architecture]:
        """Return the other architectures one edit away, each once, in a fixed order.

        Args:
            architecture: An architecture of the space.
        """

    def mutate(self, architecture: Architecture, rng: np.random.Generator) -> Architecture:
        """Return a random neighbour, or the architecture itself if it has none.

        Args:
            architecture: An architecture of the space.
            rng: The source of random numbers.
        """
        near = self.neighbors(architecture)
        return near[int(rng.random() * len(near))] if near else self.canonical(architecture)

    @abstractmethod
    def is_valid(self, architecture: Architecture) -> bool:
        """Say whether the tuple is an architecture of this space.

        Args:
            architecture: Any tuple.
        """

    def canonical(self, architecture: Architecture) -> Architecture:
        """Return the one architecture that stands for all encodings of this valid one.

        Args:
            architecture: A valid architecture.
        """
        return architecture

    @abstractmethod
    def graph(self, architecture: Architecture) -> Graph:
        """Return the architecture as a directed acyclic graph.

        A node or an edge may have an ``op`` (an ``Op``). A node joins its inputs as its
        ``combine`` says (``"sum"`` if absent, ``"concat"``, ``"mean"``), then applies its op.
        ``graph.graph["inputs"]`` and ``["outputs"]`` list the nodes where data enter and leave.
        Any other attribute is a scalar, such as a width.

        Args:
            architecture: An architecture of the space.
        """

    @abstractmethod
    def format(self, architecture: Architecture) -> str:
        """Return the architecture in the space's usual notation.

        Args:
            architecture: An architecture of the space.
        """

    @abstractmethod
    def parse(self, text: str) -> Architecture:
        """Return the architecture that a text names. This is the inverse of ``format``.

        Args:
            text: An architecture in the space's notation.

        Raises:
            InputError: For any other text.
        """

    def values(self, architecture: Architecture) -> dict[str, Any]:
        """Return the chosen values by the names of their choices. Needs ``choices``.

        Args:
            architecture: An architecture of the space.
        """
        if not self.choices:
            raise TypeError(f"space {self.name!r} has no choices")
        return {c.name: c.values[i] for c, i in zip(self.choices, architecture, strict=True)}

    def from_values(self, values: Mapping[str, Any]) -> Architecture:
        """Invert ``values``. Needs ``choices``.

        Args:
            values: Every active setting, and no other. A listed value may also be given as
                ``json_schema`` spells it.

        Returns:
            The canonical architecture. ``InputError`` names the first setting that is wrong.
        """
        if not self.choices:
            raise TypeError(f"space {self.name!r} has no choices; use parse")
        architecture = self._vector(values)
        if not self.is_valid(architecture):
            shown = quoted(values, 300)
            raise InputError(f"the settings {shown} break a constraint of {self.name!r}")
        return self.canonical(architecture)

    def _vector(self, values: Mapping[str, Any]) -> Architecture:
        names = [choice.name for choice in self.choices]
        require_keys(values, names)
        if missing := [name for name in names if name not in values]:
            raise InputError(f"the settings lack {', '.join(missing)}")
        return tuple(choice.index(values[choice.name]) for choice in self.choices)

    def describe(self) -> str:
        """Return the settings, the wiring and the notation in plain text, with no result."""
        from naslib_core.space.description import text_of

        return text_of(self)

    def json_schema(self) -> dict[str, Any]:
        """Return a JSON schema (draft 2020-12) of what ``from_values`` takes, with no result.

        For a space without choices it describes the string that ``parse`` takes. Constraints and
        the gaps of a table are not in it, so an answer that fits it may still be refused.
        """
        from naslib_core.space.description import schema_of

        return schema_of(self)

    def architectures(self) -> Iterator[Architecture]:
        """Yield every canonical architecture once."""
        raise TypeError(f"space {self.name!r} cannot list its architectures")

    def repair(self, vector: Sequence[int]) -> Architecture:
        """Return a valid architecture near any vector of indices. Needs ``choices``.

        Args:
            vector: An index for each choice. It may be out of range, or break a constraint.
        """
        raise TypeError(f"space {self.name!r} has no choices; declare needs = ('choices',)")

    def crossover(
        self, first: Architecture, second: Architecture, rng: np.random.Generator
    ) -> Architecture:
        """Return a child that takes each choice from either parent with equal chance.

        The space needs ``choices``. A child that is not valid is repaired.

        Args:
            first: One parent.
            second: The other parent.
            rng: The source of random numbers.
        """
        coins = rng.random(len(first)).tolist()
        pairs = zip(first, second, coins, strict=False)
        return self.repair([a if coin < 0.5 else b for a, b, coin in pairs])

    def coordinates(self, architecture: Architecture) -> Sequence[int]:
        """Return non-negative numbers that differ in few places between similar architectures.

        A partial table finds its nearest rows by them.

        Args:
            architecture: An architecture of the space.
        """
        return architecture

    def __repr__(self) -> str:
        return f"<space {self.name}>"


def as_architecture(space: Space, given: Any) -> Architecture:
    """Return the tuple for an architecture's text, or for its indices in a list or an array."""
    if isinstance(given, str):
        return space.parse(given)
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise InputError(
            f"{quoted(given)} is not an architecture of {space.name!r}; give its text, "
            "or a tuple such as space.sample and space.from_values return"
        )
    return tuple(given)


def require_keys(values: object, known: Sequence[str], where: str = "") -> None:
    """Refuse anything but a dict of settings with known names."""
    if not isinstance(values, Mapping):
        raise InputError(f"{where or 'settings'} must be a dict by name, not {quoted(values)}")
    for key in values:
        if key not in known:
            place = f" in {where}" if where else ""
            raise InputError(f"unknown setting {quoted(key)}{place}{did_you_mean(str(key), known)}")
