"""The encodings, against walks of ``space.graph`` in plain Python."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest

import naslib_core as nas
from naslib_core.space import Choice, GraphSpace, Op
from naslib_core.space.encodings import OneHot, Ordinal, Paths, Statistics, WeisfeilerLehman
from naslib_core.space.encodings.paths import MOST_PATHS
from naslib_core.space.rows import RowSpace, pack
from naslib_spaces.nasbench201 import NasBench201

SPACES = ["nasbench201", "nasbench-graph", "nasbench101", "nasbench-macro", "darts", "nasbench-nlp"]


def sampled(name, count=40):
    space, rng = nas.get_space(name), np.random.default_rng(3)
    return space, [space.sample(rng) for _ in range(count)]


def walks(graph):
    """Yield each path that no zero cuts: its input's number, and where its ops are."""
    for number, start in enumerate(graph.graph["inputs"]):
        for end in graph.graph["outputs"]:
            for nodes in nx.all_simple_paths(graph, start, end):
                ops = [(start, graph.nodes[start].get("op"))]
                for edge in nx.utils.pairwise(nodes):
                    ops += [(edge, graph.edges[edge].get("op"))]
                    ops += [(edge[1], graph.nodes[edge[1]].get("op"))]
                if not any(op and op.zero for _, op in ops):
                    yield number, [(place, op) for place, op in ops if op and not op.identity]


def gram(bags):
    return [[sum(one[key] * other[key] for key in one) for other in bags] for one in bags]


@pytest.mark.parametrize("name", SPACES)
def test_paths_are_those_of_a_walk_of_the_graph(name):
    space, batch = sampled(name)
    bags = [
        Counter({(start, *(op for _, op in ops)) for start, ops in walks(space.graph(a))})
        for a in batch
    ]
    encoded = Paths(space)(batch)
    assert encoded.shape[1] == len(set().union(*bags))
    assert (encoded @ encoded.T).tolist() == gram(bags)


@pytest.mark.parametrize("name", SPACES)
def test_statistics_are_those_of_a_walk_of_the_graph(name):
    space, batch = sampled(name)
    statistics = Statistics(space)
    parts = statistics.parts(batch)

    def kinds(ops):
        ops = [op for _, op in ops]
        return [*map(ops.count, statistics.ops), sum(op.parametric for op in ops), len(ops)]

    for row, architecture in enumerate(batch):
        paths = [ops for _, ops in walks(space.graph(architecture))]
        on_paths = np.array([kinds(ops) for ops in paths or [[]]])
        assert parts["counts"][row].tolist() == kinds({step for ops in paths for step in ops})
        assert parts["most"][row].tolist() == on_paths.max(axis=0).tolist()
        assert parts["fewest"][row].tolist() == on_paths.min(axis=0).tolist()
        assert parts["average"][row] == pytest.approx(on_paths.mean(axis=0))
        expected = [min(len(paths), 1), np.log1p(len(paths)), paths.count([])]
        assert parts["shape"][row, :3] == pytest.approx(expected)


def test_links_bridge_identities():
    space = nas.get_space("nasbench-graph")
    statistics = Statistics(space)
    names = [op.name for op in statistics.ops]
    parts = statistics.parts([space.parse("0122 gcn skip gin fc")])
    pairs = np.argwhere(parts["pairs"].reshape(len(names), -1))
    assert [(names[a], names[b]) for a, b in pairs] == [("gcn", "gin"), ("gcn", "fc")]
    assert [names[i] for i in np.flatnonzero(parts["first"][0, :-2])] == ["gcn"]
    assert [names[i] for i in np.flatnonzero(parts["last"][0, :-2])] == ["gin", "fc"]


def test_weisfeiler_lehman_counts_the_trees_of_ancestors():
    space, batch = sampled("nasbench101")

    def tree(graph, node, depth):
        label = graph.nodes[node].get("op") or node in graph.graph["inputs"]
        below = (tree(graph, parent, depth - 1) for parent in graph.pred[node]) if depth else ()
        return f"{label}({sorted(below)})"

    for depth, level in enumerate(WeisfeilerLehman(space, depth=3).levels(batch)):
        bags = [Counter(tree(g, node, depth) for node in g) for g in map(space.graph, batch)]
        assert (level @ level.T).tolist() == gram(bags)


