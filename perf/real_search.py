"""What a real search costs, and what it survives.

    python perf/real_search.py [throughput] [cost] [memory] [reopening] [kills]

Trainings are stand-ins that sleep or write a checkpoint. `kills` sends SIGKILL to the
driver or to one of its workers at 20 random moments, and repeats the call when the driver is dead.
"""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import naslib_core as nas

SPACE = {
    "lr": nas.Float(1e-4, 1e-1, log=True),
    "width": nas.Int(16, 256, step=16),
    "optimizer": ["sgd", "adam"],
    "momentum": nas.When({"optimizer": "sgd"}, nas.Float(0.0, 0.99)),
    "blocks": nas.Repeat({"op": ["conv", "depthwise"], "kernel": [3, 5]}, 1, 6),
}


def instant(trial):
    config = trial.config
    return len(config["blocks"]) / 9 - abs(config["lr"] - 0.01) - 1 / config["width"]


def search(train, out, evaluations, **options):
    """Return the seconds that the whole call takes."""
    options = {"method": "random-search", "maximize": True, "progress": False} | options
    began = time.perf_counter()
    nas.search(train, SPACE, budget=nas.Budget(evaluations=evaluations), out=out, **options)
    return time.perf_counter() - began


def in_child(*arguments):
    quiet = os.environ | {"PYTHONWARNINGS": "ignore:resource_tracker"}  # it reports each kill
    return subprocess.Popen([sys.executable, __file__, "child", *map(str, arguments)], env=quiet)


def sleeping(trial):
    time.sleep(1)
    return instant(trial)


def throughput(folder):
    search(instant, folder / "imports", 8, method="graph-bo")
    one, two = (search(sleeping, folder / f"{n}", 40, workers=n, method="graph-bo") for n in (1, 2))
    print(f"40 trainings of a second: {one:.1f} s with one worker, {two:.1f} s with two")
    print(f"{one / two:.2f} times the throughput")


def cost(folder):
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    search(instant, folder / "imports", 1)
    for options in ({}, {"keep": "best"}, {"workers": 2}):
        cpu = sum(os.times()[:4])
        seconds = search(instant, folder / str(len(list(folder.iterdir()))), 1000, **options)
        cpu = sum(os.times()[:4]) - cpu
        print(f"1,000 empty trainings, {options}: {seconds:.1f} ms a trial, {cpu:.1f} of them CPU")

    def objective(trial):
        trial.suggest_int("width", 16, 256, step=16)
        trial.suggest_categorical("optimizer", ["sgd", "adam"])
        return trial.suggest_float("lr", 1e-4, 1e-1, log=True)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage = JournalStorage(JournalFileBackend(str(folder / "optuna.log")))
    began, cpu = time.perf_counter(), time.process_time()
    study = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(1))
    study.optimize(objective, n_trials=1000)
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    print(f"Optuna with a journal file: {seconds:.1f} ms a trial, {cpu:.1f} of them CPU")


def checkpointing(trial):
    if trial.previous:
        (trial.previous / "model").read_bytes()
    (trial.folder / "model").write_bytes(bytes(10 * 2**20))
    return instant(trial)


def child_memory(out, evaluations):
    search(checkpointing, out, int(evaluations), method="asha", epochs=4, keep="best")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(nas.Search(out).trials())} checkpoints of 10 MB: a peak of {peak:.0f} MB")


def memory(folder):
    for evaluations in (5, 50):
        in_child("memory", folder / str(evaluations), evaluations).wait()


def child_reopening(out):
    began = time.perf_counter()
    found = nas.Search(out, budget=nas.Budget(evaluations=1010))
    assert found.best
    assert len(found.trials()) >= 1000
    read = time.perf_counter() - began
    found.ask()
    print(f"read in {read:.2f} s, and the next trial after {time.perf_counter() - began:.2f} s")


def reopening(folder):
    for method in ("regularized-evolution", "tpe", "graph-bo"):
        seconds = search(instant, folder / method, 1000, method=method)
        print(f"{method}, 1,000 trials in {seconds:.1f} s; in a new process: ", end="", flush=True)
        in_child("reopening", folder / method).wait()


def noting(trial):
    """Train a model that shows a wrong resumption, and note each attempt outside the search."""
    with (trial.folder.parents[2] / "attempts").open("a", buffering=1) as attempts:
        told = {e["id"] for e in logged(trial.folder.parents[1]) if e["event"] == "tell"}
        receipts = (trial.folder.parents[1] / ".running").glob(f"{trial.id}-*.json")
        left = any(path.stat().st_size for path in receipts)
        attempts.write(f"start {trial.id} {os.getpid()} {trial.id in told or left}\n")
        epochs = (trial.previous / "model").read_text() if trial.previous else ""
        assert not any(trial.folder.iterdir())
        for _ in range(trial.start, trial.stop):
            epochs += "x"
            (trial.folder / "model").write_text(epochs)
            time.sleep(0.03)
        assert len(epochs) == trial.stop
        attempts.write(f"end {trial.id} {os.getpid()} -\n")
    return instant(trial)


def logged(out):
    return list(map(json.loads, (out / "search.jsonl").read_text().split("\n")[:-1]))


def child_kills(out, workers):
    search(noting, out, 60, method="asha:eta=3", epochs=9, workers=int(workers), keep="best")


def kills(folder):
    rng, notes, out = random.Random(1), folder / "attempts", folder / "search"
    notes.touch()
    driver, killed = in_child("kills", out, 2), Counter()
    while killed.total() < 20:
        seen = notes.stat().st_size
        while notes.stat().st_size == seen and driver.poll() is None:
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 0.25))
        assert driver.poll() is None, "the search ended before the last kill"
        trainer = int(notes.read_text().split()[-2])
        if trainer != driver.pid and rng.random() < 0.6:
            os.kill(trainer, signal.SIGKILL)
            killed["workers"] += 1
        else:
            driver.kill()
            driver.wait()
            killed["drivers"] += 1
            driver = in_child("kills", out, rng.choice([1, 2, 2]))
    assert driver.wait() == 0
    attempts = [line.split() for line in notes.read_text().splitlines()]
    ends = Counter(int(number) for word, number, _, _ in attempts if word == "end")
    trials = nas.Search(out).trials()
    print(f"killed {dict(killed)}; trials: {trials.status.value_counts().to_dict()}")
    print(f"trainings cut short: {len(attempts) - 2 * ends.total()}")
    print(f"started again with a result on disk: {sum(a[3] == 'True' for a in attempts)}")
    print(f"ran to their last line twice: {sum(count > 1 for count in ends.values())}")
    print(f"ran to their last line, but are not in the log: {len(ends.keys() - set(trials.id))}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["child"]:
        globals()[f"child_{sys.argv[2]}"](*sys.argv[3:])
    else:
        for part in sys.argv[1:] or ("throughput", "cost", "memory", "reopening", "kills"):
            with tempfile.TemporaryDirectory() as scratch:
                globals()[part](Path(scratch))
