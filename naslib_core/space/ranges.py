"""Ranges of numbers: sequences whose values are computed, and never listed."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from naslib_core.errors import InputError, quoted

FINE_STEPS = 1_000_000
"""The steps from bound to bound of a ``Float`` that is given no ``step``."""

MOST_VALUES = 2_000_000_000
"""Tables and logs keep an index in 32 bits."""

STRIDES = (0.011, 0.035, 0.09, 0.21, 0.45)
"""How far a value's neighbours lie on either side, as shares of the scale."""


def is_number(value: object) -> bool:
    """Say whether the value is a real number. ``True`` and ``False`` are not."""
    return isinstance(value, int | float | np.integer | np.floating) and type(value) is not bool


@dataclass(frozen=True, repr=False)
class Range(Sequence[Any]):
    """What ``Float`` and ``Int`` share: the numbers from ``low`` to ``high``, ascending.

    A method works on the range's *scale*, which runs from 0 to 1 and is logarithmic if the range
    is. Each value has a cell on it. ``to_scale`` and ``from_scale`` convert indices, and a uniform
    point on the scale gives what the space samples.

    Args:
        low: The least value.
        high: The greatest value.
        log: Whether the scale is logarithmic.
        step: The distance between values, or ``None`` for a fine grid.
    """

    low: Any
    high: Any
    _: KW_ONLY
    log: bool = False
    step: Any = None

    def _check(self) -> None:
        if not isinstance(self.log, bool):
            raise InputError(f"{self!r}: log must be True or False")
        if self.low > self.high:
            raise InputError(f"{self!r}: the lower bound comes first")
        if not math.isfinite(self.high - self.low):
            raise InputError(f"{self!r} is too wide for floating-point numbers")
        if self.log and self.low <= 0:
            raise InputError(f"{self!r}: a logarithmic range must start above 0")
        if self.step is None:
            return
        if self.step <= 0:
            raise InputError(f"{self!r}: the step must be above 0")
        if self.log and self.low <= self.step / 2:
            raise InputError(f"{self!r}: a logarithmic range must start above half its step")
        steps = (self.high - self.low) / self.step
        if steps >= MOST_VALUES:
            raise InputError(f"{self!r} has more than {MOST_VALUES:,} values; take larger steps")
        if not self._is_at(self.high, round(steps)):
            below, above = self._stepped(int(steps)), self._stepped(int(steps) + 1)
            raise InputError(f"{self!r}: the steps miss the upper bound; end at {below} or {above}")

    def _stepped(self, index: int) -> Any:
        if isinstance(self.step, int):
            return self.low + index * self.step
        return float(Decimal(repr(self.low)) + index * Decimal(repr(self.step)))

    def _is_at(self, value: Any, index: int) -> bool:
        """Say whether a number is that step's, but for the rounding in ``0.1 + 0.2``."""
        slack = 0 if isinstance(self.step, int) else 1e-9 * self.step
        return bool(abs(value - self._stepped(index)) <= slack)

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return (math.log(self.low), math.log(self.high)) if self.log else (self.low, self.high)

    @cached_property
    def _steps(self) -> int:
        if self.step is not None:
            return self._cell(self.high)
        start, end = self._ends
        # Every cell must hold floating-point numbers of its own.
        finest = 64 * math.ulp(max(abs(start), abs(end), float(self.log)))
        return max(int(min((end - start) / finest, FINE_STEPS)), self.low < self.high)

    def __len__(self) -> int:
        return self._steps + 1

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(map(self.__getitem__, range(len(self))[index]))
        index = range(len(self))[operator.index(index)]
        if index in (0, self._steps):
            return self.high if index else self.low
        return self._shortest(index) if self.step is None else self._stepped(index)

    def _shortest(self, index: int) -> float:
        """Return the decimal with the fewest digits in a cell of the fine grid."""
        start, end = self._ends
        left, right = (start + (end - start) * ((index + h) / self._steps) for h in (-0.5, 0.5))
        if self.log:
            left, right = math.exp(left), math.exp(right)
        middle, digits = left + (right - left) / 2, -math.floor(math.log10(right - left))
        for rounded in (round(middle, digits + more) for more in (-2, -1, 0, 1)):
            if self.low < rounded < self.high and self._cell(rounded) == index:
                return rounded + 0.0  # not -0.0
        return middle

    def _cell(self, value: Any) -> int:
        if self.step is not None:
            return round(float((value - self.low) / self.step))
        start, end = self._ends
        place = math.log(value) if self.log else value
        return int((place - start) / (end - start) * self._steps + 0.5) if end > start else 0

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        """Return a number's index. Without a ``step``, every number between the bounds has one.

        Args:
            value: The number.
            start: The first index to accept.
            stop: The index before which to stop, as in ``list.index``.

        Raises:
            InputError: If the range has no such number.
        """
        if is_number(value):
            number = value.item() if isinstance(value, np.generic) else value
            slack = 1e-9 * self.step if isinstance(self.step, float) else 0
            if self.low - slack <= number <= self.high + slack:
                index = self._cell(number)
                met = self.step is None or self._is_at(number, index)
                if met and index in range(len(self))[start:stop]:
                    return index
        raise InputError(f"{quoted(value)} is not in {self!r}")

    def nearest(self, number: float) -> int:
        """Return the index of the value nearest to any number, such as another library's guess.

        Args:
            number: A number, which may lie outside the bounds.
        """
        return self._cell(min(max(number, self.low), self.high))

    def __contains__(self, value: object) -> bool:
        try:
            self.index(value)
        except InputError:
            return False
        return True

    @property
    def even(self) -> bool:
        """Whether all cells are equally wide, as they are unless there are a step and ``log``."""
        return not self.log or self.step is None

    def _growth(self) -> tuple[float, float]:
        """Return the first cell's lower edge in steps, and the log of the last edge over it."""
        edge = self.low / self.step - 0.5
        return edge, math.log1p(len(self) / edge)

    def to_scale(self, indices: ArrayLike) -> NDArray[np.float64]:
        """Return where values lie on the scale. A cell reaches half an index to either side.

        Args:
            indices: The index of a value, or an array of them.
        """
        places = np.asarray(indices, dtype=np.float64) + 0.5
        if self.even:
            return places / len(self)
        edge, growth = self._growth()
        return np.asarray(np.log1p(places / edge) / growth)

    def from_scale(self, points: ArrayLike) -> NDArray[np.intp]:
        """Return the indices whose cells hold the points. Beyond an end, that is the bound's.

        Args:
            points: A point on the scale from 0 to 1, or an array of them.
        """
        inside = np.clip(np.asarray(points, dtype=np.float64), 0.0, 1.0)
        if self.even:
            places = inside * len(self)
        else:
            edge, growth = self._growth()
            places = edge * np.expm1(inside * growth)
        return np.asarray(np.minimum(places.astype(np.intp), self._steps))

    def near(self, index: int) -> list[int]:
        """Return the indices of a value's neighbours: up to five on either side, near and far.

        Args:
            index: The value's index.
        """
        here, strides = self.to_scale(index), np.array(STRIDES)
        below = np.minimum(self.from_scale(here - strides), index - 1).tolist()
        above = np.maximum(self.from_scale(here + strides), index + 1).tolist()
        return sorted({other for other in below + above if 0 <= other <= self._steps})

    def __repr__(self) -> str:
        usual = 1 if isinstance(self, Int) else None
        step = "" if self.step == usual else f", step={self.step!r}"
        log = f", log={self.log!r}" if self.log else ""
        return f"{type(self).__name__}({self.low!r}, {self.high!r}{step}{log})"


