"""What every figure of the report shares: colours, fonts, legends, and its forms as SVG and PDF."""

from __future__ import annotations

import contextlib
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from naslib_core.report.latex_text import latex

COLUMN = 3.25
"""The width of one column of a two-column paper, in inches."""

TEXT_WIDTH = 5.5
"""The width of the text in a one-column paper."""

PAGE_WIDTH = 6.5
"""The width of a figure across both columns."""

INK, MUTED, FAINT = "#222222", "#666666", "#e4e4e4"

# Okabe and Ito's colours without their yellow, and Tol's wine. Dashes and markers vary too, so no
# method is told from another by colour alone.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255")
_DASHES = ((), (4.0, 1.5), (1.0, 1.2), (5.0, 1.2, 1.0, 1.2))
_MARKERS = "os^DvPX"
_CHARACTER = 0.056  # a character's usual width in inches, at the size of a legend
_LINE = 0.135

_SETTINGS: Any = {
    "text.parse_math": False,
    "font.size": 7,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "naslib",
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Draw and save within this, so that a user's own settings neither leak in nor change."""
    defaults: Any = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    with mpl.rc_context(defaults | _SETTINGS):
        yield


@dataclass(frozen=True)
class Look:
    """How one method is drawn everywhere.

    ``key`` is its class in the HTML. ``weight`` scales its line and markers: above 1 for a method
    in focus, and below for its rivals.
    """

    key: str
    colour: str
    dashes: tuple[float, ...]
    marker: str
    weight: float = 1.0

    def line(self, **changes: Any) -> dict[str, Any]:
        """Return the arguments of a line in this look."""
        style = (0, self.dashes) if self.dashes else "-"
        shape = {
            "linewidth": self.weight * mpl.rcParams["lines.linewidth"],
            "marker": self.marker,
            "markersize": self.weight**0.5 * mpl.rcParams["lines.markersize"],
            "markeredgewidth": 0,
            "zorder": 1.5 + min(self.weight, 1.4),
        }
        return {"color": self.colour, "linestyle": style, **shape, **changes}

    def band_opacity(self, usual: float) -> float:
        """Return the opacity of a band in this look."""
        return max(usual, 0.22) if self.weight > 1 else usual * self.weight**2


def looks(
    methods: Sequence[str], search: str | None, sampling: str | None, focus: str | None = None
) -> dict[str, Look]:
    """Give each method a look by its place in the study, so that adding one changes no other.

    The colours are those of matplotlib's ``axes.prop_cycle``, if the user has set it.
    """
    cycle = mpl.rcParams["axes.prop_cycle"]
    chosen = cycle != mpl.rcParamsDefault["axes.prop_cycle"] and "color" in cycle.keys
    colours = [to_hex(c) for c in cycle.by_key()["color"]] if chosen else COLOURS
    found, i = {}, 0
    for place, method in enumerate(methods):
        if method == search:
            found[method] = Look(f"m{place}", INK, (3.0, 1.5), "")
        elif method == sampling:
            found[method] = Look(f"m{place}", "#888888", (1.0, 1.5), "")
        else:
            lap, colour = divmod(i, len(colours))
            dashes, marker = _DASHES[lap % len(_DASHES)], _MARKERS[(i + lap) % len(_MARKERS)]
            found[method] = Look(f"m{place}", colours[colour], dashes, marker)
            i += 1
    if focus is not None:
        found = {m: replace(look, weight=1.9 if m == focus else 0.75) for m, look in found.items()}
    return found


def settable(text: str) -> str:
    """Escape text if matplotlib will hand it to LaTeX, unless it has mathematics of its own."""
    return latex(text) if mpl.rcParams["text.usetex"] and "$" not in text else text


def shortened(text: str, most: int) -> str:
    """Cut the middle out of a long label: its end is often what tells it from the next."""
    if len(text) <= most:
        return text
    return f"{text[: most // 3]}…{text[len(text) - (most - most // 3 - 1) :]}"


def text_width(labels: Sequence[str]) -> float:
    """Estimate the inches that the longest label takes."""
    return _CHARACTER * max(map(len, labels), default=0)


def panel(
    title: str, *, width: float = COLUMN, height: float = 2.25, left: float = 0.55
) -> tuple[Figure, Axes]:
    """Return a figure with one axes. Its margins are fixed, which is much the fastest layout."""
    figure = Figure(figsize=(width, height))
    box = (left / width, 0.38 / height, 1 - (left + 0.12) / width, 1 - 0.6 / height)
    ax = figure.add_axes(box)
    add_title(figure, title)
    return figure, ax


def add_title(figure: Figure, title: str) -> None:
    """Write a title, not in bold: embedding a font is the slowest part of writing a PDF."""
    figure.text(0.01, 1 - 0.14 / figure.get_figheight(), shortened(title, 42), fontsize=8.5)


def lengthen_with_legend(figure: Figure, lines: Mapping[str, Line2D]) -> None:
    """Lengthen a figure of fixed margins, and put a legend below it."""
    old = figure.get_figheight()
    new = old + 0.1 + _LINE * add_legend(figure, lines, "lower center", 7 / 72)
    figure.set_figheight(new)
    for ax in figure.axes:
        x, y, width, height = ax.get_position().bounds
        ax.set_position((x, 1 - (1 - y) * old / new, width, height * old / new))
    for text in figure.texts:
        text.set_y(1 - (1 - text.get_position()[1]) * old / new)


def add_legend(
    parent: Figure | Axes, lines: Mapping[str, Line2D], place: Any, em: float = 0
) -> int:
    """Add a legend, and return its number of rows.

    Given the size of its font in inches, a figure's legend has as many columns as fit.
    """
    labels, columns = [settable(shortened(label, 48)) for label in lines], 1
    if em and isinstance(parent, Figure):
        room = parent.get_figwidth() * 7 / 72 / em
        fitting = (n for n in range(min(len(labels), 8), 1, -1) if _legend_width(labels, n) <= room)
        columns = math.ceil(len(labels) / math.ceil(len(labels) / next(fitting, 1)))
    spacing: Any = {"columnspacing": 1.0, "labelspacing": 0.35, "handlelength": 2.4} if em else {}
    handles = list(lines.values())
    legend = parent.legend(handles, ["x"] * len(labels), loc=place, ncols=columns, **spacing)
    # Set afterwards, since a legend leaves out labels that begin with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return math.ceil(len(labels) / columns)


def _legend_width(labels: Sequence[str], columns: int) -> float:
    return sum(text_width(part.tolist()) + 0.39 for part in np.array_split(labels, columns))


def as_svg(figure: Figure) -> str:
    """Return an ``<svg>`` element. Artists whose ``gid`` is a look's key get that class."""
    out = io.StringIO()
    figure.savefig(out, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = out.getvalue()
    svg = svg[svg.index("<svg") :]
    # Text in the figure has its "<" escaped, so these match markup only.
    svg = re.sub(r'<g id="(m\d+)( band)?"', r'<g class="method \1\2"', svg)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    return re.sub(r'<path d="[^"]*"', _compact, svg)


def _compact(path: re.Match[str]) -> str:
    return re.sub(r"(?<=\.\d)\d+| (?=\n)|\n(?=L)", "", path[0])


def as_pdf(figure: Figure) -> bytes:
    """Return a PDF with embedded fonts and no date, so that equal studies give equal files."""
    out = io.BytesIO()
    figure.savefig(out, format="pdf", metadata={"CreationDate": None})
    return out.getvalue()
