import importlib.util
import math
from pathlib import Path

import numpy as np
import pytest

import naslib_core as nas
from naslib_benchmarks.cached import table_path
from naslib_core.data import load_pickle

# The key, validation and test accuracy of the best validated; the key and value of the best tested.
PUBLISHED = {
    "cora": (87072, 0.81933, 0.82633, 77016, 0.83133),
    "citeseer": (31144, 0.72800, 0.71033, 47206, 0.71567),
    "pubmed": (30224, 0.81133, 0.75600, 21512, 0.78600),
    "cs": (26503, 0.92133, 0.90586, 21506, 0.91262),
    "physics": (60717, 0.94000, 0.91345, 45155, 0.93005),
    "photo": (30743, 0.94067, 0.92084, 30747, 0.92790),
    "computers": (73033, 0.91900, 0.82033, 20407, 0.85583),
    "arxiv": (83533, 0.73667, 0.71954, 81344, 0.72386),
    "proteins": (74578, 0.85333, 0.76112, 85414, 0.79263),
}


@pytest.mark.parametrize("data_set", PUBLISHED)
def test_every_value_is_the_one_in_the_wheel(data_set):
    table = nas.get_benchmark(f"nasbench-graph/{data_set}")
    space = table.space.unrestricted
    folder = Path(importlib.util.find_spec("nas_bench_graph").origin).parent
    with (folder / "light" / f"{data_set}.bench").open("rb") as file:
        official = load_pickle(file, what=data_set)
    entries = [official.pop(space.key(cell)) for cell in table.space.architectures()]
    assert not official
    assert len(entries) == (2_021 if data_set == "proteins" else 26_206)
    assert table.space.complete
    assert table.final.mean_valid.tolist() == [entry["valid_perf"] for entry in entries]
    assert table.final.mean_test.tolist() == [entry["perf"] for entry in entries]
    assert table.columns["latency"].tolist() == [entry["latency"] for entry in entries]
    counts = [entry["para"] * 1e6 for entry in entries]
    np.testing.assert_allclose(table.columns["parameters"], counts, rtol=0, atol=1e-3)
    fractional = np.count_nonzero(table.columns["parameters"] % 1)
    assert fractional == (1_113 if data_set == "physics" else 0)

    key, valid, test, test_key, best_test = PUBLISHED[data_set]
    assert table.score(space.from_key(key))[:2] == pytest.approx((valid, test), abs=5e-6)
    assert table.score(space.from_key(test_key)).test == pytest.approx(best_test, abs=5e-6)
    assert table.best[:2] == pytest.approx((valid, best_test), abs=5e-6)


@pytest.mark.parametrize(
    ("text", "valid", "test", "parameters"),
    [
        ("0121 gcn gin fc cheb", 0.790000, 0.804667, 765_191),
        ("0112 gcn gin cheb fc", 0.790000, 0.804667, 765_191),
        ("0112 gcn cheb gin fc", 0.787333, 0.800667, 765_191),
        ("0123 gcn skip gcn skip", 0.791333, 0.801667, 502_535),
        ("0000 fc gat sage gcn", 0.760000, 0.774333, 2_102_023),
        ("0000 gat gat gat gat", 0.773333, 0.797000, 1_736_711),
        ("0021 gcn gat fc arma", 0.793333, 0.794000, 1_132_551),
        ("0011 gcn skip skip gat", 0.781333, 0.787000, 568_583),
    ],
)
def test_any_spelling_of_a_network_finds_its_official_entry(text, valid, test, parameters):
    table = nas.get_benchmark("nasbench-graph/cora")
    network = table.space.parse(text)
    assert table.score(network)[:2] == pytest.approx((valid, test), abs=5e-7)
    assert table.measurer()(network) == {"parameters": parameters}


def test_it_claims_neither_times_nor_noise():
    table = nas.get_benchmark("nasbench-graph/proteins")
    assert not table.timed
    assert math.isnan(table.score(table.space.architecture(0)).seconds)
    assert table.noise(table.final_fidelity).startswith("none")


def test_the_first_use_caches_it_and_a_damaged_copy_is_made_again(empty_cache):
    first = nas.get_benchmark("nasbench-graph/proteins")
    path = table_path("nasbench-graph/proteins")
    whole = path.read_bytes()
    path.write_bytes(whole[:-2000])
    assert nas.get_benchmark("nasbench-graph/proteins").fingerprint == first.fingerprint
    assert path.read_bytes() == whole


def test_it_opens_where_the_cache_cannot_be_written(tmp_path, monkeypatch):
    expected = nas.get_benchmark("nasbench-graph/proteins").fingerprint
    (tmp_path / "file").touch()
    monkeypatch.setenv("NASLIB_DATA", str(tmp_path / "file" / "cache"))
    assert nas.get_benchmark("nasbench-graph/proteins").fingerprint == expected
