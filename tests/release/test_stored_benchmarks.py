"""Stored surrogates and tables keep opening, and answer what they did when they were written."""

import json
from pathlib import Path

import pytest

import naslib_core as nas
from naslib_benchmarks.surrogate import load_surrogate

HERE = Path(__file__).parent
CHOICES = {
    "op": ["conv", "pool", "skip"],
    "width": [16, 32, 64, 128],
    "rate": [0.1, 0.01, 1e-5, None, (1, 2)],
}
SETTINGS = {
    "op": ["conv", "pool"],
    "kernel": nas.When({"op": "conv"}, [3, 5]),
    "width": nas.Int(16, 256, step=8),
}


def assert_answers_as_recorded(benchmark, file):
    recorded = json.loads(file.with_suffix(".json").read_text())
    assert benchmark.fingerprint == recorded["fingerprint"]
    for text, expected in recorded["answers"].items():
        architecture = benchmark.space.parse(text)
        outcome = benchmark.train(nas.Query(architecture, schedule=10, fidelity=10, draw=3))
        score = benchmark.score(architecture)
        found = [outcome.value, outcome.seconds, score.valid, score.test]
        assert [*found, *outcome.measures.values()] == pytest.approx(
            expected, rel=1e-5, nan_ok=True
        )


def test_a_surrogate_of_the_first_release_with_trees_and_a_network_opens_whole():
    file = HERE / "surrogate-1/choices.npz"
    surrogate = load_surrogate(file, space=nas.GraphSpace.from_choices(CHOICES))
    assert_answers_as_recorded(surrogate, file)
    assert (len(surrogate.trained_on), surrogate.validation[0].count) == (50, 10)


def test_a_surrogate_with_a_range_a_condition_and_a_measure_opens_whole():
    file = HERE / "surrogate-1/settings.npz"
    surrogate = load_surrogate(file, space=nas.GraphSpace.from_choices(SETTINGS))
    assert_answers_as_recorded(surrogate, file)
    assert list(surrogate.measures) == ["latency/cpu"]
    assert "the/other" in surrogate.lineage


def test_a_compressed_table_with_a_range_a_condition_and_a_lineage_opens_whole():
    file = HERE / "table-1/settings.arrow"
    table = nas.read_table(file)
    assert_answers_as_recorded(table, file)
    assert "the/other" in table.lineage
    config = table.space.values(table.space.parse("op=pool|width=80"))
    assert config == {"op": "pool", "width": 80}
