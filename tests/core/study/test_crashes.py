"""Whatever stops a study, the same command finishes it."""

import errno
import faulthandler
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import naslib_core as nas
from naslib_core.store.study_store import StudyStore
from toy_tables import run, snapshot

SCRIPT = """
import os, signal, sys, time
import naslib_core as nas
from naslib_core.harness import batch

batch.SECONDS = 0.05
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it

class Slow(nas.Optimizer):
    class Config(nas.Config):
        n: int
    def setup(self):
        time.sleep(0.01)
        while os.path.exists(f"hold-{self.config.n}"):  # so that it cannot end before its kill
            time.sleep(0.01)
    def ask(self):
        return nas.Trial(self.space.sample(self.rng))

methods = [nas.Method(Slow, n=n) for n in range(12)]
nas.compare(methods, "nasbench-graph/proteins", seeds=10, budget=nas.Budget(evaluations=9),
            out=sys.argv[1], jobs=int(sys.argv[2]), progress=False, baselines=False)
"""


def shards(folder):
    return sorted((folder / "shards").glob("*.parquet"))


def test_a_study_that_is_killed_and_interrupted_equals_the_unbroken_one(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py"]
    subprocess.run([*command, "whole", "1"], cwd=tmp_path, check=True)
    broken = tmp_path / "broken"
    stops = {4: ("1", signal.SIGKILL), 8: ("1", signal.SIGINT), 11: ("2", signal.SIGKILL)}
    for held, (jobs, stop) in stops.items():
        (tmp_path / f"hold-{held}").touch()
        stored = shards(broken)
        process = subprocess.Popen([*command, "broken", jobs], cwd=tmp_path, stderr=subprocess.PIPE)
        while len(shards(broken)) == len(stored) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
        process.communicate(timeout=60)  # returns once its children have let go of the pipe too
        (tmp_path / f"hold-{held}").unlink()
        assert set(stored) < set(shards(broken))
        with pytest.warns(UserWarning, match="are missing"):
            nas.load(broken)
    subprocess.run([*command, "broken", "1"], cwd=tmp_path, check=True)
    assert nas.load(broken).trials().equals(nas.load(tmp_path / "whole").trials())


class Crashes(nas.Optimizer):
    """Ends its process on the seed whose first draw is ``on``."""

    class Config(nas.Config):
        on: float

    def setup(self):
        if self.rng.random() == self.config.on:
            faulthandler.disable()
            os.kill(os.getpid(), signal.SIGKILL)

    def ask(self):
        return nas.Trial(self.space.sample(self.rng))


def test_a_method_that_kills_its_process_fails_that_run_alone(tmp_path):
    from naslib_core.harness.seeds import generator

    method = nas.Method(Crashes, label="crashes", on=generator(2, "toy", "method").random())
    (tmp_path / ".running").touch()  # as its first attempt, in the main process, left the folder
    final = run([method, "random-search"], seeds=3, out=tmp_path).final()
    assert list(final.status) == ["ok", "failed", "ok", "ok", "ok", "ok"]
    assert final.ended[1] == "crash"
    assert "SIGKILL" in final.error[1]


class Hangs(nas.Optimizer):
    def ask(self):
        while self.problem.spent:
            try:  # noqa: SIM105
                time.sleep(1000)
            except Exception:
                pass
        return nas.Trial(self.space.sample(self.rng))


def test_the_time_limit_stops_a_method_that_hangs():
    results = run([Hangs, "random-search"], time_limit=1.0)
    assert list(results.final().ended) == ["time limit", "budget"]
    assert "time limit of 1 seconds" in results.final().error[0]
    assert len(results.trials("Hangs")) == 1


def test_a_full_disk_leaves_no_half_shard(tmp_path, monkeypatch):
    write, methods = Path.write_bytes, ["random-search", "local-search"]

    def filling(path, content):
        if shards(tmp_path):
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling)
        with pytest.raises(OSError, match="No space"):
            run(methods, seeds=3, out=tmp_path)
    assert len(list((tmp_path / "shards").iterdir())) == 1
    assert run(methods, seeds=3, out=tmp_path).trials().equals(run(methods, seeds=3).trials())


def test_a_second_writer_is_refused(tmp_path):
    with StudyStore(tmp_path).writing(), pytest.raises(nas.InputError, match="another process"):
        run("random-search", out=tmp_path)
    assert len(run("random-search", out=tmp_path).final()) == 1


@pytest.mark.parametrize("damage", [lambda b: b[:-20], lambda b: b[:99] + b"?!" + b[101:]])
def test_a_damaged_shard_is_named_set_aside_and_redone(tmp_path, damage):
    whole = run("random-search", seeds=5, out=tmp_path).trials()
    (shard,) = shards(tmp_path)
    shard.write_bytes(damage(shard.read_bytes()))
    with pytest.raises(nas.InputError, match=f"{shard.name} is damaged"):
        nas.load(tmp_path)
    with pytest.warns(UserWarning, match=shard.name):
        assert run("random-search", seeds=5, out=tmp_path).trials().equals(whole)
    assert (tmp_path / "set-aside" / shard.name).exists()


class Live(nas.Benchmark):
    """Its values depend on the whole chain of states, and it can be stopped at a training."""

    name, fingerprint, metric = "live", "1", nas.Metric("score")
    space = nas.GraphSpace.from_choices({"a": range(50)})
    schedules = (nas.Schedule(2, (1, 2)),)

    def __init__(self, stop_at=None):
        self.stop_at, self.queries = stop_at, []

    def train(self, query):
        if len(self.queries) == self.stop_at:
            raise KeyboardInterrupt
        self.queries.append(query)
        state = (query.resume or query.draw) * 31 % 1009 + query.architecture[0]
        return nas.Outcome(float(state), state=state)

    def score(self, architecture, seed):
        return nas.Score(1.0)


class Pairs(nas.Optimizer):
    last = None

    def ask(self):
        first, self.last = self.last, None
        if first is not None:
            return nas.Trial(resume=first)
        self.last = nas.Trial(self.space.sample(self.rng), fidelity=1)
        return self.last


def test_a_live_run_goes_on_from_its_last_finished_trial(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(Pairs, Live(stop_at=13), out=tmp_path)
    with next((tmp_path / "journals").glob("*.jsonl")).open("ab") as journal:
        journal.write(b"[[[3], 2")
    again = Live()
    assert run(Pairs, again, out=tmp_path).trials().equals(run(Pairs, Live()).trials())
    assert len(again.queries) == 7  # what was missing; the weights that one resumes were on disk
    assert not any("journals" in path.parts for path in snapshot(tmp_path))