@pytest.mark.parametrize("encoding", [Paths, WeisfeilerLehman, Statistics])
def test_cells_that_compute_the_same_are_encoded_alike(encoding):
    space = nas.get_space("nasbench201")
    cells = [
        "|nor_conv_3x3~0|+|none~0|none~1|+|none~0|nor_conv_1x1~1|avg_pool_3x3~2|",
        "|none~0|+|nor_conv_3x3~0|nor_conv_3x3~1|+|none~0|none~1|nor_conv_1x1~2|",
        "|nor_conv_1x1~0|+|none~0|none~1|+|none~0|nor_conv_3x3~1|none~2|",
    ]
    first, same, reversed_ = encoding(space)([space.parse(cell) for cell in cells]).tolist()
    assert first == same
    assert first != reversed_


def test_op_names_mean_nothing():
    space, batch = sampled("nasbench201")
    names = ["skip_connect", "none", "max_pool", "zero", "conv"]
    ops = space.choices[0].values
    renamed = NasBench201(
        tuple(
            Op(name, zero=op.zero, identity=op.identity, parametric=op.parametric)
            for name, op in zip(names, ops, strict=True)
        )
    )
    assert np.array_equal(Statistics(space)(batch), Statistics(renamed)(batch))


@pytest.mark.parametrize("name", ["nasbench-graph", "nasbench-nlp"])
@pytest.mark.parametrize("encoding", [OneHot, Ordinal, Statistics])
def test_a_row_does_not_depend_on_its_batch_or_on_earlier_calls(name, encoding):
    space, batch = sampled(name, 6)
    encode = encoding(space)
    alone = np.vstack([encode([architecture]) for architecture in reversed(batch)])
    assert np.array_equal(alone[::-1], encode(batch))
    assert encode([]).shape == (0, alone.shape[1])


@pytest.mark.parametrize("name", ["nasbench201", "nasbench101", "darts"])
def test_a_template_spares_the_graphs(name, monkeypatch):
    space, batch = sampled(name)
    encode = Statistics(RowSpace(space, pack(sorted(set(batch)))))
    monkeypatch.setattr(space, "graph", None)
    assert len(encode(batch)) == len(batch)


def test_a_graph_of_its_own_overrules_the_template():
    class Short(NasBench201):
        def graph(self, architecture):
            graph = super().graph(architecture)
            graph.remove_edge(0, 3)
            return graph

    assert Statistics(Short()).parts([(3,) * 6])["counts"][0, -1] == 5


def test_choices_as_one_hot_and_as_a_scale():
    space = GraphSpace.from_choices({"width": [16, 32, 64], "norm": ["a", "b"], "fixed": [1]})
    batch = [(1, 0, 0), (2, 1, 0)]
    assert OneHot(space)(batch).tolist() == [[0, 1, 0, 1, 0, 1], [0, 0, 1, 0, 1, 1]]
    assert Ordinal(space)(batch).tolist() == [[0.5, 0, 0], [1, 1, 0]]


def test_a_choice_of_very_many_values_gets_a_bounded_number_of_columns():
    encoded = OneHot(GraphSpace.from_choices({"seed": range(5_000)}))([(0,), (4_999,)])
    assert np.argwhere(encoded).tolist() == [[0, 0], [1, OneHot.MOST_VALUES - 1]]


def test_truncation_keeps_the_commonest_paths():
    space, batch = sampled("nasbench201")
    counts = np.sort(Paths(space)(batch).sum(axis=0))
    assert np.sort(Paths(space, most=5)(batch).sum(axis=0)).tolist() == counts[-5:].tolist()


def test_a_billion_paths_are_counted_but_not_listed():
    template = nx.DiGraph()
    for block in range(30):
        for branch in "ab":
            op = Choice(f"{branch}{block}", [Op(f"{branch}{block}"), Op("none", zero=True)])
            template.add_node((branch, block), op=op)
            nx.add_path(template, [block, (branch, block), block + 1])
    space, full = GraphSpace(template), [(0,) * 60]
    assert Paths(space)(full).sum() == MOST_PATHS
    assert Statistics(space).parts(full)["shape"][0, 1] == pytest.approx(np.log1p(2**30))
