"""Devices other than the CPU. No test here has met a GPU: they use stand-ins."""

import json
import os
import subprocess
import sys
from pathlib import Path

import filelock
import pytest
import torch

import naslib_core as nas
from naslib_core.execution import cluster, provenance, worker
from naslib_torch import devices
from toy_training import toy

CUDA, GIB = torch.device("cuda"), 2**30


def test_a_simulated_device_gives_the_results_of_the_cpu_without_a_copy_in_any_step():
    script = Path(__file__).parents[1] / "simulated_device.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    for name, (here, there) in results.items():
        assert there == pytest.approx(here, rel=1e-3), name
    assert results["crossings"] == [0, 0]


def test_a_missing_device_is_refused_only_where_it_is_needed(tmp_path):
    benchmark, options = toy(device="cuda:99"), {"budget": nas.Budget(evaluations=1)}
    assert benchmark.fingerprint == toy().fingerprint
    assert benchmark.measurer()((0, 0)) == toy().measurer()((0, 0))
    assert "supernet" in benchmark.trainer_factory(3)(nas.benchmark.Meter(), 0).offers
    for each in (benchmark, "minibench/mnist1d:device=cuda:99"):
        with pytest.raises(nas.InputError, match="try device=cpu"):
            nas.compare([], each, seeds=1, out=tmp_path / "study", **options)
    with pytest.raises(nas.InputError, match="try device=cpu"):
        nas.search(benchmark, out=tmp_path / "search", **options)
    assert not [*tmp_path.iterdir()]


def test_builds_of_one_version_of_torch_can_work_together():
    def having(version):
        return provenance.environment().model_copy(update={"libraries": {"torch": version}})

    assert not cluster._differences(having("2.9.0+cpu"), having("2.9.0+cu128"))
    assert cluster._differences(having("2.9.0+cpu"), having("2.9.1+cu128"))


@pytest.mark.parametrize(
    ("lists", "taken"),
    [(["1,2,0", "0,1,2", "2,0,1"], ["1", "0", "2"]), (["4,6"] * 3, ["4", "6", "4"])],
)
def test_dask_workers_take_different_gpus_whether_or_not_their_lists_are_rotated(
    lists, taken, monkeypatch, tmp_path
):
    monkeypatch.setenv("NASLIB_DATA", str(tmp_path))
    claims = []
    for visible in lists:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        claims.append(cluster._own_gpu.__wrapped__())
    assert [gpu for gpu, _ in claims] == taken


def test_a_worker_finds_a_numbered_gpu_among_those_of_its_machine(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    for name, value in worker.Worker(worker.gpu_for(0), 1)._variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    assert (devices._among_visible(CUDA), os.environ["CUDA_VISIBLE_DEVICES"]) == (CUDA, "5")
    assert devices._among_visible(torch.device("cuda:1")) == torch.device("cuda:0")
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "7"


def test_a_second_process_on_a_gpu_is_warned(monkeypatch, tmp_path):
    monkeypatch.setenv("NASLIB_DATA", str(tmp_path))
    first = devices._claim.__wrapped__("one")
    assert isinstance(first, filelock.BaseFileLock)
    with pytest.warns(UserWarning, match="several processes train on one GPU"):
        devices._claim.__wrapped__("one")


def test_a_gpu_computes_deterministically_and_without_tf32_and_reports_say_so():
    def settings():
        cudnn, exact = torch.backends.cudnn, torch.are_deterministic_algorithms_enabled()
        return exact, cudnn.conv.fp32_precision, torch.backends.cuda.matmul.fp32_precision

    before = settings()
    with devices.repeatable(CUDA):
        assert settings() == (True, "ieee", "ieee")
    assert settings() == before
    assert "no TF32" in toy(device="cuda").card.notes[-1]


@pytest.mark.parametrize(
    "words",
    [
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "MPS backend out of memory (MPS allocated: 17.89 GB, max allowed: 18.13 GB)",
        "CUDA error: out of memory",
    ],
)
def test_a_network_is_blamed_for_a_full_gpu_only_if_no_neighbour_is(words, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (0, 40 * GIB))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 39 * GIB)
    assert devices.too_large(RuntimeError(words), CUDA)
    assert not devices.too_large(RuntimeError("CUBLAS_STATUS_INVALID_VALUE"), CUDA)
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 9 * GIB)
    with pytest.raises(nas.InputError, match="other processes held about 30 of its 40 GiB"):
        devices.too_large(RuntimeError(words), CUDA)
