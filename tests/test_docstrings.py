"""Docstrings name the real columns and arguments, and their examples run."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import naslib_core as nas

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(file.relative_to(package.parent).with_suffix("").parts): file.read_text("utf-8")
    for pattern in ("naslib_core", "*/naslib_*")
    for package in ROOT.glob(pattern)
    if (package / "py.typed").exists()
    for file in package.rglob("*.py")
}
FRAMES = [
    name
    for name, method in inspect.getmembers(nas.Results, inspect.isfunction)
    if method.__annotations__.get("return") == "pd.DataFrame"
]


@pytest.fixture(scope="module")
def results():
    """The study of the example in ``Results``, from which its methods' examples go on."""
    names = {"nas": nas}
    for example in doctest.DocTestParser().get_examples(nas.Results.__doc__):
        exec(example.source, names)
    return names["results"]


@pytest.mark.parametrize("module", sorted(name for name in SOURCES if ">>> " in SOURCES[name]))
def test_the_examples_run_as_shown(module, results, tmp_path, monkeypatch):
    # Not the module's own globals: an example has only what someone at a prompt has imported.
    names = {"nas": nas, "np": np, "results": results}
    if module.startswith("naslib_torch"):
        names |= {"torch": pytest.importorskip("torch"), "nt": pytest.importorskip("naslib_torch")}
    imported = importlib.import_module(module.removesuffix(".__init__"))
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    report = []
    for test in doctest.DocTestFinder().find(imported, globs=names):
        if test.examples:
            (tmp_path / test.name).mkdir()
            monkeypatch.chdir(tmp_path / test.name)
            runner.run(test, out=report.append)
    assert runner.tries
    assert not runner.failures, "".join(report)


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_has_the_columns_that_its_method_names(name, results):
    arguments = {"cost_to_target": {"regret": 1.0}, "seeds_needed": {"difference": 1.0}}
    method = getattr(results, name)
    columns = set(method(**arguments.get(name, {})).columns)
    returns = re.search(r"^Returns:\n((?: .*\n?|\n)+)", inspect.getdoc(method), re.MULTILINE)[1]
    named = set(re.findall(r"``(\w+)``", returns))
    for cost in re.findall(r"``PHASE_(\w+)``", returns):
        named.remove(f"PHASE_{cost}")
        named |= {f"{phase}_{cost}" for phase in results.costs()["phase"]}
    assert named == columns
