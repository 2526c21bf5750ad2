"""A panel of curves as SVG for the page.

The page has up to six panels for each benchmark. Written directly, one takes a small part of the
time and the bytes that matplotlib needs for it.
"""

from __future__ import annotations

from collections.abc import Mapping
from html import escape

import numpy as np

from naslib_core.report.curve_figure import NO_CURVE, Curve, CurvePanel
from naslib_core.report.scales import Scale, stretches, tick_text
from naslib_core.report.style import FAINT, INK, MUTED, Look, shortened
from naslib_core.typing import Floats

MARKER_PATHS = {
    "o": "m-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0",
    "s": "m-6-6h12v12h-12z",
    "^": "m0-7l7 14h-14z",
    "D": "m0-8l8 8l-8 8l-8-8z",
    "v": "m0 7l7-14h-14z",
    "P": "m-2-8h4v6h6v4h-6v6h-4v-6h-6v-4h6z",
    "X": "m-4-7l4 4l4-4l3 3l-4 4l4 4l-3 3l-4-4l-4 4l-3-3l4-4l-4-4z",
}
"""Each of matplotlib's markers as a path round the current point."""

# Lengths are in quarters of a point, which is fine enough to write them as whole numbers.
_WIDTH, _HEIGHT = 936, 648
_LEFT, _TOP, _ACROSS, _DOWN = 158, 64, 744, 474
_LINE = 4.4


def curves_svg(title: str, panel: CurvePanel | None, looks: Mapping[str, Look]) -> str:
    """Return an ``<svg>`` element, in which a method's parts have its look's key as a class."""
    parts = [_text(8, 40, shortened(title, 48), "start", 'font-size="34"')]
    if panel is None:
        parts.append(_text(_WIDTH / 2, _HEIGHT / 2, NO_CURVE, "middle"))
    else:
        xs = _placed(panel.x, panel.costs, _ACROSS)
        curves = sorted(panel.curves, key=lambda curve: looks[curve.method].weight)
        parts += [
            *_axes(panel.x, panel.y),
            # An inner <svg> clips what it holds.
            f'<svg x="{_LEFT}" y="{_TOP}" width="{_ACROSS}" height="{_DOWN}">',
            *(_band(xs, panel.y, curve, looks[curve.method]) for curve in curves),
            *(_line(xs, panel.y, curve, looks[curve.method]) for curve in curves),
            "</svg>",
        ]
        if panel.note:
            y = _TOP + (24 if panel.above else _DOWN - 12)
            parts.append(
                _text(_LEFT + _ACROSS - 8, y, panel.note, "end", f'font-size="24" fill="{MUTED}"')
            )
    return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" font-size="28">{"".join(parts)}</svg>'


def _text(x: float, y: float, text: str, anchor: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {more}>{escape(text)}</text>'


def _placed(scale: Scale, values: Floats, length: int) -> Floats:
    placed: Floats = (scale.shares(values).clip(-0.05, 1.05) * length).round()
    return placed


def _axes(x: Scale, y: Scale) -> list[str]:
    bottom = _TOP + _DOWN
    across = _LEFT + _placed(x, np.array(x.ticks), _ACROSS)
    down = bottom - _placed(y, np.array(y.ticks), _DOWN)
    grid = [f"M{at:.0f} {_TOP}v{_DOWN}" for at in across]
    grid += [f"M{_LEFT} {at:.0f}h{_ACROSS}" for at in down]
    spines = f"M{_LEFT} {_TOP}v{_DOWN}h{_ACROSS}"
    return [
        f'<path d="{"".join(grid)}" stroke="{FAINT}" stroke-width="2"/>',
        f'<path d="{spines}" fill="none" stroke="{INK}" stroke-width="2"/>',
        *(
            _text(at, bottom + 38, tick_text(t), "middle")
            for at, t in zip(across, x.ticks, strict=True)
        ),
        *(
            _text(_LEFT - 12, at + 10, tick_text(t), "end")
            for at, t in zip(down, y.ticks, strict=True)
        ),
        _text(_LEFT + _ACROSS / 2, bottom + 84, x.label, "middle"),
        _text(-_TOP - _DOWN / 2, 40, y.label, "middle", 'transform="rotate(-90)"'),
    ]


def _steps(xs: Floats, ys: Floats) -> list[tuple[int, int]]:
    """Return the moves of a step function, each across and then down."""
    moving = np.append(np.flatnonzero(np.diff(ys)) + 1, len(xs) - 1)
    across, down = (np.diff(own[moving], prepend=own[0]).astype(int).tolist() for own in (xs, ys))
    return list(zip(across, down, strict=True))


def _forwards(xs: Floats, ys: Floats) -> str:
    return f"M{xs[0]:.0f} {ys[0]:.0f}" + "".join(f"h{a}v{b}" for a, b in _steps(xs, ys))


def _band(xs: Floats, y: Scale, curve: Curve, look: Look) -> str:
    low, high = (_DOWN - _placed(y, edge, _DOWN) for edge in (curve.low, curve.high))
    path = "".join(
        f"{_forwards(xs[part], low[part])}V{high[part][-1]:.0f}"
        + "".join(f"v{-b}h{-a}" for a, b in reversed(_steps(xs[part], high[part])))
        for part in stretches(xs, low, high)
    )
    paint = f'fill="{look.colour}" fill-opacity="{look.band_opacity(curve.opacity):g}"'
    return f'<g class="method {look.key} band"><path d="{path}" {paint}/></g>'


def _line(xs: Floats, y: Scale, curve: Curve, look: Look) -> str:
    ys, width = _DOWN - _placed(y, curve.mean, _DOWN), _LINE * look.weight
    path = "".join(_forwards(xs[part], ys[part]) for part in stretches(xs, ys))
    dashes = " ".join(f"{dash * width:.0f}" for dash in look.dashes) or "none"
    paint = f'stroke="{look.colour}" stroke-width="{width:.1f}" stroke-dasharray="{dashes}"'
    marker = MARKER_PATHS.get(look.marker or "o" * int(np.isfinite(ys).sum() == 1))
    marks = "".join(f"M{xs[i]:.0f} {ys[i]:.0f}{marker}" for i in curve.marked) if marker else ""
    return (
        f'<g class="method {look.key}"><path d="{path}" fill="none" {paint}/>'
        f'<path d="{marks}" fill="{look.colour}"/></g>'
    )
