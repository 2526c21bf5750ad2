import itertools

import networkx as nx
import numpy as np
import pytest
from matplotlib.text import Text

import naslib_core as nas
from naslib_core.report.drawing import architecture_figure


def labels(graph):
    figure = architecture_figure(graph)
    figure.draw_without_rendering()
    return figure, [text for text in figure.axes[0].texts if type(text) is Text]


@pytest.mark.parametrize("name", ["darts", "nasbench101", "nasbench201", "nasbench-nlp", "nas-hpo"])
def test_every_op_is_shown_inside_the_figure_and_no_labels_overlap(name):
    space = nas.get_space(name)
    graph = space.graph(space.sample(np.random.default_rng(1)))
    figure, texts = labels(graph)
    lines = [line for text in texts for line in text.get_text().split("\n")]
    ops = [str(d["op"]) for d in (*graph.nodes.values(), *graph.edges.values()) if "op" in d]
    assert all(lines.count(op) == ops.count(op) for op in ops)
    boxes = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_names_are_never_read_as_mathtext():
    graph = nx.DiGraph(rate="$\\frac$")
    graph.add_edge("$in_$", ("out", 1), op=nas.Op("$x^^2$"))
    shown = {text.get_text() for text in labels(graph)[1]}
    assert shown == {"$in_$", "('out', 1)", "$x^^2$", "rate = $\\frac$"}
