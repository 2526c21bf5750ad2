"""The plugins in contrib/, and those that new-plugin writes, installed by pip and put to work."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import naslib_core as nas
from naslib_core.cli.commands.new_plugin import PARTS, new_plugin

CONTRIB = sorted(p.parent for p in (Path(__file__).parents[1] / "contrib").glob("*/pyproject.toml"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plugins")


@pytest.fixture(scope="module")
def packages(folder):
    for kind in PARTS:
        new_plugin(folder / f"My {kind}", kind=kind)
    return [*CONTRIB, *(folder / f"My {kind}" for kind in PARTS)]


@pytest.fixture(scope="module")
def python(folder, packages):
    """Run a module in a process that sees the plugins. They go into a folder of their own."""

    def run(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(folder / "site")}
        command = [sys.executable, "-m", *map(str, arguments)]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    run("pip", "install", *offline, "--no-compile", "--target", folder / "site", *packages)
    return run


def test_all_are_listed_as_sound(python):
    listed = json.loads(python("naslib_core", "list", "plugins", "--json", "--check"))
    others = {p["distribution"]: p["status"] for p in listed if p["distribution"] != "naslib-core"}
    written = [f"naslib-my-{kind}" for kind in PARTS]
    assert others == dict.fromkeys([*(package.name for package in CONTRIB), *written], "ok")


def test_their_own_tests_pass(python, packages, folder):
    (folder / "pytest.ini").touch()
    tests = [package / "tests" for package in packages]
    out = python("pytest", "-q", "-c", "pytest.ini", "-p", "no:cacheprovider", *tests)
    assert "11 passed" in out


def test_they_meet_the_baselines_in_a_comparison(python, folder):
    methods = ["simulated-annealing", "my-method"]
    benchmarks = ["perceptrons/digits", "my-benchmark"]
    flags = [*(f"-m{name}" for name in methods), *(f"-b{name}" for name in benchmarks)]
    python(
        "naslib_core", "compare", *flags, "--seeds=2", "--evaluations=3", "--out=o", "--no-report"
    )
    final = nas.load(folder / "o").final()
    assert set(final.method) == {*methods, "random-search", "random-sampling"}
    assert set(final.benchmark) == set(benchmarks)
    assert len(final) == 16
    assert final.test.notna().all()
