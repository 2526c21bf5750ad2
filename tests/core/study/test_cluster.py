"""Studies on a real Dask scheduler and real workers, on loopback."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

import naslib_core as nas
from naslib_core.execution import cluster, provenance, worker
from naslib_core.harness.testbed import Testbed
from naslib_core.store.manifest import Protocol
from toy_tables import run, toy_table

DASK = [sys.executable, "-m", "dask"]
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextlib.contextmanager
def started(*arguments, cwd, **variables):
    process = subprocess.Popen(
        [*DASK, *arguments, *LOCAL], cwd=cwd, env=os.environ | variables, stderr=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    from distributed import Client

    folder = tmp_path_factory.mktemp("scheduler")
    with started("scheduler", "--port", "0", "--scheduler-file", "at.json", cwd=folder) as process:
        address = None
        while address is None and process.poll() is None:
            time.sleep(0.1)
            with contextlib.suppress(OSError, ValueError):
                address = json.loads((folder / "at.json").read_text())["address"]
        with Client(address, set_as_default=False) as connected:
            yield connected


@contextlib.contextmanager
def workers(client, folder, *environments):
    with contextlib.ExitStack() as stack:
        command = ["worker", client.scheduler.address, "--nthreads", "1", "--no-nanny"]
        processes = [stack.enter_context(started(*command, cwd=folder, **e)) for e in environments]
        client.wait_for_workers(len(processes), timeout=120)
        yield processes
    while client.nthreads():
        time.sleep(0.05)


class Slow(nas.Optimizer):
    def setup(self):
        time.sleep(0.05)

    def ask(self):
        return nas.Trial(self.space.sample(self.rng))


def test_a_study_that_loses_a_worker_equals_the_local_one(client, tmp_path):
    methods = [nas.Method(Slow, label=f"slow {n}") for n in range(6)]
    out = tmp_path / "study"
    with workers(client, tmp_path, {}, {}) as (doomed, _):

        def kill_midway():
            while not list(out.glob("shards/*.parquet")):
                time.sleep(0.01)
            doomed.send_signal(signal.SIGKILL)

        threading.Thread(target=kill_midway, daemon=True).start()
        remote = run(methods, toy_table(), seeds=8, out=out, scheduler=client.scheduler.address)
        assert doomed.poll() == -signal.SIGKILL
    assert remote.trials().equals(run(methods, toy_table(), seeds=8).trials())


def test_workers_without_the_data_or_with_other_versions_contribute_nothing(
    client, fetch, tmp_path
):
    fetch("nasbench201")
    other = tmp_path / "site" / "scipy-0.1.dist-info"
    other.mkdir(parents=True)
    (other / "METADATA").write_text("Metadata-Version: 2.1\nName: scipy\nVersion: 0.1\n")
    unfit = [{"NASLIB_DATA": str(tmp_path / "empty")}, {"PYTHONPATH": str(other.parent)}]
    with (
        workers(client, tmp_path, *unfit),
        pytest.warns(UserWarning, match="is left out"),
        pytest.raises(nas.InputError, match="no Dask worker can run") as refusal,
    ):
        run("random-search", "nasbench201/cifar10", seeds=4, out=tmp_path / "s", scheduler=client)
    assert "naslib data fetch nasbench201" in str(refusal.value)
    assert "scipy 0.1" in str(refusal.value)
    assert not list(tmp_path.glob("s/shards/*"))


def test_an_adaptive_cluster_grows_from_no_workers():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=0, **options) as local, Client(local) as client:
        local.adapt(minimum=0, maximum=1, interval="100ms")
        there = run("local-search", seeds=3, scheduler=client).trials()
    assert there.equals(run("local-search", seeds=3).trials())


def test_a_worker_with_other_data_refuses_the_batch():
    protocol = Protocol(budget=nas.Budget(evaluations=1))
    sent = Testbed(nas.get_benchmark("nasbench-graph/proteins"), protocol, by_name=True)
    reopen, (name, fingerprint, *rest) = sent.__reduce__()
    assert reopen(name, fingerprint, *rest).benchmark.fingerprint == fingerprint
    with pytest.raises(nas.InputError, match="the worker has other data"):
        reopen(name, "0" * 16, *rest)


def test_an_address_that_nobody_answers_is_refused_before_anything_is_written(
    tmp_path, monkeypatch
):
    import socket

    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(nas.InputError, match="no Dask scheduler answers"):
            run("random-search", out=tmp_path / "study", scheduler=address)
    assert not list(tmp_path.iterdir())


def test_each_worker_of_a_machine_gets_one_gpu(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(provenance, "gpus", lambda: ("a", "b"))
    assert [worker.gpu_for(number) for number in range(3)] == ["0", "1", "0"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    assert [worker.gpu_for(number) for number in range(2)] == ["5", "7"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert worker.gpu_for(0) is None
