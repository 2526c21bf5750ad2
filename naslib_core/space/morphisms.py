"""What a space offers to methods whose networks inherit weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from naslib_core.space.base import Architecture


class Morphism(NamedTuple):
    """An edit after which a network can take over its parent's weights.

    Attributes:
        kind: The name of the edit.
        child: The architecture that it gives.
        exact: Whether the child computes the same function as its parent.
        origins: For each layer of the child, the parent's layer that it continues, or ``None`` for
            a new one.
    """

    kind: str
    child: Architecture
    exact: bool
    origins: tuple[int | None, ...]


@runtime_checkable
class Morphable(Protocol):
    """The space of a benchmark that ``inherits``."""

    def starts(self) -> Sequence[Architecture]:
        """Return a few of the simplest architectures, from which all others can be reached."""

    def morphisms(self, architecture: Architecture) -> Sequence[Morphism]:
        """Return the edits that ``Trial(child, parent=...)`` may follow, in a fixed order.

        Args:
            architecture: The parent.
        """
