"""The shipped table is whole, tells networks apart, and is what its pipeline gives."""

import itertools
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

import naslib_core as nas
import naslib_torch
from naslib_core.store.table_file import read_table
from naslib_core.study.trainings import Training, train_curves
from naslib_spaces.minibench import MiniBench
from naslib_spaces.nasbench201 import EDGES
from naslib_torch.data import mnist1d


@pytest.fixture(scope="module")
def table():
    return nas.get_benchmark("minibench/mnist1d")


def test_it_is_complete_and_small(table):
    final = table.final
    assert table.space.complete
    assert final.valid.shape == final.test.shape == final.seconds.shape == (729, 3, 9)
    assert np.isfinite([final.valid, final.test, final.seconds]).all()
    assert table.measures == ("parameters", "multiply_adds")
    assert Path(naslib_torch.__file__).with_name("minibench_mnist1d.arrow").stat().st_size < 2e6


def test_seeds_rank_the_different_networks_alike(table):
    cells = MiniBench()
    rows = sorted({table.space.row(cells.representative(c)) for c in cells.architectures()})
    for first, second in itertools.combinations(table.final.valid[rows, :, -1].T, 2):
        assert 0.8 <= spearmanr(first, second)[0] < 0.99


def test_retraining_gives_the_stored_curves(table):
    """Another processor rounds otherwise, and training amplifies that up to the noise of seeds."""
    live = table.open_pipeline()
    assert json.loads(live.card.pipeline) == json.loads(table.card.pipeline)
    cell = (1, 2, 1, 0, 0, 1)
    row, curves = table.space.row(cell), train_curves(live, Training(cell, 9, 2))
    for found, stored in ((curves.valid, table.final.valid), (curves.test, table.final.test)):
        assert found[-1] == pytest.approx(stored[row, 1, -1], abs=2)
        assert np.abs(found - stored[row, 1]).mean() < 3
    assert curves.measures == table.measurer()(cell)


def test_cells_share_a_representative_exactly_if_they_can_compute_the_same():
    """Each op is an arbitrary function here, and each convolution takes any of the weights."""
    cells, x = MiniBench(), 12345

    def outputs(cell):
        found = set()
        for weights in map(list, itertools.permutations(range(cell.count(1)))):
            nodes = [x, 0, 0, 0]
            for op, (source, target) in zip(cell, EDGES, strict=True):
                function = weights.pop() if op == 1 else -1
                nodes[target] += (
                    pow(nodes[source] + function, 65537, 2**61 - 1) if op else nodes[source]
                )
            found.add(nodes[3])
        return frozenset(found)

    first = {}
    for cell in cells.architectures():
        assert cells.representative(cell) == first.setdefault(outputs(cell), cell)
    assert len(first) == 459


@pytest.mark.parametrize("method", ["asha", "bohb"])
def test_multi_fidelity_methods_run_on_its_curves(method):
    budget = nas.Budget(evaluations=20)
    results = nas.compare([method], ["minibench/mnist1d"], seeds=3, budget=budget, progress=False)
    final = results.final().groupby("method").test.mean()
    fidelities = results.trials(method=method).fidelity
    assert fidelities.min() < fidelities.max() == 9
    assert final[method] > final["random-sampling"]


def test_it_opens_without_torch():
    code = (
        "import sys; sys.modules['torch'] = None; import naslib_core as nas; "
        "print(nas.get_benchmark('minibench/mnist1d').space.size)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "729\n"


def test_the_command_tabulates_a_changed_pipeline_and_attaches_it(tmp_path, naslib):
    name, out = "minibench/mnist1d/live:epochs=2,train_examples=128", tmp_path / "mine.arrow"
    assert naslib("tabulate", name, "--out", out, "--sample", 3, "--seeds", 1).status == 0
    table = read_table(out)
    assert (table.pipeline, table.final.valid.shape) == (name, (3, 1, 2))
    cell = table.space.architecture(1)
    _, printed, _ = naslib(
        "train", out, table.space.format(cell), "--out", tmp_path / "m.pt", "--json"
    )
    assert json.loads(printed)["test"] == table.score(cell).test


def test_generating_the_data_leaves_the_global_generators_alone(monkeypatch):
    from mnist1d import data

    small = data.get_dataset_args()
    small.num_samples = 20
    monkeypatch.setattr(data, "get_dataset_args", lambda: small)

    def states():
        return random.getstate(), str(np.random.get_state()), str(torch.get_rng_state())  # noqa: NPY002

    before = states()
    assert mnist1d._generate()["x"].shape == (16, 40)
    assert states() == before
