"""What the spaces that are part of another space have in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from naslib_core.errors import InputError, quoted
from naslib_core.space.base import Architecture, Graph, Space

if TYPE_CHECKING:
    import numpy as np


class Subspace(Space):
    """Some architectures of a space. Their text, values and graphs are as that space has them."""

    _why_absent: str
    """Ends the message for an architecture that only the whole space has."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self.name, self.choices = space.name, space.choices

    @property
    def unrestricted(self) -> Space:
        return self._space.unrestricted

    def canonical(self, architecture: Architecture) -> Architecture:
        return self._space.canonical(architecture)

    def crossover(
        self, first: Architecture, second: Architecture, rng: np.random.Generator
    ) -> Architecture:
        return self.repair(self._space.crossover(first, second, rng))

    def coordinates(self, architecture: Architecture) -> Sequence[int]:
        return self._space.coordinates(architecture)

    def graph(self, architecture: Architecture) -> Graph:
        return self._space.graph(architecture)

    def values(self, architecture: Architecture) -> dict[str, Any]:
        return self._space.values(architecture)

    def from_values(self, values: Mapping[str, Any]) -> Architecture:
        return self.canonical(self._own(self._space.from_values(values), values))

    def format(self, architecture: Architecture) -> str:
        return self._space.format(architecture)

    def parse(self, text: str) -> Architecture:
        return self._own(self._space.parse(text), text)

    def _own(self, architecture: Architecture, given: object) -> Architecture:
        if not self.is_valid(architecture):
            raise InputError(
                f"{quoted(given, 300)} belongs to {self.name!r}, but {self._why_absent}"
            )
        return architecture
