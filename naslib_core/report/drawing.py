"""A picture of any architecture's graph."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    from naslib_core.space import Graph

Point = tuple[float, float]
Edge = tuple[Hashable, Hashable]

_INK, _FAINT = "#333333", "#b5b5b5"
_END, _JOIN = "#dfe7f1", "#f2f2f2"
_FILLS = ("#fbdcc0", "#cfe9d5", "#e2d8f0", "#f9efb8", "#c9e6ee", "#f6d2dc", "#e3e6c3")
_LARGEST_FONT = 9.0
_LONGEST_LINE = 28


class _Layout(NamedTuple):
    places: dict[Hashable, Point]
    routes: dict[Edge, list[Hashable]]
    extent: Point


def draw_architecture(graph: Graph, ax: Axes) -> None:
    """Draw what ``Space.graph`` returns, with data flowing down and parts side by side.

    The text is sized to the axes as they stand, and is never read as mathtext. Zero ops are
    faint and dashed. ``drawing_size`` suggests how large the axes should be.

    Args:
        graph: What ``Space.graph`` returned.
        ax: The matplotlib axes to draw on.
    """
    places, routes, (columns, rows) = _layout(graph)
    settings = _settings(graph)
    ax.set_xlim(0, columns)
    ax.set_ylim(rows + 0.25 * len(settings), 0)
    ax.set_axis_off()
    frame = ax.get_window_extent()
    wide, high = drawing_size(graph)
    font = _LARGEST_FONT * min(1, min(frame.width / wide, frame.height / high) / ax.figure.dpi)

    def write(place: Point, text: str, size: float, **style: Any) -> Text:
        style |= {"ha": "center", "va": "center", "parse_math": False, "usetex": False}
        return ax.text(*place, text, fontsize=size, **style)

    names = sorted({str(data["op"]) for data in graph.nodes.values() if "op" in data})
    fills = dict(zip(names, _fills(names), strict=True))
    ends = {*graph.graph.get("inputs", ()), *graph.graph.get("outputs", ())}
    boxes = {}
    for node, data in graph.nodes(data=True):
        fill = fills[str(data["op"])] if "op" in data else _END if node in ends else _JOIN
        box = {
            "boxstyle": "round,pad=0.35",
            "fc": fill,
            "ec": _INK,
            "lw": 0.4 + 0.7 * (node in ends),
        }
        label = _node_label(graph, node)
        boxes[node] = write(places["node", node], label, font, bbox=box, color=_INK, zorder=4)
    for (source, target), route in routes.items():
        data = graph.edges[source, target]
        zero = getattr(data.get("op"), "zero", False)
        colour = _FAINT if zero else _INK
        points = [places["node", source], *[places[stop] for stop in route], places["node", target]]
        line: dict[str, Any] = {"color": colour, "lw": 0.8, "linestyle": "--" if zero else "-"}
        if route:
            ax.plot(*zip(*points[:-1], strict=True), zorder=2, **line)
        arrow = {"arrowstyle": "-|>", "mutation_scale": font, "shrinkA": 0, "shrinkB": 0.5}
        arrow["patchB"] = boxes[target].get_bbox_patch()
        # Drawn after its target, whose outline is known only then, and cut off at its source.
        arrow["patchA"] = None if route else boxes[source].get_bbox_patch()
        ax.annotate("", points[-1], points[-2], arrowprops=arrow | line, zorder=5)
        if label := _edge_label(data):
            plate = {"boxstyle": "square,pad=0.1", "fc": "white", "ec": "none"}
            place = points[(len(points) - 1) // 2]
            write(place, label, 0.85 * font, bbox=plate, color=colour, zorder=6)
    for i, line_of_text in enumerate(settings):
        write((columns / 2, rows + 0.25 * i), line_of_text, font, color=_INK)


def drawing_size(graph: Graph) -> tuple[float, float]:
    """Return the width and height in inches at which the drawing has full-sized text.

    Args:
        graph: What ``Space.graph`` returned.
    """
    columns, rows = _layout(graph).extent
    settings = _settings(graph)
    lines = max((_node_label(graph, node).count("\n") + 1 for node in graph), default=1)
    row = max(0.3 + 0.17 * lines, 0.72 * bool(settings or _has_edge_labels(graph)))
    width = max([columns, *(len(line) + 2 for line in settings)])
    return 0.075 * width, row * (rows + 0.25 * len(settings))


def architecture_figure(graph: Graph) -> Figure:
    """Return a figure that holds one drawing at its natural size."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=drawing_size(graph))
    draw_architecture(graph, figure.add_axes((0.01, 0.01, 0.98, 0.98)))
    return figure


def _fills(names: list[str]) -> list[str]:
    """Give an op the same colour in every drawing, unless another in this one has taken it."""
    taken: list[int] = []
    for name in names:
        first = zlib.crc32(name.encode())
        wished = [(first + step) % len(_FILLS) for step in range(len(_FILLS))]
        taken.append(next((index for index in wished if index not in taken), wished[0]))
    return [_FILLS[index] for index in taken]


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 3]}..."


