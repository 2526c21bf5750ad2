"""Templates, and spaces restricted to rows, against brute force."""

import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import naslib_core as nas
from naslib_core.space.rows import RowSpace, pack


def wired():
    template = nx.DiGraph()
    template.add_edge("in", "a", op=nas.Choice("first", ["x", "y"]))
    template.add_node("out", parents=nas.Choice.parents("from", ["in", "a"]))
    template.add_edge("a", "out", op=nas.Choice("second", ["x", "y", "z"]))
    template.graph["width"] = nas.Choice("width", [8, 16], ordered=True)
    return nas.GraphSpace(template)


def test_a_choice_on_an_absent_edge_makes_no_new_architecture():
    space = wired()
    vectors = list(itertools.product(*(range(len(c.values)) for c in space.choices)))

    def network(a):
        graph = space.graph(a)
        return graph.graph["width"], frozenset(graph.edges(data="op"))

    assert space.size == len({network(v) for v in vectors}) == len(set(space.architectures())) == 16
    assert all(network(space.canonical(v)) == network(v) for v in vectors)


def test_mutation_draws_a_choice_and_then_another_value_uniformly():
    space = nas.GraphSpace.from_choices({"a": range(2), "b": range(4), "fixed": [1]})
    rng = np.random.default_rng(0)
    counts = Counter(space.mutate((0, 2, 0), rng) for _ in range(6000))
    assert set(counts) == set(space.neighbors((0, 2, 0)))
    observed = [counts[a] for a in [(1, 2, 0), (0, 0, 0), (0, 1, 0), (0, 3, 0)]]
    assert stats.chisquare(observed, [3000, 1000, 1000, 1000]).pvalue > 0.001


def test_text_with_separators_in_it_round_trips():
    space = nas.GraphSpace.from_choices({"a|b": ["x=1", "x%3D1", " y"], "c": [None, 0.5]})
    assert all(space.parse(space.format(a)) == a for a in space.architectures())
    with pytest.raises(nas.InputError, match="it lacks c"):
        space.parse(space.format((0, 0)).partition("|")[0])


def test_repair_keeps_what_the_constraint_allows():
    space = nas.GraphSpace.from_choices(
        {name: range(3) for name in "abcd"}, constraints=[lambda v: v["a"] == v["b"] == v["c"] == 1]
    )
    assert space.size == 3
    assert space.repair((0, 0, 9, 2)) == (1, 1, 1, 2)


@pytest.mark.parametrize(
    ("template", "said"),
    [
        (nx.DiGraph([(0, 1), (1, 0)]), "has a cycle"),
        (nx.DiGraph([(0, 1)]), "holds no Choice"),
        (nx.Graph([(0, 1)]), "DiGraph"),
        (nx.DiGraph([(i, 2, {"op": nas.Choice("op", [i])}) for i in range(2)]), "rename one"),
    ],
)
def test_a_faulty_template_is_refused(template, said):
    with pytest.raises(nas.InputError, match=said):
        nas.GraphSpace(template)


@pytest.mark.parametrize("values", [4, 300])
def test_a_partial_table_keeps_a_method_on_its_rows(values):
    space = nas.GraphSpace.from_choices({name: range(values) for name in "abcd"})
    rng = np.random.default_rng(0)
    rows = sorted({space.sample(rng) for _ in range(40)} | {(values - 1,) * 4, (0,) * 4})
    restricted = RowSpace(space, pack(rows))

    def distance(a, b):
        return sum(x != y for x, y in zip(a, b, strict=True))

    assert [restricted.find(row) for row in rows] == list(range(len(rows)))
    for row in rows:
        near = set(restricted.neighbors(row))
        far = set(rows) - near - {row}
        assert row not in near
        assert restricted.mutate(row, rng) in near <= set(rows)
        assert all(distance(row, n) < distance(row, f) for n in near for f in far)
    for vector in (space.sample(rng) for _ in range(50)):
        assert restricted.is_valid(vector) == (vector in rows)
        nearest = min(distance(vector, row) for row in rows)
        assert distance(vector, restricted.repair(vector)) == nearest
    counts = Counter(restricted.sample(rng) for _ in range(4000))
    assert stats.chisquare([counts[row] for row in rows]).pvalue > 0.001
