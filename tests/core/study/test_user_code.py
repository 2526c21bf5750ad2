"""Child processes run the caller's code, and an edit is judged by what it does to the trials."""

import argparse
import importlib
import sys
import textwrap
import time

import numpy as np
import pytest

import naslib_core as nas
from toy_tables import run, snapshot

FILES = {
    "__init__": "",
    "cfg": "GREEDY = False\nBONUS = 0\n",
    "util": """
        def pick(space, rng, best, greedy, **_):
            return space.mutate(best, rng) if greedy and best else space.sample(rng)

        def follow(cfg, space, rng, best):
            return pick(space, rng, best, cfg.GREEDY)
    """,
    "objective": """
        from proj import cfg

        def train(architecture, fidelity, seed):
            return sum(architecture) + cfg.BONUS
    """,
}
METHOD = """
import argparse, threading
import naslib_core as nas
import proj.util
from proj import cfg

LOCK = threading.Lock()
args = argparse.Namespace(greedy=False, seeds=3)

class Mine(nas.Optimizer):
    def ask(self):
        space, rng, best = self.space, self.rng, self.incumbent()
        with LOCK:
            {}
        return nas.Trial(found)
"""
THROUGH_THE_PACKAGE = "found = proj.util.pick(space, rng, best, cfg.GREEDY)"
MODULE_AS_ARGUMENT = "found = proj.util.follow(cfg, space, rng, best)"
ALL_ARGUMENTS = "found = proj.util.pick(space, rng, best, **vars(args))"
LATE_IMPORT = "from proj.util import pick; found = pick(space, rng, best, cfg.GREEDY)"
SPACE = {"a": range(3), "b": range(3)}


