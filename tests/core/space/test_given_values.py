"""What users write for a setting is applied or refused, and reads alike in every process."""

import itertools
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import naslib_core as nas
from naslib_core.registry import catalog
from naslib_core.space import as_space, signature_of
from naslib_core.space.rows import RowSpace, pack


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"_type": "choice", "_value": [32, 64]}, "only the keys"),
        ({"values": [32, 64]}, "only the keys"),
        ({"min": 0.1, "max": 0.5}, "only the keys"),
        ({"lr": [0.1, 0.01], "momentum": [0, 0.9]}, "only the keys"),
        ([{"_name": "conv", "k": {"_type": "choice", "_value": [3, 5]}}], "not searched"),
        ([0.0, nas.Float(0.1, 0.5)], "not searched"),
        ([{"k": nas.Int(1, 3)}], "not searched"),
        ([stats.uniform()], "not searched"),
        (stats.loguniform(1e-4, 1), "needs a list"),
        ((1e-4, 1e-1), r"nas\.Float.*\[0\.0001, 0\.1\]"),
        ((16, 256), r"nas\.Int.*\[16, 256\]"),
        ((32, 512, 64), "may mean a range"),
        ((1e-4, 1e-1, "log-uniform"), "may mean a range"),
        ((1e-4, 1e-1, True), "may mean a range"),
        (["loguniform", 1e-4, 1e-1], "may mean a range"),
        (("choice", [32, 64]), "may mean a range"),
        (nas.Repeat({"lr": (1e-4, 1e-1)}, 1, 2), "may mean a range"),
        (10, r"\[10\] to fix"),
        ("relu", r"\['relu'\] to fix"),
        (b"ab", "needs a list"),
        (None, "needs a list"),
        (range(10**12), "nas.Int"),
        ({lambda: 1, lambda: 2}, "give a list"),
        ([len, len], "twice"),
        (nas.Choice("other", [1]), "named 'other'"),
    ],
)
def test_what_could_mean_two_things_is_refused(values, said):
    with pytest.raises(nas.InputError, match=said):
        as_space({"x": values})


@pytest.mark.parametrize(
    ("values", "read"),
    [
        ([0.1, 1e-4], (1e-4, 0.1)),
        ((16, 32, 64), (16, 32, 64)),
        ((0.1, 0.01, 0.001), (0.001, 0.01, 0.1)),
        ((True, False), (True, False)),
        (("relu", "gelu"), ("relu", "gelu")),
        ((None, 5, 10), (None, 5, 10)),
        (("sqrt", 0.5, 1.0), ("sqrt", 0.5, 1.0)),
        ([(3, 3), (5, 5)], ((3, 3), (5, 5))),
        ([{"a": 1}, {"a": 2}], ({"a": 1}, {"a": 2})),
        ({"tanh", "elu", None, 10, 9}, (9, 10, None, "elu", "tanh")),
        ({"b": 1, "a": 2}.keys(), ("b", "a")),
        (itertools.chain([3], [1]), (1, 3)),
        (nas.Choice("x", (2, 1)), (2, 1)),
    ],
)
def test_plain_values_are_taken_as_they_are(values, read):
    space = as_space({"x": values})
    assert space.choices[0].values == read
    assert [space.from_values({"x": value}) for value in read] == list(space.architectures())
    assert signature_of(space) == [["x", list(map(str, read))]]


SCRIPT = """
import dataclasses, functools, json, math
import numpy as np
import naslib_core as nas
from naslib_core.space import signature_of

def relu(x): ...
def scaled(factor): return lambda x: factor * x
class Decay:
    def __init__(self, rate): self.rate = rate
    def step(self): ...
@dataclasses.dataclass
class Plan:
    layers: set
    then: object

space = nas.GraphSpace.from_choices({
    "set": {"relu", "gelu", "tanh", "elu"},
    "function": [relu, lambda x: x, lambda x: -x, scaled(2), math.sin, np.tanh, Decay],
    "object": [Decay(0.5), Decay(0.9).step, functools.partial(relu, x=Decay(1)), object()],
    "nested": [frozenset("abc"), (relu, {"x", "y"}), Plan({"p", "q"}, relu), "a at 0x1f"],
})
assert all(space.parse(space.format(a)) == a == space.from_values(space.values(a))
           for a in space.architectures())
parents = nas.Choice.parents("from", {"in", "a", "b"}, count=2)
print(json.dumps(dict(signature_of(space)) | {"from": parents.values}))
"""


def test_text_is_the_same_in_every_process():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", SCRIPT], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second
    assert json.loads(first) == {
        "set": ["elu", "gelu", "relu", "tanh"],
        "function": [
            *("relu", "<lambda>#2", "<lambda>#3", "<lambda>(factor=2)"),
            *("<built-in function sin>", "<ufunc 'tanh'>", "<class '__main__.Decay'>"),
        ],
        "object": [
            *("Decay(rate=0.5)", "<bound method Decay.step of Decay(rate=0.9)>"),
            *("functools.partial(relu, x=Decay(rate=1))", "object()"),
        ],
        "nested": [
            *("frozenset({'a', 'b', 'c'})", "(relu, {'x', 'y'})"),
            *("Plan(layers={'p', 'q'}, then=relu)", "a at 0x1f"),
        ],
        "from": [["a", "b"], ["a", "in"], ["b", "in"]],
    }


def test_a_constraint_is_not_called_on_the_whole_space_to_describe_it():
    calls = []
    settings = {name: range(10) for name in "abcde"}
    space = nas.GraphSpace.from_choices(settings, constraints=[lambda v: not calls.append(v)])
    assert space.known_size is None
    assert "Further rules" in space.describe()
    assert len(calls) == 1
    assert space.size_up_to(100) is None
    assert len(calls) < 150
    odd = nas.GraphSpace.from_choices({"a": range(200)}, constraints=[lambda v: v["a"] % 2])
    assert [odd.size_up_to(most) for most in (10, 99, 100, 500)] == [None, None, 100, 100]
    small = nas.GraphSpace.from_choices({"a": range(9)}, constraints=[lambda v: v["a"] % 2])
    assert (small.known_size, as_space(settings).known_size) == (4, 100_000)


@pytest.mark.parametrize("method", ["random-search", "regularized-evolution", "tpe", "graph-bo"])
def test_a_short_study_does_not_call_a_constraint_on_the_whole_space(method):
    calls = []
    settings = {name: range(10) for name in "abcde"}
    space = nas.GraphSpace.from_choices(settings, constraints=[lambda v: not calls.append(v)])
    benchmark = nas.from_function(space, lambda a, *_: sum(a), name="a", version="1", maximize=True)
    str(nas.compare([method], [benchmark], seeds=1, budget=nas.Budget(evaluations=3)))
    assert 3 <= len(calls) < 5_000


@pytest.mark.parametrize("name", [entry.name for entry in catalog().entries("space")])
def test_every_space_and_its_table_describe_themselves(name):
    space, rng = nas.get_space(name), np.random.default_rng(0)
    rows = RowSpace(space, pack(sorted({space.sample(rng) for _ in range(3)})))
    for described in (space, rows):
        text, schema = described.describe(), json.loads(json.dumps(described.json_schema()))
        assert described.is_valid(described.parse(text.partition("like this: ")[2]))
        assert all(choice.name in text for choice in space.choices)
        assert schema["type"] == ("object" if space.choices else "string")
    assert "Not every architecture" in text
    if space.choices:
        row = rows.sample(rng)
        answer = {
            c.name: schema["properties"][c.name]["enum"][i]
            for c, i in zip(space.choices, row, strict=True)
        }
        assert rows.from_values(answer) == row
