"""A method's settings, and the marks that tuning and ablation read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import pydantic

T = TypeVar("T")


@dataclass(frozen=True)
class Tunable:
    """Where tuning looks for a setting: between ``low`` and ``high``, or among ``values``."""

    low: float | None
    high: float | None
    log: bool
    values: tuple[Any, ...]


@dataclass(frozen=True)
class Component:
    """The value that switches a part of a method off."""

    off: Any


def tunable(
    default: T,
    *,
    low: float | None = None,
    high: float | None = None,
    log: bool = False,
    values: Sequence[T] = (),
) -> T:
    """Declare a setting that tuning may vary.

    The range guides tuning and does not limit what a user may set: the annotation does that,
    for example ``pydantic.PositiveInt``.

    Args:
        default: The setting's value unless one is given.
        low: The lowest value that tuning tries. Give ``low`` and ``high``, or else ``values``.
        high: The highest value that tuning tries.
        log: Draw from that range on a log scale.
        values: The values among which tuning chooses.

    Returns:
        What to assign to the setting in a ``Config`` class.
    """
    ranged = low is not None and high is not None and low <= high and (low > 0 or not log)
    if ranged == bool(values):
        raise TypeError("tunable() takes either low <= high (above 0 with log=True) or values")
    return _marked(default, Tunable(low, high, log, tuple(values)))


def component(default: T, *, off: object) -> T:
    """Declare a part of a method that an ablation can switch off.

    Args:
        default: The setting's value unless one is given, or what ``tunable`` returned.
        off: The value that switches the part off.

    Returns:
        What to assign to the setting in a ``Config`` class.
    """
    return _marked(default, Component(off))


def _marked(default: T, mark: object) -> T:
    """Mark a default, which may carry a mark already: ``component(tunable(...), off=...)``."""
    field: Any = default
    if not isinstance(field, pydantic.fields.FieldInfo):
        field = pydantic.Field(default)
    field.metadata.append(mark)
    return cast(T, field)


class Config(pydantic.BaseModel):
    """The settings of an optimizer: frozen, typed, and closed to unknown names.

    It is a pydantic model. Subclass it inside an optimizer, with a field for each setting.

    Examples:
        >>> class Config(nas.Config):
        ...     patience: int = nas.tunable(10, low=2, high=50)
        ...     restarts: bool = nas.component(True, off=False)
        >>> Config(patience=3)
        Config(patience=3, restarts=True)
    """

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def tunables(cls) -> dict[str, Tunable]:
        """Return the settings declared with ``tunable``."""
        return cls._marks(Tunable)

    @classmethod
    def components(cls) -> dict[str, Component]:
        """Return the settings declared with ``component``."""
        return cls._marks(Component)

    @classmethod
    def _marks(cls, kind: type[T]) -> dict[str, T]:
        return {
            name: mark
            for name, field in cls.model_fields.items()
            for mark in field.metadata
            if isinstance(mark, kind)
        }
