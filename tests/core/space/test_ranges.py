"""Ranges against decimal arithmetic and the distributions that they promise."""

import math
import tracemalloc
from decimal import Decimal

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import naslib_core as nas
from naslib_core.space import signature_of
from naslib_core.space.encodings import OneHot, Ordinal
from naslib_core.space.rows import RowSpace, pack
from naslib_core.testing import check_space

FINE = [
    nas.Float(0, 1),
    nas.Float(0, 0.99),
    nas.Float(-3, 7),
    nas.Float(1e-4, 1e-1, log=True),
    nas.Float(1e-300, 1e300, log=True),
    nas.Float(-1e300, 1e300),
    nas.Float(1, 1 + 1e-12),
    nas.Float(1, 1 + 1e-12, log=True),
    nas.Float(0.1 + 0.2, math.pi),
    nas.Float(2, 2),
]


@pytest.mark.parametrize("values", FINE, ids=repr)
def test_a_fine_grid_ascends_from_bound_to_bound_and_finds_its_values(values):
    last = len(values) - 1
    drawn = np.random.default_rng(0).integers(len(values), size=300).tolist()
    indices = sorted({0, last, *drawn, *(min(i + 1, last) for i in [0, *drawn])})
    numbers = [values[i] for i in indices]
    assert (numbers[0], numbers[-1]) == (values.low, values.high)
    assert numbers == sorted(set(numbers))
    assert [values.index(number) for number in numbers] == indices


@pytest.mark.parametrize("values", FINE[:4], ids=repr)
def test_a_short_decimal_comes_back_as_it_was_typed(values):
    typed = [float(f"{digits}e{power}") for digits in range(-999, 1000) for power in (-2, -3, -5)]
    inside = [number for number in typed if values.low <= number <= values.high]
    assert len(inside) > 900
    assert [values[values.index(number)] for number in inside] == inside


def test_steps_are_exact_decimals_and_nothing_between_them_is_taken():
    values = nas.Float(-0.3, 0.9, step=0.1)
    assert list(values) == [float(Decimal(n) / 10) for n in range(-3, 10)]
    assert values.index(0.1 + 0.2) == 6
    assert not any(wrong in values for wrong in (0.25, 1.0, math.nan, "0.1", None, False))
    assert list(nas.Int(16, 64, step=16)) == [16, 32, 48, 64]
    assert [n in nas.Int(16, 64, step=16) for n in (32.0, np.int8(48), 33)] == [True, True, False]


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: nas.Float(1, 0), "lower bound comes first"),
        (lambda: nas.Float(0, 1, log=True), "above 0"),
        (lambda: nas.Float(0, math.inf), "finite"),
        (lambda: nas.Float(math.nan, 1), "finite"),
        (lambda: nas.Float("0", 1), "finite number"),
        (lambda: nas.Float(0, 1, step=0.3), r"end at 0\.9 or 1\.2"),
        (lambda: nas.Float(0, 1, step=0), "above 0"),
        (lambda: nas.Float(0, 1, log="yes"), "True or False"),
        (lambda: nas.Int(1, 10, step=2), "end at 9 or 11"),
        (lambda: nas.Int(0.5, 3), "whole number"),
        (lambda: nas.Int(0, 10**12), "larger steps"),
    ],
)
def test_a_faulty_range_is_refused(make, said):
    with pytest.raises(nas.InputError, match=said):
        make()


def test_samples_follow_the_scale():
    space = nas.GraphSpace.from_choices(
        {"x": nas.Float(-1, 3), "lr": nas.Float(1e-4, 1, log=True), "n": nas.Int(1, 9, log=True)}
    )
    rng = np.random.default_rng(0)
    x, lr, n = zip(*(space.values(space.sample(rng)).values() for _ in range(3000)), strict=True)
    assert stats.kstest(x, stats.uniform(-1, 4).cdf).pvalue > 0.001
    assert stats.kstest(lr, stats.loguniform(1e-4, 1).cdf).pvalue > 0.001
    chances = np.diff(stats.loguniform(0.5, 9.5).cdf(np.arange(0.5, 10)))
    assert stats.chisquare(np.bincount(n)[1:], 3000 * chances).pvalue > 0.001


def test_neighbours_are_a_few_strides_near_and_far():
    space = nas.GraphSpace.from_choices({"x": nas.Float(0, 1)})
    near = [space.values(a)["x"] for a in space.neighbors(space.from_values({"x": 0.7}))]
    assert near == pytest.approx(
        [0.25, 0.49, 0.61, 0.665, 0.689, 0.711, 0.735, 0.79, 0.91, 1], 1e-4
    )


def test_encodings_read_a_range_as_a_scale():
    space = nas.GraphSpace.from_choices(
        {"lr": nas.Float(1e-4, 1, log=True), "n": nas.Int(10, 1000, log=True)}
    )
    configs = [{"lr": 1e-4, "n": 1000}, {"lr": 0.1, "n": 100}]
    batch = list(map(space.from_values, configs))
    assert Ordinal(space)(batch) == pytest.approx(np.array([[0, 1], [0.75, 0.5]]), abs=1e-5)
    assert OneHot(space)(batch)[1] == pytest.approx([0.25, 0.75, 0.5, 0.5], abs=1e-5)


def test_a_range_stands_wherever_a_scalar_choice_does():
    template = nx.DiGraph(rate=nas.Float(0, 1))
    template.add_edge("in", "out", present=nas.Choice.present("on"), gain=nas.Int(1, 5))
    template.add_nodes_from(["in", "out"], width=nas.Int(1, 3), k=nas.Choice("k", nas.Int(1, 2)))
    space = nas.GraphSpace(template)
    config = {"in.width": 1, "k": 2, "out.width": 3, "on": True, "gain": 4, "rate": 0.25}
    graph = space.graph(space.from_values(config))
    assert dict(graph.nodes(data=True)) == {"in": {"width": 1, "k": 2}, "out": {"width": 3, "k": 2}}
    assert (graph.edges["in", "out"]["gain"], graph.graph["rate"]) == (4, 0.25)
    check_space(space)
    template.nodes["out"]["op"] = nas.Int(1, 3)
    with pytest.raises(nas.InputError, match="a range is a scalar"):
        nas.GraphSpace(template)


def test_nothing_lists_a_range():
    check_space({"warm-up": nas.Int(0, 3)})
    tracemalloc.start()
    space = nas.GraphSpace.from_choices({"n": nas.Int(0, 10**9), "x": nas.Float(0, 1)})
    check_space(space)
    first = next(space.architectures())
    said = [space.describe(), space.json_schema(), signature_of(space), OneHot(space)([first])]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000
    assert len(repr(said)) < 2000


def test_a_table_s_nearest_row_is_nearest_on_the_scale():
    space = nas.GraphSpace.from_choices({"x": nas.Float(0, 1)})
    rows = RowSpace(space, pack([space.from_values({"x": x}) for x in (0.1, 0.4, 0.5, 0.9)]))
    assert rows.values(rows.repair(space.from_values({"x": 0.8}))) == {"x": 0.9}
    assert [rows.values(a) for a in rows.neighbors(rows.from_values({"x": 0.4}))] == [{"x": 0.5}]
    with pytest.raises(nas.InputError, match="this table lacks it"):
        rows.from_values({"x": 0.8})
