"""A live benchmark's fingerprint changes when its results can, and only then."""

import functools

import networkx as nx
import numpy as np
import pytest

import naslib_core as nas
import naslib_torch as nt
from naslib_core.space.rows import RowSpace, pack
from toy_training import diamond, images, text, toy


@pytest.mark.parametrize(
    ("space", "released"),
    [
        ("minibench", "1f4df8d788d74403"),
        ("nasbench201", "26eb06e8462d042d"),
        ("nats-size", "a790e9b2ca68cae1"),
        ("nasbench101", "7d3840d1af0d9996"),
        ("nasbench1shot1-2", "4284da6a3486871a"),
        ("nasbench-macro", "74773cd4fc00f4d7"),
        ("nasbench-nlp", "3f143445d098492c"),
        ("nas-hpo", "5316f2de966a81bd"),
        ("growing", "ef5d4e1105b48d31"),
        ("darts", "465d2a3f7cf22621"),
        ("darts-rnn", "4b645f370128987e"),
        ("robustdarts-s1", "caa2fcb7884a2347"),
    ],
)
def test_built_in_spaces_keep_the_fingerprints_of_the_first_release(space, released):
    data = text() if space in ("nasbench-nlp", "darts-rnn") else images()
    assert nt.live_benchmark(space, data).fingerprint == released


def test_only_changed_results_have_other_fingerprints_than_in_the_first_release(tmp_path):
    assert toy().fingerprint == "7864ab0f239c84c9"
    assert toy(train_examples=16).fingerprint != "a3e9ee4a106beb25"
    x = np.random.default_rng(0).normal(5, 2, (60, 3))
    y = x @ [1, -2, 0.5] + 3
    data = nt.from_tensors((x[:40], y[:40]), (x[40:50], y[40:50]), (x[50:], y[50:]))
    assert nt.live_benchmark("nas-hpo", data).fingerprint != "6fb7b302b6372c01"
    np.savez(tmp_path / "m.npz", x=x, y=y)
    same = nas.get_benchmark(f"nas-hpo/live:data=({tmp_path / 'm.npz'}),epochs=2,train_examples=20")
    assert same.fingerprint == "c0dae547ca631c4d"
    assert same.score((0,) * 9, 1).test == pytest.approx(1.0962485, rel=1e-4)


def chain(edges, constraints=(), kind=nas.GraphSpace):
    template = nx.DiGraph()
    for i in range(edges):
        template.add_edge(i, i + 1, op=nas.Choice(f"op{i}", ["relu", "tanh", "linear", "swish"]))
    return nt.live_benchmark(kind(template, constraints=constraints), images((5,))).fingerprint


def not_all(op):
    return lambda values: set(values.values()) != {op}


@pytest.mark.parametrize("edges", [2, 6, 20])
def test_a_constraint_that_removes_one_architecture_changes_the_fingerprint(edges):
    rules = [[], [not_all("relu")], [not_all("tanh")]]
    prints = [chain(edges, rule) for rule in rules]
    assert len(set(prints)) == 3
    assert chain(edges, [not_all("tanh")]) == prints[2]


class Banning:
    def __init__(self, op):
        self.op, self.calls = op, 0

    def __call__(self, values):
        self.calls += 1
        return set(values.values()) != {self.op}


def through_a_cached_helper(op):
    helper = functools.cache(lambda ops: ops != {op})
    return lambda values: helper(frozenset(values.values()))


def from_a_list(op):
    banned = [{op}]
    return lambda values: set(values.values()) not in banned


def with_a_cache(op):
    cache = {}
    return lambda values: cache.setdefault(str(values), set(values.values()) != {op})


@pytest.mark.parametrize(
    "rule",
    [
        Banning,
        lambda op: Banning(op).__call__,
        lambda op: functools.partial(lambda values, op: set(values.values()) != {op}, op=op),
        through_a_cached_helper,
        from_a_list,
        with_a_cache,
    ],
)
def test_a_constraint_is_known_by_what_it_reads_and_not_by_its_past_calls(rule):
    used = rule("relu")
    used({"op0": "tanh"})
    assert chain(8, [used]) == chain(8, [rule("relu")]) != chain(8, [rule("tanh")])


def test_a_subclass_that_removes_one_architecture_of_many_changes_the_fingerprint():
    class Ruled(nas.GraphSpace):
        def allows(self, architecture):
            return any(architecture)

    assert chain(8, kind=Ruled) != chain(8)


def test_a_constraint_is_not_called_on_all_architectures():
    rule = Banning("relu")
    chain(8, [rule])
    assert rule.calls < 1_000 < 4**8


def test_a_countable_space_is_known_by_its_architectures_and_not_by_its_code():
    class Ruled(nas.GraphSpace):
        def allows(self, architecture):
            return any(architecture)

    assert chain(3, kind=Ruled) == chain(3, [not_all("relu")]) != chain(3)
    assert chain(3, [lambda values: True]) == chain(3)


def test_the_rows_of_a_partial_table_count_as_a_constraint():
    def of(*rows):
        space = RowSpace(diamond(), pack(rows)) if rows else diamond()
        return nt.live_benchmark(space, images()).fingerprint

    assert len({of(), of((0, 0), (0, 1)), of((0, 0), (1, 1))}) == 3
    assert of((0, 0), (0, 1), (1, 0), (1, 1)) == of()
