"""Broken, nonsensical and clashing plugins are named, and harm no other."""

import json
import sys
import textwrap

import pytest

import naslib_core as nas
from naslib_core.registry import catalog
from toy_tables import run

RANDOM = "naslib_optimizers.classic.random:RandomSearch"


def registering(*lines):
    body = textwrap.indent("\n".join(lines), "    ")
    return f"import naslib_core as nas\n@nas.hookimpl\ndef naslib_register(registry):\n{body}\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay a plugin out as pip does, for this test alone."""
    modules = []

    def install(name, source, metadata=None, **others):
        record = tmp_path / f"{name}-1.2.dist-info"
        record.mkdir()
        (record / "METADATA").write_bytes(metadata or f"Name: {name}\nVersion: 1.2\n".encode())
        (record / "entry_points.txt").write_text(f"[naslib]\n{name} = {name}_plugin\n")
        for module, text in {f"{name}_plugin": source, **others}.items():
            (tmp_path / f"{module}.py").write_text(text)
            modules.append(module)
        monkeypatch.syspath_prepend(tmp_path)
        catalog.cache_clear()

    yield install
    for module in modules:
        sys.modules.pop(module, None)
    catalog.cache_clear()


def statuses(naslib, *flags):
    done = naslib("list", "plugins", "--json", *flags)
    assert done.status == 0
    return {row["name"]: row for row in json.loads(done.out)}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed_anywhere", "No module named 'not_installed_anywhere'"),
        ("def (", "SyntaxError"),
        ("import sys; sys.exit('no licence')", "SystemExit: no licence"),
        ("def naslib_register(registry): ...", "no function marked with @hookimpl"),
        (registering("...").replace("naslib_register", "naslib_registr"), "unknown hook"),
        (registering("...").replace("(registry)", "(catalogue)"), "catalogue"),
        (registering("raise OSError('no disk')"), "OSError: no disk"),
        (registering(f"registry.method('a b', '{RANDOM}')"), "name 'a b' must be letters"),
        (registering("registry.method('m', 42)"), "needs a reference"),
        (registering("registry.method('m', '.x:Y')"), "needs a reference"),
        (registering("registry.optimiser('m', 'x:Y')"), "AttributeError"),
        (registering("registry.method('m', 'nowhere.at_all:M')"), "no module nowhere.at_all"),
        (registering("registry.method('m', 'json.nowhere:M')"), "no module json.nowhere"),
        (registering("registry.method('m', 'bad_plugin:Absent')"), "no attribute 'Absent'"),
        (registering("registry.method('m', 'json:loads')"), "'loads' is not a method"),
        (registering("registry.method('m', 'naslib_core:Optimizer')"), "has no ask()"),
        (registering("registry.space('s', 'math:pi')"), "no class or function"),
        (registering(*[f"registry.method('m', '{RANDOM}')"] * 2), "twice"),
    ],
)
def test_a_faulty_plugin_is_named_with_its_cause_and_the_rest_work(install, naslib, source, cause):
    install("bad", source)
    install("good", registering(f"registry.method('fine', '{RANDOM}')"))
    listed = statuses(naslib)
    bad = listed.pop("bad")
    assert (bad["distribution"], bad["version"], bad["status"]) == ("bad", "1.2", "failed")
    assert cause in bad["problems"][0]
    assert {row["status"] for row in listed.values()} == {"ok"}
    assert nas.Method("fine").optimizer is nas.Method("random-search").optimizer
    assert "'bad' (bad 1.2)" in naslib("list", "methods").err


def test_a_plugin_that_fails_halfway_registers_nothing(install):
    install("half", registering(f"registry.method('early', '{RANDOM}')", "1 / 0"))
    with pytest.raises(nas.InputError, match=r"(?s)unknown method 'early'.*half 1.2.*ZeroDivision"):
        nas.Method("early")


def test_listing_imports_nothing_that_is_registered_unless_told_to_check(install, naslib):
    install("lazy", registering("registry.method('m', 'heavy:M')"), heavy="raise OSError('no GPU')")
    assert statuses(naslib)["lazy"]["status"] == "ok"
    assert "OSError: no GPU" in statuses(naslib, "--check")["lazy"]["problems"][0]
    with pytest.raises(nas.InputError, match=r"'lazy' \(lazy 1.2\).*no GPU"):
        nas.Method("m")


def test_what_a_plugin_prints_stays_out_of_json(install, naslib):
    install("loud", "print('Welcome!')\n" + registering("print('Registering')"))
    assert statuses(naslib)["loud"]["status"] == "ok"


def test_damaged_metadata_stops_nothing(install, naslib):
    install("worn", registering(f"registry.method('m', '{RANDOM}')"), metadata=b"Name: w\nX: y\n")
    assert statuses(naslib)["worn"]["version"] == "unknown"
    assert nas.Method("m").name == "m"


def test_a_built_in_keeps_its_name(install, naslib):
    install("aaa", registering(f"registry.method('local-search', '{RANDOM}')"))
    [problem] = statuses(naslib)["aaa"]["problems"]
    assert "(naslib-core " in problem
    assert "(aaa 1.2)" in problem
    assert nas.Method("local-search").optimizer.__name__ == "LocalSearch"


def test_a_name_that_strangers_share_goes_to_none_of_them(install, naslib):
    for name in ("one", "two", "three"):
        install(name, registering(*(f"registry.method('{n}', '{RANDOM}')" for n in ("same", name))))
    with pytest.raises(nas.InputError, match=r"one 1\.2.*three 1\.2.*two 1\.2"):
        nas.Method("same")
    assert [statuses(naslib)[name]["status"] for name in ("one", "two", "three")] == ["failed"] * 3
    assert nas.Method("two").name == "two"


def test_a_method_that_is_a_function_may_be_registered(install, naslib):
    loop = "def walk(problem, evaluate): evaluate(problem.space.sample(problem.rng))"
    install("loop", registering("registry.method('walk', 'walking:walk')"), walking=loop)
    assert statuses(naslib, "--check")["loop"]["status"] == "ok"
    assert run("walk").final()["trial_count"].tolist() == [1]


OBSERVER = """
import naslib_core as nas
seen = []
@nas.hookimpl
def naslib_run_finished(run):
    seen.append(dict(run))
    {}
"""


@pytest.mark.parametrize("limits", [None, {"latency": "q5"}])
def test_an_observer_hears_of_each_new_run_once_as_final_shows_it(install, tmp_path, limits):
    install("tracker", OBSERVER.format("pass"))
    run("random-search", seeds=2, limits=limits, out=tmp_path / "study")
    final = run("random-search", seeds=3, limits=limits, out=tmp_path / "study").final()
    columns = ["benchmark", "method", "seed", "status", "architecture", "test", "test_regret"]
    heard = [{name: one[name] for name in columns} for one in sys.modules["tracker_plugin"].seen]
    assert heard == final[columns].to_dict("records")


def test_an_observer_that_raises_or_meddles_harms_neither_the_study_nor_other_observers(install):
    for name in ("first", "second"):
        install(name, OBSERVER.format("run.clear(); raise ConnectionError('offline')"))
    with pytest.warns(UserWarning, match=r"1\.2\) failed on a finished run.*offline"):
        assert run("random-search", seeds=2).final().status.tolist() == ["ok", "ok"]
    for name in ("first", "second"):
        assert [one["seed"] for one in sys.modules[f"{name}_plugin"].seen] == [1, 2]
