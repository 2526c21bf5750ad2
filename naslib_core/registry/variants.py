"""The settings that tuning tries, drawn from the ranges that a method declares."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import pydantic

from naslib_core.optimizer.config import Config, Tunable

if TYPE_CHECKING:
    import numpy as np


def open_ranges(config: Config, given: Collection[str]) -> dict[str, Tunable]:
    """Return the tunable settings that were not given. A given one stays as it is."""
    declared = config.tunables()
    return {name: mark for name, mark in declared.items() if name not in given}


def range_text(mark: Tunable) -> str:
    """Return a range in words."""
    if mark.values:
        return f"one of {', '.join(map(str, mark.values))}"
    return f"{mark.low:g} to {mark.high:g}{', on a log scale' if mark.log else ''}"


def draw_settings(
    config: Config, ranges: Mapping[str, Tunable], rng: np.random.Generator
) -> dict[str, Any]:
    """Draw a value from each range."""
    return {
        name: _draw(mark, _is_whole(type(config), name), rng.random())
        for name, mark in ranges.items()
    }


def _draw(mark: Tunable, whole: bool, uniform: float) -> Any:
    if mark.low is None or mark.high is None or mark.values:
        return mark.values[int(uniform * len(mark.values))]
    low, high = (math.ceil(mark.low), math.floor(mark.high) + 1) if whole else (mark.low, mark.high)
    value = low * (high / low) ** uniform if mark.log else low + (high - low) * uniform
    if whole:
        return min(math.floor(value), int(high) - 1)
    # Three digits of the range are as good as all, and can be typed.
    scale = value if mark.log else high - low
    digits = 2 - math.floor(math.log10(scale)) if scale else 15
    return min(max(round(value, digits), low), high)


@functools.lru_cache(maxsize=256)
def _is_whole(config: type[Config], name: str) -> bool:
    annotation: Any = config.model_fields[name].annotation
    try:
        pydantic.TypeAdapter(annotation).validate_python(0.5)
    except pydantic.ValidationError as error:
        return any(finding["type"] in ("int_from_float", "int_type") for finding in error.errors())
    return False
