"""A study's plots, drawn into a caller's axes or side by side, under matplotlib's settings."""

from __future__ import annotations

import io
import math
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from naslib_core.analysis.study_analysis import Analysis
from naslib_core.report import style
from naslib_core.report.style import Look

Drawing = Callable[[Axes], None]


class _ShownFigure(Figure):
    """A figure that a notebook shows although ``pyplot`` does not know it."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def study_looks(analysis: Analysis) -> dict[str, Look]:
    """Return the look of each of a study's methods."""
    labels = [method.label for method in analysis.manifest.methods]
    return style.looks(labels, analysis.random_search, analysis.random_sampling, analysis.focus)


def legend_lines(axes: Iterable[Axes]) -> dict[str, Any]:
    """Return one line for each label that the axes show."""
    lines = (line for ax in axes for line in ax.get_lines())
    return {
        label: line for line in lines if not (label := str(line.get_label())).startswith("_child")
    }


def panels(
    drawings: Mapping[str, Drawing], columns: int | None = None, size: Sequence[float] | None = None
) -> Figure:
    """Return a figure with a titled panel for each drawing, and one legend below them all.

    Args:
        drawings: What to draw, by title.
        columns: How many panels stand side by side. The default is up to four.
        size: The width and height in inches. By default the width is that of ``figure.figsize``,
            and the height follows from it.
    """
    count = len(drawings)
    across = min(columns or math.ceil(count / math.ceil(count / 4)), count)
    down = math.ceil(count / across)
    width = size[0] if size else mpl.rcParams["figure.figsize"][0]
    figure = _ShownFigure(figsize=(width, 1), layout="constrained")
    axes = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    room = width / across - 4 * _em("axes.labelsize")  # beside the vertical axis and its label
    letters = max(int(room / _em("axes.titlesize") / 0.58), 8)
    for ax, (title, draw) in zip(axes, drawings.items(), strict=True):
        draw(ax)
        ax.set_title(_wrapped(title, letters))
    # A label that all panels share stands only at the edge.
    for row in (axes[start : start + across] for start in range(0, count, across)):
        if len({ax.get_ylabel() for ax in row}) == 1:
            for ax in row[1:]:
                ax.set_ylabel("")
    alike = len({ax.get_xlabel() for ax in axes}) == 1
    panel = min(0.75 * width / across, 0.5 * width) + 3.5 * _em("axes.labelsize")
    for place, ax in enumerate(axes):
        shown = not alike or place + across >= count
        ax.set_xlabel(_folded(ax.get_xlabel(), 0.85 * width / across) * shown)
        ax.set_ylabel(_folded(ax.get_ylabel(), 0.65 * (size[1] / down if size else panel)))
    lines, em = legend_lines(axes), _em("legend.fontsize")
    legend_rows = style.add_legend(figure, lines, "outside lower center", em) if lines else 0
    figure.set_figheight(size[1] if size else down * panel + 1.45 * em * legend_rows + 0.1)
    return figure


def _em(setting: str) -> float:
    """Return the size in inches of the font that a setting of matplotlib names."""
    settings: Any = mpl.rcParams
    return FontProperties(size=settings[setting]).get_size_in_points() / 72


def _folded(label: str, inches: float) -> str:
    return "\n".join(textwrap.wrap(label, max(int(inches / _em("axes.labelsize") / 0.52), 12)))


def _wrapped(title: str, letters: int) -> str:
    """Break a title that is too wide, after a slash or a colon if it has one."""
    if len(title) <= letters or "$" in title:
        return style.settable(title)
    spaced = title.replace("/", "/\t").replace(":", ":\t")
    lines = textwrap.wrap(
        spaced, letters + 1, expand_tabs=False, replace_whitespace=False, break_on_hyphens=False
    )
    return "\n".join(style.settable(line.replace("\t", "")) for line in lines)
