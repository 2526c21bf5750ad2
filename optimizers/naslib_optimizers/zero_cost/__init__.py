"""Ranking architectures without training them."""

from naslib_core import Registry


def register(registry: Registry) -> None:
    """Register this family's method."""
    registry.method(
        "zero-cost",
        f"{__name__}.search:ZeroCost",
        summary="Ranks samples untrained, by a recorded or computed score such as synflow",
    )
