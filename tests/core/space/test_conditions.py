"""Conditions and repeats against configurations that are listed by hand."""

import itertools
import json
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import naslib_core as nas
from naslib_core.space import as_space, signature_of
from naslib_core.space.encodings import Active, OneHot, Statistics, WeisfeilerLehman
from naslib_core.store.space_json import describe_space, rebuild_space
from naslib_core.testing import check_space
from naslib_core.testing.random_spaces import settings_of

SMALL = {
    "optimizer": ["sgd", "rms", "adam"],
    "momentum": nas.When({"optimizer": ["sgd", "rms"]}, nas.Float(0, 0.5, step=0.5)),
    "nesterov": nas.When({"optimizer": "sgd", "momentum": 0.5}, [False, True]),
    "blocks": nas.Repeat(
        {"op": ["conv", "pool"], "kernel": nas.When({"op": "conv", "wide": True}, [3, 5])}, 0, 2
    ),
    "wide": [False, True],
}


def listed_by_hand():
    heads = [{"optimizer": "adam"}, {"optimizer": "sgd", "momentum": 0.0}]
    heads += [{"optimizer": "rms", "momentum": m} for m in (0.0, 0.5)]
    heads += [{"optimizer": "sgd", "momentum": 0.5, "nesterov": n} for n in (False, True)]
    for head, wide, length in itertools.product(heads, (False, True), range(3)):
        convs = [{"op": "conv", "kernel": k} for k in (3, 5)] if wide else [{"op": "conv"}]
        for blocks in itertools.product([*convs, {"op": "pool"}], repeat=length):
            yield head | {"blocks": list(blocks), "wide": wide}


def random_settings(seed):
    return settings_of(tuple(np.random.default_rng(seed).integers(60, size=200).tolist()))


def test_the_architectures_are_the_configurations():
    space, configs = as_space(SMALL), list(listed_by_hand())
    architectures = list(map(space.from_values, configs))
    assert space.size == len(configs) == len(set(architectures)) == 120
    assert sorted(architectures) == list(space.architectures())
    assert list(map(space.values, architectures)) == configs
    every = itertools.product(*(range(len(choice.values)) for choice in space.choices))
    assert set(map(space.canonical, every)) == set(architectures)


def test_a_constraint_sees_the_nested_values():
    space = nas.GraphSpace.from_choices(
        {"widths": nas.Repeat([1, 2, 3], 1, 3)}, constraints=[lambda v: sum(v["widths"]) == 3]
    )
    found = [space.values(a)["widths"] for a in space.architectures()]
    assert (space.size, sorted(found)) == (4, [[1, 1, 1], [1, 2], [2, 1], [3]])


def test_large_spaces_are_counted_without_listing():
    assert as_space({"b": nas.Repeat({"op": range(7), "k": [3, 5]}, 1, 40)}).size == sum(
        14**length for length in range(1, 41)
    )
    flags = {f"on{i}": [False, True] for i in range(40)}
    flags |= {f"n{i}": nas.When({f"on{i}": True}, nas.Int(1, 10**6)) for i in range(40)}
    assert as_space(flags).size == (10**6 + 1) ** 40
    deep = {"n": nas.Int(1, 10**6), "x": nas.When({"n": nas.Int(11, 20)}, ["a", "b", "c"])}
    assert as_space(deep).size == 10**6 + 20


def test_a_repeat_s_length_is_uniform_and_its_blocks_are_a_chain():
    space = as_space({"blocks": nas.Repeat({"op": ["conv", "pool"], "kernel": [3, 5]}, 1, 12)})
    rng = np.random.default_rng(0)
    samples = [space.sample(rng) for _ in range(1200)]
    lengths = Counter(len(space.values(a)["blocks"]) for a in samples)
    assert stats.chisquare([lengths[n] for n in range(1, 13)]).pvalue > 0.001
    statistics = Statistics(space)
    for architecture, counts in zip(
        samples[:20], statistics.parts(samples)["counts"], strict=False
    ):
        graph, blocks = space.graph(architecture), space.values(architecture)["blocks"]
        (path,) = nx.all_simple_paths(graph, "input", "output")
        nodes = [graph.nodes[node] for node in path[1:-1]]
        assert nodes == [block | {"op": nas.Op(block["op"])} for block in blocks]
        ops = [block["op"] for block in blocks]
        assert counts[:2].tolist() == [ops.count(op.name) for op in statistics.ops]


