"""The hash by which a method is known if it cannot be replayed: every edit changes it."""

import importlib.util
import itertools
import sys

import pytest

import naslib_core as nas
from naslib_core.harness import method_record

MODULE = """
import argparse, collections, dataclasses, fractions, pathlib, types
import numpy as np, pydantic, naslib_core as nas
from dataclasses import dataclass

class Helper:
    def __init__(self, k):
        self.k = k
    def get(self):
        return self.k
def explore(): pass
def exploit(): pass
{above}

class Mine(nas.Optimizer):
    {inside}
    def ask(self):
        {used}
        return nas.Trial(self.space.sample(self.rng))
"""


def source_hash(optimizer):
    return method_record.source_hash(nas.Method(optimizer))


@pytest.fixture
def define(tmp_path, monkeypatch):
    numbers = itertools.count()

    def define(above="", used="pass", inside=""):
        path = tmp_path / f"mine_{next(numbers)}.py"
        path.write_text(MODULE.format(above=above, used=used, inside=inside))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, path.stem, module)
        spec.loader.exec_module(module)
        return module

    return define


@pytest.mark.parametrize(
    "above",
    [
        "x = argparse.Namespace(k=?)",
        "x = types.SimpleNamespace(k=types.SimpleNamespace(k=?))",
        "x = Helper(?)",
        "x = Helper(?).get",
        "x = [Helper(?)]",
        "@dataclass(slots=True)\nclass Knobs:\n k: int\nx = Knobs(?)",
        "@dataclass(slots=True)\nclass x:\n k: int = ?",
        "@dataclass\nclass x:\n k: list = dataclasses.field(default_factory=lambda: [?])",
        "class x(pydantic.BaseModel):\n k: int = ?",
        "class Knobs(pydantic.BaseModel):\n k: int\nx = Knobs(k=?)",
        "x = fractions.Fraction(1, ?)",
        "x = pathlib.Path('weights/?.npy')",
        "x = collections.deque([?])",
        "x = {(0, ?)}",
        "_weights = [?]\ndef x(): return _weights",
        "x = [None, np.argmax, np.argmin][?]",
        "x = [explore, exploit, [None, explore, exploit][?]]",
        "x = nas.Method('regularized-evolution', population=?0)",
    ],
)
def test_an_edit_of_a_value_that_the_method_names_changes_the_hash(define, above):
    one, same, other = (source_hash(define(above.replace("?", k), "x.k").Mine) for k in "112")
    assert one == same != other


@pytest.mark.parametrize(
    "pair", [("max", "min"), ("staticmethod(np.mean)", "staticmethod(np.median)"), ("set", "list")]
)
def test_a_library_function_or_class_as_an_attribute_counts_by_its_name(define, pair):
    one, other = (source_hash(define(inside=f"pick = {name}").Mine) for name in pair)
    assert one != other


def test_arguments_that_the_method_does_not_name_may_change(define):
    above = "args = argparse.Namespace(k=1, seeds={})"
    one, other = (source_hash(define(above.format(n), "args.k").Mine) for n in (30, 60))
    assert one == other


def test_a_file_edited_after_its_import_does_not_lend_its_hash_to_the_old_code(define, tmp_path):
    loaded = define(used="print(1)")
    (tmp_path / "mine_0.py").write_text(MODULE.format(above="", used="print(2)", inside=""))
    assert source_hash(loaded.Mine) != source_hash(define(used="print(2)").Mine)


def test_values_that_lead_back_to_themselves_or_nest_deeply_are_hashed(define):
    above = "x = Helper(0)\nx.k = ring = [x, 1]\nfor _ in range(5000): x = Helper(x)"
    one, other = (source_hash(define(above, "x, ring").Mine) for _ in range(2))
    assert one == other
