"""Searches in child processes and on Dask, and what happens when one of them dies."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import naslib_core as nas
from naslib_core.searching import work
from toy_search import course, search, train


def test_workers_train_at_once_from_a_closure_and_their_deaths_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    offset = 100

    def risky(trial):
        (tmp_path / f"began {trial.id}").touch()
        while trial.id <= 2 and not (tmp_path / f"began {3 - trial.id}").exists():
            time.sleep(0.01)
        if trial.id == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            (trial.folder / "half a model").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if trial.id == 4:
            os._exit(9)
        return {"value": train(trial) + offset, "gpu": int(os.environ["CUDA_VISIBLE_DEVICES"])}

    with pytest.warns(UserWarning, match=r"1 of 6 trainings failed \(its process ended 2 times"):
        trials = search(tmp_path / "out", 6, risky, workers=2).trials()
    assert list(trials.status) == ["ok"] * 3 + ["failed"] + ["ok"] * 2
    assert set(trials.gpu[:2]) == {4, 7}
    assert trials.value.min() > offset


def test_what_cannot_be_sent_is_refused_with_the_remedy(tmp_path):
    lock = threading.Lock()
    with pytest.raises(nas.InputError, match=r"train cannot be sent.*workers=1"):
        search(tmp_path / "out", 2, lambda trial: lock.locked() + 0.5, workers=2)
    assert not (tmp_path / "out").exists()


SCRIPT = """
import os, signal, sys
import naslib_core as nas
import toy_search

def train(trial):
    print(trial.id, flush=True)
    return toy_search.train(trial)

def record(self, number, *rest, original=nas.Search._record):
    if number == 5:
        os.kill(os.getpid(), signal.SIGKILL)
    original(self, number, *rest)

nas.Search._record = record
toy_search.search(sys.argv[1], 6, train, method="asha:eta=2", epochs=2)
"""


def test_a_result_that_the_killed_driver_never_logged_is_adopted(tmp_path):
    paths = os.pathsep.join(sys.path)
    command = [sys.executable, "-c", SCRIPT, tmp_path / "a"]
    died = subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True)
    assert (died.returncode, died.stdout.split()[-1]) == (-signal.SIGKILL, b"5")
    assert "stopped" in str(nas.Search(tmp_path / "a"))
    trained, options = [], {"method": "asha:eta=2", "epochs": 2}
    found = search(tmp_path / "a", 6, lambda t: trained.append(t.id) or train(t), **options)
    assert trained[0] == 6
    assert course(found) == course(search(tmp_path / "b", 6, **options))
    assert all((Path(folder) / "model").exists() for folder in found.trials().folder)


def test_a_second_driver_is_refused(tmp_path):
    def intruding(trial):
        with pytest.raises(nas.InputError, match="another process is running the search"):
            search(tmp_path, 1)
        return train(trial)

    assert search(tmp_path, 1, intruding).best.id == 1


def test_a_pending_trial_whose_checkpoint_was_deleted_is_not_trained_from_nothing(tmp_path):
    options = {"method": "asha:eta=2", "epochs": 2}
    with pytest.raises(ZeroDivisionError):
        search(tmp_path, 4, lambda trial: train(trial) / (not trial.start), **options)
    (trial,) = nas.Search(tmp_path).pending()
    (trial.previous / "model").unlink()
    with pytest.raises(nas.InputError, match="has been emptied; restore it"):
        search(tmp_path, 4, **options)


def test_a_worker_that_finds_no_folder_or_another_says_so(tmp_path):
    stored = work.StoredTraining.write(work.Portable(None, "train"), tmp_path / "trainer")
    for change in (lambda: stored.path.write_bytes(b"another search's"), stored.path.unlink):
        change()
        with pytest.raises(nas.InputError, match="a file system that all workers share"):
            stored.get()


def test_a_dask_cluster_trains_with_as_many_workers_as_it_has_threads(tmp_path):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(1, threads_per_worker=2, **options) as cluster, Client(cluster) as client:
        found = search(tmp_path, 6, method="asha:eta=2", epochs=2, scheduler=client)
    lines = list(map(json.loads, (tmp_path / "search.jsonl").read_text().splitlines()))
    assert [line["event"] for line in lines[:4]] == ["begin", "plan", "ask", "ask"]
    assert set(found.trials().status) == {"ok"}
    assert (found.best.folder / "model").read_text() == "0 1 "