class Project:
    """A package ``proj`` on the path."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name, text in FILES.items():
            (folder / f"{name}.py").write_text(textwrap.dedent(text))

    def method(self, line=None):
        """Import the method as a new Python would."""
        if line is not None:
            (self.folder / "method.py").write_text(METHOD.format(line))
        self.forget()
        return importlib.import_module("proj.method").Mine

    def edit(self, module, old, new):
        path = self.folder / f"{module}.py"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def forget(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == "proj"]:
            del sys.modules[name]
        importlib.invalidate_caches()


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    made = Project(tmp_path / "proj")
    yield made
    made.forget()


@pytest.mark.parametrize("apart", [{"jobs": 2}, {"time_limit": 60}, {}], ids=str)
def test_a_value_that_the_script_sets_on_a_module_holds_in_child_processes(
    project, tmp_path, apart
):
    method = project.method(THROUGH_THE_PACKAGE)
    plain = run(method, seeds=3).trials()
    sys.modules["proj.cfg"].GREEDY = True
    here = run(method, seeds=3).trials()
    (tmp_path / "study").mkdir()
    (tmp_path / "study/.running").touch()  # after a kill, a study goes on in a child process
    there = run(method, seeds=3, out=tmp_path / "study", **apart).trials()
    assert there.equals(here)
    assert not there.equals(plain)


def test_a_module_that_was_edited_since_its_import_is_not_run_in_its_new_form(project, tmp_path):
    method = project.method(THROUGH_THE_PACKAGE)
    project.edit("util", "greedy and best", "best")
    with pytest.raises(nas.InputError, match=r"proj\.util\.pick differs there.*restart Python"):
        run(method, seeds=3, jobs=2, out=tmp_path / "study")
    assert not list(tmp_path.glob("study/shards/*"))


def test_a_training_function_sees_the_callers_values_in_compare_and_tabulate(project, tmp_path):
    train = importlib.import_module("proj.objective").train
    sys.modules["proj.cfg"].BONUS = 100
    benchmark = nas.from_function(SPACE, train, maximize=True)
    assert run("random-search", benchmark, seeds=2, jobs=2).trials().value.min() >= 100
    table = nas.tabulate(benchmark, out=tmp_path / "table.arrow", seeds=1, jobs=2, progress=False)
    assert table.best.valid == 104


@pytest.mark.parametrize(
    ("line", "module", "old", "new"),
    [
        (THROUGH_THE_PACKAGE, "util", "greedy and best", "best"),
        (MODULE_AS_ARGUMENT, "cfg", "False", "True"),
        (ALL_ARGUMENTS, "method", "greedy=False", "greedy=True"),
        (LATE_IMPORT, "util", "greedy and best", "best"),
    ],
)
@pytest.mark.parametrize("live", [False, True])
def test_an_edit_that_changes_the_trials_is_refused(
    project, tmp_path, line, module, old, new, live
):
    trained = []

    def train(architecture, fidelity, seed):
        trained.append(architecture)
        return sum(architecture)

    benchmark = nas.from_function(SPACE, train, maximize=True) if live else None
    run(project.method(line), benchmark, seeds=2, out=tmp_path / "study")
    before, count = snapshot(tmp_path / "study/shards"), len(trained)
    project.edit(module, old, new)
    with pytest.raises(nas.InputError, match=r"with seed 1, request \d+ was .*--rerun 'Mine'"):
        run(project.method(), benchmark, seeds=4, out=tmp_path / "study")
    assert (snapshot(tmp_path / "study/shards"), len(trained)) == (before, count)


def test_a_refactoring_keeps_the_stored_runs(project, tmp_path):
    run(project.method(THROUGH_THE_PACKAGE), seeds=2, out=tmp_path / "study")
    before = snapshot(tmp_path / "study/shards")
    project.edit("util", "pick", "choose")
    refactored = project.method(MODULE_AS_ARGUMENT)
    extended = run(refactored, seeds=4, out=tmp_path / "study")
    assert before.items() < snapshot(tmp_path / "study/shards").items()
    assert extended.trials().equals(run(refactored, seeds=4).trials())


def test_refactoring_a_built_in_keeps_its_runs_and_a_new_revision_does_not(tmp_path, monkeypatch):
    run("local-search", out=tmp_path)
    before, optimizer = snapshot(tmp_path / "shards"), nas.Method("local-search").optimizer
    ask = optimizer.ask
    monkeypatch.setattr(optimizer, "ask", lambda self: ask(self))
    run("local-search", out=tmp_path)
    assert snapshot(tmp_path / "shards") == before
    monkeypatch.setattr(optimizer, "revision", 99)
    with pytest.raises(nas.InputError, match=r"its revision was \d and is now 99"):
        run("local-search", out=tmp_path)


def test_a_method_that_cannot_be_replayed_is_known_by_its_code(tmp_path):
    args = argparse.Namespace(skip=1)

    class Timed(nas.Optimizer):
        @classmethod
        def replays_with(cls, config):
            return False

        def ask(self):
            self.rng.random(*vars(args).values())
            return nas.Trial(self.space.sample(self.rng))

    run(Timed, out=tmp_path)
    assert len(run(Timed, seeds=2, out=tmp_path).final()) == 2
    args.skip = 2
    with pytest.raises(nas.InputError, match="source code has changed"):
        run(Timed, seeds=3, out=tmp_path)


def test_a_function_from_a_module_runs_in_a_child_process_unless_it_was_edited(project):
    loop = (
        "def loop(problem, evaluate, n=3):\n    evaluate([problem.space.sample(problem.rng)] * n)\n"
    )
    (project.folder / "loops.py").write_text(loop)
    method = importlib.import_module("proj.loops").loop
    assert run(method, time_limit=60).trials().equals(run(method).trials())
    project.edit("loops", "* n", "* 2 * n")
    with pytest.raises(nas.InputError, match=r"proj\.loops\.loop differs there"):
        run(method, time_limit=60)


def test_a_training_function_that_was_edited_since_its_import_is_refused(project):
    train = importlib.import_module("proj.objective").train
    project.edit("objective", "sum(", "max(")
    with pytest.raises(nas.InputError, match=r"proj\.objective\.train differs there"):
        run("random-search", nas.from_function(SPACE, train, maximize=True), time_limit=60)


def test_an_edit_of_a_logged_value_is_refused_but_a_measured_time_may_differ(tmp_path):
    def logging(guess):
        def loop(problem, evaluate):
            evaluate((0, 0, 0), log={"guess": guess, "fit_seconds": time.perf_counter()})

        return loop

    run(logging(1), out=tmp_path)
    assert list(run(logging(1.0), seeds=2, out=tmp_path).logs().guess) == [1, 1]
    with pytest.raises(nas.InputError, match=r"logged guess=1\.0 of trial 1, and is now"):
        run(logging(-1), seeds=3, out=tmp_path)


def test_a_method_whose_runs_do_not_repeat_keeps_them_while_its_code_is_the_same(tmp_path):
    def unseeded(problem, evaluate):
        while True:
            evaluate(problem.space.sample(np.random.default_rng()), log={"at": time.time()})

    run(unseeded, evaluations=1, out=tmp_path)
    assert len(run(unseeded, evaluations=1, seeds=2, out=tmp_path).final()) == 2
