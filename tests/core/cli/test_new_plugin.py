"""What new-plugin writes and refuses. tests/test_installed_plugins.py installs the result."""

import runpy
import tomllib

import pytest

import naslib_core as nas
from naslib_core.testing import check_predictor


@pytest.mark.parametrize(
    ("folder", "name"),
    [("My Search (2)", "my-search-2"), ("naslib_climb", "climb"), ("3d", "3d"), ("none", "none")],
)
@pytest.mark.parametrize("kind", ["method", "predictor", "benchmark"])
def test_any_folder_name_gives_valid_code(naslib, tmp_path, folder, name, kind):
    done = naslib("new-plugin", tmp_path / "new" / folder, "--kind", kind)
    assert done.status == 0
    assert f" {name} " in done.out
    project = tomllib.loads((tmp_path / "new" / folder / "pyproject.toml").read_text())["project"]
    module = project["entry-points"]["naslib"][name]
    assert (tmp_path / "new" / folder / "src" / f"{module.replace('.', '/')}.py").is_file()
    for path in tmp_path.rglob("*.py"):
        compile(path.read_text(), path, "exec")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["core"], "naslib_core is a package of naslib-core"),
        (["random-search"], "has a method 'random-search'"),
        (["nasbench201", "--kind", "benchmark"], "has a space 'nasbench201'"),
        (["поиск"], "give --name"),
        (["x", "--name", 'a"b'], "cannot name a plugin"),
        (["x", "--kind", "metod"], "did you mean 'method'"),
    ],
)
def test_a_refusal_writes_nothing(naslib, tmp_path, arguments, message):
    done = naslib("new-plugin", tmp_path / arguments[0], *arguments[1:])
    assert done.status == 2
    assert message in done.err
    assert list(tmp_path.iterdir()) == []


def test_a_new_predictor_keeps_the_laws(naslib, tmp_path):
    assert naslib("new-plugin", tmp_path / "ridge", "--kind", "predictor").status == 0
    source, registry = tmp_path / "ridge/src/naslib_ridge", nas.Registry("ridge")
    runpy.run_path(source / "plugin.py")["naslib_register"](registry)
    assert [(e.kind, e.reference) for e in registry.entries] == [
        ("predictor", "naslib_ridge.predictor:Ridge")
    ]
    check_predictor(runpy.run_path(source / "predictor.py")["Ridge"], effort=3)


def test_nothing_is_overwritten(naslib, tmp_path):
    mine = tmp_path / "README.md"
    mine.write_text("mine")
    assert [naslib("new-plugin", path).status for path in (tmp_path, mine, mine / "x")] == [2] * 3
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "mine"
