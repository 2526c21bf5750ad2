"""The axes of a plot, and the step functions and bands that are drawn on them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.scale import SymmetricalLogTransform
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from naslib_core.report.style import Look, settable
from naslib_core.typing import Floats

_LINEAR_PART = 0.4  # of a scale that is logarithmic down to zero, in decades


@dataclass(frozen=True)
class Scale:
    """An axis. A logarithmic one with a ``threshold`` is linear below that, and so reaches zero."""

    label: str
    low: float
    high: float
    ticks: tuple[float, ...]
    log: bool = False
    threshold: float = 0.0

    def shares(self, values: Floats) -> Floats:
        """Return how far along the axis each value lies."""
        placed = np.append(values, (self.low, self.high))
        if self.threshold:
            transform = SymmetricalLogTransform(10, self.threshold, _LINEAR_PART)
            placed = np.asarray(transform.transform_non_affine(placed))
        elif self.log:
            placed = np.log(np.maximum(placed, self.low / 1e3))
        shares: Floats = (placed[:-2] - placed[-2]) / (placed[-1] - placed[-2])
        return shares


def linear_scale(label: str, low: float, high: float) -> Scale:
    """Return an axis that shows a range with a margin round it."""
    margin = 0.06 * (high - low) if high - low > 1e-9 * abs(high) else 0.01 * abs(high) or 1.0
    low, high = low - margin, high + margin
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
    return Scale(label, low, high, tuple(tick for tick in ticks if low <= tick <= high))


def log_scale(label: str, low: float, high: float, *, zero: bool = False) -> Scale:
    """Return a log axis that is marked with a few round numbers, and may go on down to zero."""
    powers = 10.0 ** np.arange(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = np.asarray(MaxNLocator(4).tick_values(low, high))
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    for steps in ((1,), (1, 3), (1, 2, 5)):
        round_ones = np.outer(powers, steps).ravel()
        round_ones = round_ones[(round_ones >= low * 0.999) & (round_ones <= high * 1.001)]
        if len(round_ones) >= (3 if len(steps) != 2 else 5):
            ticks = round_ones[:: math.ceil(len(round_ones) / 7)]
            break
    if zero:
        return Scale(label, -0.15 * low, high, (0.0, *ticks.tolist()), log=True, threshold=low)
    return Scale(label, low, high, tuple(ticks.tolist()), log=True)


def set_scales(ax: Axes, x: Scale, y: Scale) -> None:
    """Give axes their scales, limits, ticks and labels."""
    for scale, axis, set_scale in ((x, ax.xaxis, ax.set_xscale), (y, ax.yaxis, ax.set_yscale)):
        if scale.threshold:
            set_scale("symlog", linthresh=scale.threshold, linscale=_LINEAR_PART)
        elif scale.log:
            set_scale("log")
        axis.set_major_locator(FixedLocator(scale.ticks))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(tick_text))
        axis.set_label_text(settable(scale.label))
    ax.set(xlim=(x.low, x.high), ylim=(y.low, y.high))


def add_steps(ax: Axes, x: Floats, y: Floats, label: str, look: Look, **changes: Any) -> None:
    """Draw a step function."""
    line = look.line(drawstyle="steps-post", gid=look.key or None, label=label, **changes)
    ax.add_artist(Line2D(x, y, in_layout=False, **line))


def add_band(ax: Axes, x: Floats, low: Floats, high: Floats, look: Look, opacity: float) -> None:
    """Fill between two step functions, wherever both have values."""
    shapes = []
    for part in stretches(low, high):
        steps = np.repeat(x[part], 2)[1:]
        edges = [np.column_stack([steps, np.repeat(y[part], 2)[:-1]]) for y in (low, high)]
        shapes.append(np.concatenate([edges[0], edges[1][::-1]]))
    paint: Any = {"facecolor": look.colour, "alpha": look.band_opacity(opacity), "linewidth": 0}
    band = PolyCollection(shapes, gid=f"{look.key} band", in_layout=False, **paint)
    ax.add_collection(band, autolim=False)


def stretches(*rows: Floats) -> list[slice]:
    """Return the stretches in which no row has a gap."""
    edges = np.flatnonzero(np.diff(np.isfinite(rows).all(axis=0), prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def plain_ticks(axis: Axis, most: int = 5) -> None:
    """Mark a linear axis with whole values, never with an offset."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(tick_text))


def tick_text(value: float, _: object = None) -> str:
    """Write a tick's value plainly, with thousands as k."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.6g}{suffix}"
    return f"{round(value, 14):z.6g}"