def test_a_setting_that_comes_into_being_does_not_start_at_its_bound():
    space = as_space(
        {"x": nas.Float(0, 1), "on": [False, True], "y": nas.When({"on": True}, nas.Float(0, 1))}
    )
    starts = [space.from_values({"x": x / 300, "on": False}) for x in range(300)]
    woken = [v["y"] for a in starts for v in map(space.values, space.neighbors(a)) if v["on"]]
    assert stats.kstest(woken, "uniform").pvalue > 0.001
    other, rng = space.from_values({"x": 0, "on": True, "y": 0.75}), np.random.default_rng(0)
    children = [space.values(space.crossover(start, other, rng)) for start in starts]
    assert {child.get("y") for child in children} == {None, 0.75}


def test_an_inactive_choice_is_not_encoded_as_its_first_value():
    space = as_space({"on": [False, True], "k": nas.When({"on": True}, ["a", "b"])})
    batch = [space.from_values({"on": False}), space.from_values({"on": True, "k": "a"})]
    assert OneHot(space)(batch).tolist() == [[1, 0, 0, 0], [0, 1, 1, 0]]
    assert Active(space)(batch).tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize("seed", range(25))
def test_random_settings_keep_the_laws_and_are_stored(seed):
    space, rng = random_settings(seed), np.random.default_rng(seed)
    check_space(space, waive=["size"] * ((space.size or 0) > 2000))
    samples = [space.sample(rng) for _ in range(20)]
    assert [space.from_values(space.values(a)) for a in samples] == samples

    class ByGraph(nas.Space):
        sample, neighbors, is_valid = space.sample, space.neighbors, space.is_valid
        graph, format, parse = space.graph, space.format, space.parse

    if seed < 8:
        expected = WeisfeilerLehman(ByGraph())(samples)
        assert np.array_equal(WeisfeilerLehman(space)(samples), expected)
    if not space.constraints:
        copy = rebuild_space(json.loads(json.dumps(describe_space(space))), space.name)
        assert signature_of(copy) == signature_of(space)
        assert list(map(copy.values, samples)) == list(map(space.values, samples))


def test_a_table_of_such_a_space_opens_without_its_code(tmp_path):
    space = as_space(SMALL | {"n": nas.Int(1, 10**5, log=True)})
    rows = sorted({space.sample(np.random.default_rng(seed)) for seed in range(30)})
    recording = nas.Recording((1,), np.arange(len(rows), dtype=float).reshape(-1, 1, 1))
    table = nas.Table("mine", space, rows, [recording], metric=nas.Metric("value"))
    opened = nas.read_table(nas.write_table(table, tmp_path / "mine.arrow"))
    configs = list(map(space.values, rows))
    assert list(map(opened.space.values, opened.space.architectures())) == configs
    assert opened.score(opened.space.from_values(configs[7])).valid == 7