@dataclass(frozen=True, repr=False)
class Float(Range):
    """The real numbers from ``low`` to ``high``, both included.

    They stand on a grid of a million steps. Each step's value is the shortest decimal in its
    cell, so ``3e-4`` comes back as ``3e-4``, and a number with many digits is rounded to about six.

    Args:
        low: The least value.
        high: The greatest value.
        log: Whether to search on a logarithmic scale, as for a learning rate.
        step: Take only ``low``, ``low + step`` and so on, which must end at ``high``.

    Examples:
        >>> space = nas.GraphSpace.from_choices({"lr": nas.Float(1e-4, 1e-1, log=True)})
        >>> space.values(space.from_values({"lr": 3e-4}))
        {'lr': 0.0003}
    """

    def __post_init__(self) -> None:
        for key in ("low", "high") if self.step is None else ("low", "high", "step"):
            number = getattr(self, key)
            if not (is_number(number) and abs(number) <= np.finfo(float).max.item()):
                raise InputError(f"{self!r}: {key} must be a finite number")
            object.__setattr__(self, key, float(number) + 0.0)
        self._check()


@dataclass(frozen=True, repr=False)
class Int(Range):
    """The whole numbers from ``low`` to ``high``, both included.

    Args:
        low: The least value.
        high: The greatest value.
        log: Whether to search on a logarithmic scale, so that 10 to 20 is as likely as 100 to 200.
        step: Take only ``low``, ``low + step`` and so on, which must end at ``high``.

    Examples:
        >>> list(nas.Int(16, 64, step=16))
        [16, 32, 48, 64]
    """

    _: KW_ONLY
    step: Any = 1

    def __post_init__(self) -> None:
        for key in ("low", "high", "step"):
            number = getattr(self, key)
            if not (is_number(number) and abs(number) < 2**63 and number == int(number)):
                raise InputError(f"{self!r}: {key} must be a whole number; Float takes any")
            object.__setattr__(self, key, int(number))
        self._check()
