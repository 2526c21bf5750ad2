"""Every registered space, method and benchmark keeps the laws, whenever it was added.

NASLIB_TEST_EFFORT=10 tries ten times as many examples.
"""

import itertools
import os
import runpy
import shutil
from pathlib import Path

import pytest

import naslib_core as nas
import release_files as files
from naslib_core.registry import catalog
from naslib_core.testing import check_benchmark, check_optimizer, check_space
from tiny_live import benchmarks_for

EFFORT = int(os.environ.get("NASLIB_TEST_EFFORT", "1"))
ANNEALING = Path(__file__).parents[1] / "contrib/naslib-annealing/src/naslib_annealing/method.py"
BOOSTERS = Path(__file__).parent / "benchmarks/old_boosters"

WITHOUT_TRAINING = {"choices", "fidelities", "objectives", "parameters", "sources"}
FETCHED = ("nasbench201", "nas-hpo", "nasbench-nlp", "nasbench-macro")
NEED_A_FILE = {"surrogate", "nas-hpo/live"}
SHORT = {"epochs": 2, "train_examples": 8, "valid_examples": 8, "batch_size": 8}


def names(kind):
    return [entry.name for entry in catalog().entries(kind)]


def benchmarks(*, live):
    entries = catalog().entries("benchmark")
    return [e.name for e in entries if ("live" in e.offers) == live and e.name not in NEED_A_FILE]


def test_every_plugin_is_sound():
    assert [plugin for plugin in catalog().plugins if plugin.problems] == []
    for kind in ("space", "method", "benchmark", "data"):
        assert {entry.fault(load=True) for entry in catalog().entries(kind)} == {None}


@pytest.mark.parametrize("name", names("space"))
def test_space(name):
    check_space(name, effort=EFFORT)


@pytest.mark.parametrize("name", names("method"))
def test_method(name):
    if name == "smac" and EFFORT == 1:
        pytest.skip("SMAC takes minutes; set NASLIB_TEST_EFFORT=2")
    trains = nas.Method(name).needs - WITHOUT_TRAINING
    check_optimizer(name, benchmarks=benchmarks_for(name) if trains else (), effort=EFFORT)


@pytest.fixture(scope="module")
def releases(real_data, fetch, data_cache, tmp_path_factory):
    """A cache with every table: fetched, or imported from real values in its release's layout."""
    folder = tmp_path_factory.mktemp("conformance")
    files.copy_fetched(fetch, data_cache, folder, [*FETCHED, *files.REPOSITORIES])
    nas.get_benchmark("accel-nasbench/imagenet-surrogate")  # fitted once, in the shared cache
    shutil.copytree(data_cache / "surrogates", folder / "surrogates")
    cells = itertools.islice(files.reference_rows(real_data, "nasbench101_30k"), 2_000)
    logs = dict(itertools.islice(files.nlp_logs(real_data).items(), 30))
    models = {
        f"nb_models/{kind}_v1.0/surrogate_model.model": (BOOSTERS / f"{file}.pickle").read_bytes()
        for kind, file in (("xgb", "xgboost_0"), ("lgb_runtime", "lightgbm"))
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NASLIB_DATA", str(folder))
        files.import_release("nasbench101", files.write_nasbench101(folder / "101", cells))
        files.import_release("nasbench301", files.write_tar(folder / "301.tar", models))
        files.import_release("nats-size", files.nats_folder(real_data, "sss"))
        files.import_release("nasbench-nlp", files.write_nlp(folder / "logs.zip", logs))
    return folder


def opened(name, **settings):
    """Return the benchmark or, once it has said how to get its data, nothing."""
    try:
        return nas.get_benchmark(name, **settings)
    except nas.MissingDataError as error:
        message = str(error)
    assert "naslib data" in message
    return None


@pytest.mark.parametrize("name", benchmarks(live=False))
def test_table_and_that_annealing_runs_on_it_unchanged(name, releases, monkeypatch):
    monkeypatch.setenv("NASLIB_DATA", str(releases))
    table = nas.get_benchmark(name)  # a new table's data goes into `releases`
    check_benchmark(table, effort=EFFORT)
    annealing = runpy.run_path(str(ANNEALING))["SimulatedAnnealing"]
    budget = nas.Budget(evaluations=20)
    results = nas.compare(annealing, table, seeds=1, budget=budget, baselines=False, progress=False)
    assert results.final()[["status", "evaluations"]].to_numpy().tolist() == [["ok", 20]]


@pytest.mark.parametrize("name", benchmarks(live=True))
def test_live_benchmark(name):
    built_in = catalog().find("benchmark", name).reference.startswith("naslib_torch.")
    benchmark = opened(name, **(SHORT if built_in else {}))
    if benchmark is None:
        return
    if built_in and "width" not in benchmark.family.ignores:
        benchmark = opened(name, **SHORT, width=4)
    check_benchmark(benchmark, secrets=[benchmark._data.test] if built_in else [])


@pytest.mark.parametrize("name", sorted(NEED_A_FILE))
def test_benchmark_of_a_users_file_says_how_to_name_it(name):
    with pytest.raises(nas.InputError, match="FILE"):
        nas.get_benchmark(name)


def test_annealing_takes_under_forty_lines():
    assert len(ANNEALING.read_text(encoding="utf-8").splitlines()) < 40
