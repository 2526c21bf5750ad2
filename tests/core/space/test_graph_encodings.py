"""``Graf`` and ``Adjacency``, against every path of the graph."""

import itertools

import networkx as nx
import numpy as np
import pytest

import naslib_core as nas
from naslib_core.space.encodings import Adjacency, Graf


def sample(name, count=15):
    space, rng = nas.get_space(name), np.random.default_rng(0)
    return space, [space.sample(rng) for _ in range(count)]


def by_paths(graph, subset):
    (start,), (end,) = graph.graph["inputs"], graph.graph["outputs"]
    inside = {edge: graph.edges[edge]["op"].name in subset for edge in graph.edges}
    paths = [[inside[e] for e in path] for path in nx.all_simple_edge_paths(graph, start, end)]
    count = sum(inside.values())
    return (
        min((len(path) for path in paths if all(path)), default=4096),
        max((len(path) for path in paths if all(path)), default=-1),
        max((2 * sum(path) - len(path), sum(path)) for path in paths)[1],
        count,
        sum(map(inside.get, graph.out_edges(start))),
        sum(map(inside.get, graph.in_edges(end))),
        count,
        count,
    )


def test_graf_has_the_paths_and_degrees_of_every_subset_of_the_ops():
    space, cells = sample("nasbench201")
    ops = [op.name for op in space.choices[0].values]
    subsets = [s for size in range(1, 6) for s in itertools.combinations(ops, size)]
    expected = np.array([[by_paths(space.graph(a), s) for s in subsets] for a in cells])
    assert (Graf(space)(cells) == expected.transpose(0, 2, 1).reshape(len(cells), -1)).all()


def test_graf_counts_the_first_ops_of_a_chain():
    template = nx.DiGraph()
    for node in range(3):
        template.add_edge(node, node + 1, op=nas.Choice(f"op{node}", [nas.Op("a"), nas.Op("b")]))
    rows = Graf(nas.GraphSpace(template))([(1, 0, 1)]).reshape(-1, 3)
    assert rows[:4].tolist() == [[1, 2, 3], [0, 1, 1], [1, 1, 2], [1, 2, 3]]


@pytest.mark.parametrize("name", ["nasbench101", "darts", "nasbench-nlp", "nasbench-graph"])
def test_a_row_does_not_depend_on_its_batch(name):
    space, cells = sample(name, 6)
    encode = Graf(space)
    assert (encode(cells) == np.vstack([encode([cell]) for cell in cells])).all()


def test_the_adjacency_of_ops_on_edges_is_the_line_graph():
    space, cells = sample("nasbench201")
    for cell, kinds, edges in zip(cells, *Adjacency(space)(cells), strict=True):
        graph = space.graph(cell)
        graph.add_edge("before", *graph.graph["inputs"], op=nas.Op("input"))
        graph.add_edge(*graph.graph["outputs"], "after", op=nas.Op("output"))
        found = nx.DiGraph(edges)
        assert nx.is_isomorphic(found, nx.line_graph(graph))
        counts = np.unique([op.name for *_, op in graph.edges(data="op")], return_counts=True)[1]
        assert sorted(filter(None, kinds.sum(axis=0))) == sorted(counts)