def _scalars(data: Mapping[str, Any], hidden: tuple[str, ...]) -> list[str]:
    shown = ((key, value) for key, value in data.items() if key not in hidden)
    return [f"{str(key).removeprefix('setting:')} = {value}" for key, value in shown]


def _settings(graph: Graph) -> list[str]:
    return [line[:80] for line in _scalars(graph.graph, ("inputs", "outputs"))]


def _node_label(graph: Graph, node: Hashable) -> str:
    data = graph.nodes[node]
    name = str(node)
    end = "input" if node in graph.graph.get("inputs", ()) else ""
    end = "output" if node in graph.graph.get("outputs", ()) else end
    if end and not isinstance(node, str):
        name = end
    lines = [name] if end or "op" not in data else []
    if "op" in data:
        lines.append(str(data["op"]))
    elif "combine" in data:
        lines.append(str(data["combine"]))
    # An attribute that the name already shows would only crowd the box.
    told = [key for key, value in data.items() if isinstance(value, str) and value in lines[0]]
    return "\n".join(map(_cut, lines + _scalars(data, ("op", "combine", *told))))


def _edge_label(data: Mapping[str, Any]) -> str:
    lines = [str(data["op"])] if "op" in data else []
    if "position" in data:
        lines.append(str(data["position"]))
    return "\n".join(map(_cut, lines + _scalars(data, ("op", "position"))))


def _has_edge_labels(graph: Graph) -> bool:
    return any(_edge_label(data) for _, _, data in graph.edges(data=True))


def _layout(graph: Graph) -> _Layout:
    """Place the nodes in rows, with a stop wherever an edge crosses a row. x is in characters.

    Where edges have labels, a row of stops lies between any two rows of nodes, so that each
    label has room of its own.
    """
    import networkx as nx

    step = 2 if _has_edge_labels(graph) else 1
    depth = {n: step * i for i, row in enumerate(nx.topological_generations(graph)) for n in row}
    laid: Graph = nx.DiGraph()
    for node in graph:
        width = max(map(len, _node_label(graph, node).split("\n"))) + 4
        laid.add_node(("node", node), row=depth[node], width=width)
    routes: dict[Edge, list[Hashable]] = {}
    for source, target, data in graph.edges(data=True):
        between = range(depth[source] + 1, depth[target])
        route = routes[source, target] = [("stop", source, target, row) for row in between]
        for row, stop in zip(between, route, strict=True):
            laid.add_node(stop, row=row, width=2.5)
        if route:
            label = max(map(len, _edge_label(data).split("\n")))
            laid.nodes[route[(len(route) - 1) // 2]]["width"] += 0.85 * label
        nx.add_path(laid, [("node", source), *route, ("node", target)])

    places: dict[Hashable, Point] = {}
    left = 0.0
    for part in nx.weakly_connected_components(laid):
        across = _across(laid, [item for item in laid if item in part])
        start = min(x - laid.nodes[item]["width"] / 2 for item, x in across.items())
        for item, x in across.items():
            places[item] = (left + x - start, laid.nodes[item]["row"] / step + 0.5)
        left = max(places[item][0] + laid.nodes[item]["width"] / 2 for item in across) + 2
    extent = (max(left - 2, 1), max(depth.values(), default=0) / step + 1)
    return _Layout(places, routes, extent)


def _across(laid: Graph, items: list[Hashable]) -> dict[Hashable, float]:
    """Move each item towards its neighbours, sweeping down and up, and keep items apart."""
    rows: dict[int, list[Hashable]] = {}
    for item in items:
        rows.setdefault(laid.nodes[item]["row"], []).append(item)
    ordered = [rows[number] for number in sorted(rows)]
    across = dict.fromkeys(items, 0.0)
    for sweep in range(12):
        sides = (laid.pred, laid.succ) if sweep > 4 else (laid.succ if sweep % 2 else laid.pred,)
        for row in ordered[:: -1 if sweep % 2 else 1]:
            near = {item: [across[n] for side in sides for n in side[item]] for item in row}
            wished = {i: sum(xs) / len(xs) if xs else across[i] for i, xs in near.items()}
            row.sort(key=wished.__getitem__)
            widths = np.array([laid.nodes[item]["width"] for item in row], dtype=float)
            packed = widths.cumsum() - widths / 2
            slack = _ascending([wished[item] for item in row] - packed)
            across.update(zip(row, (packed + slack).tolist(), strict=True))
    return across


def _ascending(values: Any) -> list[float]:
    """Return the nearest sequence that never falls, by pooling neighbours that do."""
    pools: list[list[float]] = []
    for value in values:
        pools.append([value])
        while len(pools) > 1 and np.mean(pools[-2]) > np.mean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    return list(itertools.chain(*[[sum(pool) / len(pool)] * len(pool) for pool in pools]))
