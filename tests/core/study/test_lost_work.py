"""A finished training is not made twice, and is not kept in memory."""

import os
import signal
import subprocess
import sys
import time
import weakref

import numpy as np
import pytest

import naslib_core as nas
from toy_tables import run, scripted, snapshot


class Weights:
    """A training's state. ``alive`` holds those that are in memory."""

    alive = weakref.WeakSet()  # noqa: RUF012

    def __init__(self, total):
        self.total, self.array = total, np.zeros(1000)
        self.alive.add(self)

    def __reduce__(self):
        return Weights, (self.total,)


class Live(nas.Benchmark):
    """Its values depend on the chain of states. ``faults`` are raised at some trainings."""

    name, fingerprint, metric = "live", "1", nas.Metric("score")
    space = nas.GraphSpace.from_choices({"a": range(500)})
    schedules = (nas.Schedule(9, (1, 3, 9)),)

    def __init__(self, faults=None):
        self.faults, self.calls, self.most_states = faults or {}, 0, 0

    def train(self, query):
        self.calls += 1
        self.most_states = max(self.most_states, len(Weights.alive))
        if self.calls in self.faults:
            raise self.faults[self.calls]
        total = (query.resume.total if query.start else query.draw) * 31 % 1009
        return nas.Outcome(float(total), state=Weights(total + query.architecture[0]))

    def score(self, architecture, seed):
        return nas.Score(1.0, 1.0)


def test_a_retry_goes_on_from_where_each_failed_run_stopped(tmp_path):
    whole = run("random-search", Live(), seeds=3).trials()
    first = run("random-search", Live({20: OSError("a disk hiccup")}), seeds=3, out=tmp_path)
    assert list(first.final().status) == ["ok", "failed", "ok"]
    again = Live()
    assert list(run("random-search", again, seeds=3, out=tmp_path).final().status)[1] == "failed"
    assert (
        run("random-search", again, seeds=3, out=tmp_path, retry_failed=True).trials().equals(whole)
    )
    assert again.calls == 1
    assert not any("journals" in path.parts for path in snapshot(tmp_path))


def test_an_interrupted_rerun_goes_on_when_it_is_repeated(tmp_path):
    options = {"seeds": 3, "out": tmp_path}
    whole = run("random-search", Live(), **options).trials()
    with pytest.raises(KeyboardInterrupt):
        run("random-search", Live({25: KeyboardInterrupt()}), rerun=["random-search"], **options)
    repeated, afresh = Live(), Live()
    assert run("random-search", repeated, rerun=["random-search"], **options).trials().equals(whole)
    run("random-search", afresh, rerun=["random-search"], **options)
    assert (repeated.calls, afresh.calls) == (6, 30)


@pytest.mark.parametrize("stored", [False, True])
def test_states_wait_on_disk_and_not_in_memory(tmp_path, stored):
    benchmark = Live()
    trials = run("asha", benchmark, out=tmp_path if stored else None).trials()
    assert len(trials) > 20
    assert trials.resume.notna().sum() > 2
    assert benchmark.most_states <= 2


def test_states_outlive_a_restart(tmp_path):
    def script(self):
        first = [nas.Trial(self.space.sample(self.rng), fidelity=1) for _ in range(5)]
        for trial in (*first, *(nas.Trial(resume=earlier) for earlier in first)):  # noqa: UP028
            yield trial

    method = scripted(script)
    whole = run(method, Live()).trials()
    with pytest.raises(KeyboardInterrupt):
        run(method, Live({6: KeyboardInterrupt()}), out=tmp_path)
    assert run(method, restarted := Live(), out=tmp_path).trials().equals(whole)
    assert restarted.calls == 5


TABULATE = """
import os, pathlib, time
import naslib_core as nas

def train(architecture, fidelity, seed):
    pathlib.Path(f"{os.getpid()}.gpu-{os.environ['CUDA_VISIBLE_DEVICES']}").touch()
    time.sleep(120)

if __name__ == "__main__":
    benchmark = nas.from_function({"a": range(4)}, train, maximize=True)
    nas.tabulate(benchmark, out="table.arrow", seeds=1, jobs=2, progress=False)
"""


def test_the_jobs_of_tabulate_get_a_gpu_each_and_end_with_their_parent(tmp_path):
    (tmp_path / "script.py").write_text(TABULATE)
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": "3,5"}
    options = {"cwd": tmp_path, "env": variables, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "script.py"], start_new_session=True, **options)
    try:
        while len(list(tmp_path.glob("*.gpu-*"))) < 2 and process.poll() is None:
            time.sleep(0.05)
        process.kill()
        process.communicate(timeout=20)  # returns once its children have let go of the pipe too
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    assert sorted(path.suffix for path in tmp_path.glob("*.gpu-*")) == [".gpu-3", ".gpu-5"]
