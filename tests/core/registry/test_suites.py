"""A pattern or a suite stands for several benchmarks."""

import json
import re
from pathlib import Path

import pytest

import naslib_core as nas
from naslib_core.registry import catalog
from naslib_core.registry.suites import expand_benchmarks

DOCS = Path(__file__).parents[3] / "docs"
NASBENCH201 = ["nasbench201/cifar10", "nasbench201/cifar100", "nasbench201/imagenet16-120"]


@pytest.fixture
def register(monkeypatch):
    def register(name, benchmarks):
        registry = nas.Registry("a test")
        registry.suite(name, benchmarks)
        monkeypatch.setitem(catalog()._entries["suite"], name, registry.entries[0])

    return register


def test_a_pattern_gives_the_matching_names_in_order():
    assert len(expand_benchmarks(["transnas-*/*"])) == 14
    assert expand_benchmarks(["hw-gpt/[sl]", "nmt-hpo/s?-en"]) == [
        *("hw-gpt/l", "hw-gpt/s", "nmt-hpo/so-en", "nmt-hpo/sw-en")
    ]


def test_a_pattern_starts_no_real_training_unless_it_means_to():
    assert expand_benchmarks(["nasbench201/*"]) == NASBENCH201
    assert expand_benchmarks(["nats-size/c*/live:epochs=2"]) == [
        *("nats-size/cifar10/live:epochs=2", "nats-size/cifar100/live:epochs=2")
    ]


def test_overlaps_count_once_and_other_entries_stay():
    others = [Path("a*.arrow"), "run[1].arrow", "surrogate:path=[a].npz", {"path": "*"}, "typo"]
    assert expand_benchmarks(others) == others
    given = ["nasbench201/*", "nasbench201/cifar1*", "nasbench201/cifar10"]
    assert expand_benchmarks(given) == [*NASBENCH201[1:], NASBENCH201[0]]


def test_a_plugins_suite_holds_names_settings_and_patterns(register):
    register("mine", ["hw-gpt/s", "nasbench201/*", "darts/cifar10:epochs=2", "hw-gpt/s"])
    assert expand_benchmarks(["mine"]) == ["hw-gpt/s", *NASBENCH201, "darts/cifar10:epochs=2"]
    register("hw-gpt/s", ["hw-gpt/m"])
    assert expand_benchmarks(["hw-gpt/s"]) == ["hw-gpt/s"]


def test_mistakes_are_named(register):
    with pytest.raises(nas.InputError, match="matches no benchmark; did you mean 'transnas"):
        expand_benchmarks(["transnas/*"])
    register("circular", ["circular"])
    with pytest.raises(nas.InputError, match="of the suite 'circular' matches no benchmark"):
        expand_benchmarks(["circular"])
    with pytest.raises(nas.InputError, match="needs a list of benchmarks' names"):
        register("text", "hw-gpt/s")
    with pytest.raises(nas.InputError, match="is a suite, where one benchmark is needed"):
        nas.get_benchmark("recommended")
    with pytest.raises(nas.InputError, match="did you mean 'recommended'"):
        nas.get_benchmark("recomended")


def test_nothing_that_was_tuned_on_is_recommended(naslib):
    rows = json.loads(naslib("list", "suites", "--json").out)
    suites = {row["name"]: row["benchmarks"] for row in rows}
    assert expand_benchmarks(["recommended", "tuning"]) == suites["recommended"] + suites["tuning"]
    tuned_on = {"nasbench201/cifar10", "nas-hpo/protein", "nasbench-graph/cora"}
    assert tuned_on | {"nasbench-graph/arxiv"} <= set(suites["tuning"])
    section = (DOCS / "benchmarks.md").read_text(encoding="utf-8").split("\n## ")[1]
    shown = re.findall(r"^\| `(\S+/\S+)` ", section, flags=re.MULTILINE)
    assert shown == suites["recommended"] + suites["tuning"]


def test_several_benchmarks_are_described_in_a_row_each(naslib, fetch):
    fetch("nmt-hpo")
    header, _, *rows = naslib("describe", "nmt-hpo/[rz]?-en").out.splitlines()
    names, cells = ([cell.strip() for cell in line.split("|")] for line in (header, rows[0]))
    row, found = dict(zip(names, cells, strict=True)), nas.describe("nmt-hpo/ru-en")
    assert (len(rows), row["Benchmark"], row["Architectures"]) == (2, "nmt-hpo/ru-en", "176")
    gap = (20.23 - found.difficulty[2].valid) / (20.23 - found.valid.median)
    assert (row["Gap at 10"], row["Test tau"]) == (f"{gap:.0%}", "-")
    described = json.loads(naslib("describe", "nmt-hpo/zh-en", "darts-rnn", "--json").out)
    assert [one["kind"] for one in described] == ["table", "space"]
    assert naslib("describe", "nmt-hpo/*", "--plot", "all.png").status == 2
