"""Docstrings name the real columns and arguments, and their examples run."""

import dataclasses
import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path
from typing import Protocol

import numpy as np
import pytest
import typer.main

import naslib_core as nas
from naslib_core.cli.app import build
from public_face import MADE_BY_THE_LIBRARY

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
    returns = _section(method, "Returns")
    named = set(re.findall(r"``(\w+)``", returns))
    for cost in re.findall(r"``PHASE_(\w+)``", returns):
        named.remove(f"PHASE_{cost}")
        named |= {f"{phase}_{cost}" for phase in results.costs()["phase"]}
    assert named == columns


def _public():
    """Return each public function, class and method, by the first name that it has."""
    found = {}
    for name in (ROOT / "tests/release/public_face.txt").read_text("utf-8").splitlines():
        if re.fullmatch(r"naslib_[\w.]+", name):
            owner, _, member = name.rpartition(".")
            thing = getattr(pkgutil.resolve_name(owner), member, None)
            if inspect.isfunction(thing) or inspect.ismethod(thing) or inspect.isclass(thing):
                found.setdefault(thing, name)
    return {
        name: thing
        for thing, name in found.items()
        if getattr(thing, "__module__", "").startswith("naslib_")
    }


def _section(thing, title):
    """Return the text of a docstring's section, or an empty one."""
    section = re.search(rf"^{title}:\n((?: .*\n?|\n)+)", inspect.getdoc(thing) or "", re.MULTILINE)
    return section[1] if section else ""


def _names(thing, title):
    return set(re.findall(r"^    \**(\w+)(?: \(.*?\))?: ", _section(thing, title), re.MULTILINE))


def _arguments(thing):
    if hasattr(thing, "model_fields"):
        return set(thing.model_fields)
    if Protocol in getattr(thing, "__bases__", ()):
        return set()
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        return set()
    if thing.__name__ in MADE_BY_THE_LIBRARY and not dataclasses.is_dataclass(thing):
        return set()
    return {name for name in inspect.signature(thing).parameters if name[0] != "_"} - {"self"}


def _faults(thing):
    text, arguments, listed = inspect.getdoc(thing), _arguments(thing), _names(thing, "Args")
    if not text:
        yield "has no docstring"
        return
    yield from (f"lists {name}, which is no argument" for name in listed - arguments)
    if inspect.isclass(thing):
        source = "".join(inspect.getsource(c) for c in thing.__mro__ if "naslib_" in c.__module__)
        for name in _names(thing, "Attributes"):
            if not re.search(rf"self\.{name}\b|^    (def )?{name}\b", source, re.MULTILINE):
                yield f"lists {name}, which is no attribute"
        listed |= _names(thing, "Attributes")
        if hasattr(thing, "model_fields"):  # a base class explains the settings that it declares
            listed |= {name for base in thing.__mro__ for name in _names(base, "Attributes")}
    else:
        returns = inspect.signature(thing).return_annotation not in (None, "None")
        said = re.search(
            r"\n(Returns|Yields):\n|^(Return|Yield|Say whether|.*, and return)\b", text
        )
        if returns and not said:
            yield "does not say what it returns"
    yield from (f"leaves out {name}" for name in sorted(arguments - listed))


def test_all_that_is_public_names_its_arguments_and_its_result():
    public = _public()
    assert {"naslib_core.compare", "naslib_core.Results.final"} <= public.keys()
    faults = [f"{name} {fault}" for name, thing in public.items() for fault in _faults(thing)]
    assert not faults, "\n".join(faults)


def test_a_docstring_that_has_drifted_from_its_function_is_noticed():
    def resize(width, depth) -> int:
        """Make it larger.

        Args:
            width: The new width.
            height: The new height.
        """

    faults = ["lists height, which is no argument", "does not say what it returns"]
    assert list(_faults(resize)) == [*faults, "leaves out depth"]


def test_examples_stand_under_the_title_that_the_api_reference_shows_as_code():
    assert not [name for name, text in SOURCES.items() if re.search(r"\n +Example:\n", text)]


def test_every_command_and_option_has_help():
    def lacking(command):
        yield from [command.name] * (not command.help)
        yield from (f"{command.name} {each.name}" for each in command.params if not each.help)
        for below in getattr(command, "commands", {}).values():
            yield from lacking(below)

    assert not list(lacking(typer.main.get_command(build())))
