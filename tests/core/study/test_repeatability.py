"""The same study gives the same trials, however it is run, and never mixes with another."""

import importlib.util
import os
import subprocess
import sys
import textwrap

import pytest

import naslib_core as nas
from toy_tables import run, snapshot, toy_table

METHODS = ["regularized-evolution", "local-search", "random-search"]

SCRIPT = """
import sys
import naslib_core as nas

STEPS = 2

def wander(space, architecture, rng):
    for _ in range(STEPS):
        architecture = space.mutate(architecture, rng)
    return architecture

class Climb(nas.Optimizer):
    class Config(nas.Config):
        patience: int = nas.tunable(10, low=1, high=100)

    def ask(self):
        best = self.incumbent() or self.space.sample(self.rng)
        return nas.Trial(wander(self.space, best, self.rng))

methods = [Climb, "regularized-evolution", "local-search"][:: int(sys.argv[3])]
nas.compare(methods, ["nasbench-graph/cs"], seeds=12, budget=nas.Budget(evaluations=40),
            out=sys.argv[1], jobs=int(sys.argv[2]), workers=2, progress=False)
"""


def ordered(results):
    return results.trials().sort_values(["method", "seed", "trial"], ignore_index=True)


def test_trials_are_equal_across_processes_jobs_and_order_for_a_class_in_main(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    for out, jobs, order in (("one", "1", "1"), ("two", "2", "-1"), ("two", "1", "1")):
        command = [sys.executable, "script.py", out, jobs, order]
        subprocess.run(command, cwd=tmp_path, check=True, env=os.environ | {"PYTHONHASHSEED": jobs})
    one, two = nas.load(tmp_path / "one"), nas.load(tmp_path / "two")
    assert len(one.trials("Climb")) == 12 * 40
    assert ordered(one).equals(ordered(two))
    assert nas.verify(tmp_path / "two", sample=None, progress=False).replayed == 60


def test_thirty_seeds_then_sixty_equal_sixty_at_once(tmp_path):
    run(METHODS[:2], seeds=30, out=tmp_path)
    before = snapshot(tmp_path / "shards")
    extended, whole = run(METHODS, seeds=60, out=tmp_path), run(METHODS, seeds=60)
    assert before.items() <= snapshot(tmp_path / "shards").items()
    assert extended.trials().equals(whole.trials())
    exact = [column for column in whole.final() if "overhead" not in column]
    assert nas.load(tmp_path).final()[exact].equals(whole.final()[exact])


def test_the_same_call_again_runs_and_writes_nothing(tmp_path):
    run(METHODS, seeds=3, out=tmp_path)
    before = snapshot(tmp_path)
    run(METHODS, seeds=3, out=tmp_path)
    after = snapshot(tmp_path)
    assert {p: v for p, v in after.items() if p.name != ".lock"}.items() <= before.items()


def test_a_seed_gives_the_same_run_alone_as_among_others():
    alone = run("local-search", seeds=[7]).trials()
    assert run("local-search", seeds=9).trials(seed=7).equals(alone)


MODULE = """
import naslib_core as nas
RATE = 0.5
WEIGHTS = {"a": 1}
def pick(space, rng):
    return space.sample(rng)  # plain
class Base(nas.Optimizer):
    def setup(self):
        self.count = 0
class Mine(Base):
    '''Mine.'''
    WIDTH = 3
    def ask(self, scale=1):
        self.count += RATE * WEIGHTS["a"]
        self.rng.random(int(abs(self.count * self.WIDTH * scale + 3) * 10))
        return nas.Trial(pick(self.space, self.rng))
SEEDS = 30
"""


def define(text, folder, from_file=True):
    if not from_file:
        namespace = {"__name__": "typed_in"}
        exec(text, namespace)
        return namespace["Mine"]
    path = folder / f"mine_{len(list(folder.glob('*.py')))}.py"
    path.write_text(textwrap.dedent(text))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Mine


@pytest.mark.parametrize("from_file", [True, False])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+= RATE", "-= RATE"),
        ("RATE = 0.5", "RATE = 0.6"),
        ('{"a": 1}', '{"a": 2}'),
        ("space.sample(rng)", "space.mutate(space.sample(rng), rng)"),
        ("count = 0", "count = 1"),
        ("WIDTH = 3", "WIDTH = 4"),
        ("scale=1", "scale=2"),
    ],
)
def test_an_edited_method_is_not_mixed_with_its_old_runs(tmp_path, old, new, from_file):
    out = tmp_path / "study"
    run(define(MODULE, tmp_path, from_file), out=out)
    before = snapshot(out)
    with pytest.raises(nas.InputError, match=r"source code has changed.*--rerun 'Mine'"):
        run(define(MODULE.replace(old, new), tmp_path, from_file), seeds=2, out=out)
    assert snapshot(out) == before


def test_comments_and_the_rest_of_the_script_may_change(tmp_path):
    run(define(MODULE, tmp_path), out=tmp_path / "study")
    edited = MODULE.replace("SEEDS = 30", "SEEDS = 60").replace("# plain", "").replace("Mine.", "!")
    assert len(run(define("\n\n" + edited, tmp_path), seeds=2, out=tmp_path / "study").final()) == 2


def test_rerun_replaces_one_method_and_keeps_its_old_runs_aside(tmp_path):
    def mine(population):
        return nas.Method("regularized-evolution", label="mine", population=population)

    first = run([mine(2), "random-search"], seeds=4, out=tmp_path).trials("random-search")
    with pytest.raises(nas.InputError, match="population was 2 and is now 3"):
        run(mine(3), seeds=2, out=tmp_path)
    results = run(mine(3), seeds=2, out=tmp_path, rerun=["mine"])
    assert results.trials("mine").equals(run(mine(3), seeds=2).trials())
    assert results.trials("random-search").equals(first)
    assert len(list((tmp_path / "set-aside").iterdir())) == 1


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"evaluations": 11}, "budget was 10 evaluations and is now 11 evaluations"),
        ({"workers": 2}, "workers was 1 and is now 2"),
        ({"noise": "mean"}, "noise was run and is now mean"),
        ({"benchmark": toy_table(shuffle_test=True)}, "other data"),
    ],
)
def test_another_protocol_or_other_data_is_refused_by_name(tmp_path, change, said):
    run("random-search", out=tmp_path)
    before = snapshot(tmp_path)
    with pytest.raises(nas.InputError, match=said):
        run("random-search", out=tmp_path, **change)
    assert snapshot(tmp_path) == before


def test_a_study_records_where_it_came_from(tmp_path, monkeypatch):
    import json
    import platform

    import numpy as np

    monkeypatch.chdir(tmp_path)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    results = run("regularized-evolution:population=4", seeds=[1, 2, 5], out="study")
    stored = json.loads((tmp_path / "study/study.json").read_text())
    environment = stored["environments"][results.final().environment[0]]
    assert environment["libraries"]["numpy"] == np.__version__
    assert environment["plugins"]["naslib-core"] == nas.__version__
    assert (environment["python"], environment["threads"]) == (platform.python_version(), 1)
    assert stored["invocations"][0]["git_commit"] == commit
    assert stored["methods"][0]["settings"]["population"] == 4
    assert stored["methods"][0]["settings"]["tournament"] == 3
    assert stored["benchmarks"][0]["fingerprint"] == toy_table().fingerprint
    assert stored["experiments"][0]["seed_ranges"] == [[1, 2], [5, 5]]