def test_the_stored_form_of_settings_stays_readable():
    stored = """{"settings": [
     {"key": "n", "when": [], "block": null, "choice": {"name": "n", "ordered": true,
      "values": {"range": "Int", "low": 1, "high": 3, "log": false, "step": 1}}},
     {"key": "k", "when": [["n", [2, 3]]], "choice": {"name": "k", "ordered": true,
      "values": {"range": "Int", "low": 1, "high": 2, "log": false, "step": 1}},
      "block": [{"key": "", "when": [], "block": null,
       "choice": {"name": "k.0", "values": ["a", "b"], "ordered": false}}]}]}"""
    space = rebuild_space(json.loads(stored), "old")
    assert (space.size, space.values((2, 1, 1, 0))) == (13, {"n": 3, "k": ["b", "a"]})


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"momentum": 0.5}, "momentum does not apply with this optimizer"),
        ({"optimizer": "sgd"}, "lack momentum"),
        ({"optimizer": "adamw"}, "did you mean 'adam'"),
        ({"wdie": True}, "unknown setting 'wdie'; did you mean 'wide'"),
        ({"wide": 1}, "wide=1 is not one of"),
        ({"blocks": [{"op": "pool"}] * 3}, "list of 0 to 2 blocks"),
        ({"blocks": 1}, "list of 0 to 2 blocks"),
        ({"blocks": ["pool"]}, "blocks.0 must be a dict"),
        ({"optimizer": "rms", "momentum": 0.25}, "momentum=0.25 is not in Float"),
    ],
)
def test_wrong_values_are_named(change, said):
    with pytest.raises(nas.InputError, match=said):
        as_space(SMALL).from_values({"optimizer": "adam", "blocks": [], "wide": True} | change)


def test_text_names_exactly_the_active_settings():
    space = as_space(SMALL)
    text = "optimizer=adam|blocks=1|wide=False|blocks.0.op=conv"
    assert space.format(space.parse(text)) == text
    for wrong, said in [
        (f"{text}|momentum=0", "has no momentum"),
        (text[:-17], "lacks blocks.0.op"),
    ]:
        with pytest.raises(nas.InputError, match=said):
            space.parse(wrong)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"m": nas.When({"o": "a"}, [1]), "o": ["a"]}, "no earlier or outer setting"),
        ({"o": ["sgd"], "m": nas.When({"o": "sdg"}, [1])}, "cannot hold"),
        ({"o": ["sgd"], "m": nas.When({"o": []}, [1])}, "cannot hold"),
        ({"n": nas.Int(1, 9), "m": nas.When({"n": (2, 5)}, [1])}, "bounds or two values"),
        (
            {"o": [1, 2], "m": nas.When({"o": 1}, [1]), "k": nas.When({"o": 2, "m": 1}, [1])},
            "contradict",
        ),
        ({"b": nas.Repeat(nas.Repeat(nas.Repeat([1, 2], 1, 999), 1, 999), 1, 999)}, "unfolds"),
        ({"b": nas.Repeat({}, 1, 2)}, "needs settings"),
        ({"b": nas.Repeat([1, 2], 1, 2), "b.0": [1]}, "rename"),
    ],
)
def test_faulty_settings_are_refused(settings, said):
    with pytest.raises(nas.InputError, match=said):
        as_space(settings)


def test_the_schema_admits_exactly_the_configurations():
    jsonschema = pytest.importorskip("jsonschema")
    space, configs = as_space(SMALL), list(listed_by_hand())
    jsonschema.Draft202012Validator.check_schema(space.json_schema())
    validator = jsonschema.Draft202012Validator(space.json_schema())
    extras = [{}, {"momentum": 0.5}, {"nesterov": True}, {"wide": False}, {"wide": True}]
    extras += [{"optimizer": "sgd"}, {"blocks": [{"op": "pool", "kernel": 3}]}, {"other": 1}]
    for config, extra in itertools.product(configs[::2], extras):
        assert validator.is_valid(config | extra) == (config | extra in configs)


@pytest.mark.parametrize("seed", range(10))
def test_the_schema_agrees_with_from_values_on_mixed_up_settings(seed):
    jsonschema = pytest.importorskip("jsonschema")
    space, rng = random_settings(seed), np.random.default_rng(seed)
    validator = jsonschema.Draft202012Validator(space.json_schema())
    configs = [
        json.loads(json.dumps(space.values(space.sample(rng)), default=str)) for _ in "x" * 9
    ]
    assert all(map(validator.is_valid, configs))
    for first, second in itertools.pairwise(configs):
        for mixed in (first | {key: value} for key, value in second.items()):
            try:
                fits = space.from_values(mixed) is not None
            except nas.InputError as error:
                fits = "constraint" in str(error)
            assert validator.is_valid(mixed) == fits
