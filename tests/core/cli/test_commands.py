"""``naslib list``, ``compare`` and ``run``, as a user calls them."""

import json
import subprocess
import sys

import pytest

import naslib_core as nas
from toy_tables import run, snapshot

TABLE = "nasbench-graph/proteins"
GOOD = {"-m": "local-search", "-b": TABLE, "--seeds": 2, "--evaluations": 5}


def flags(**changes):
    return [x for pair in (GOOD | changes).items() if pair[1] is not None for x in pair]


def test_compare_prints_a_table_and_writes_a_report(naslib, tmp_path):
    status, out, _ = naslib("compare", *flags(), "--out", tmp_path)
    assert status == 0
    assert all(label in out for label in ("local-search", "random-search", "random-sampling"))
    assert str(tmp_path / "report.html") in out
    assert (tmp_path / "report.html").exists()
    assert len(nas.load(tmp_path).final()) == 6


def test_a_failed_run_exits_1_with_its_cause(naslib, tmp_path):
    arguments = flags(**{"--evaluations": 0.5})
    status, _, err = naslib("compare", *arguments, "--out", tmp_path, "--no-report")
    assert status == 1
    assert "the work before it, would have ended past the budget" in err


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"-m": "evolutoin"}, "did you mean 'regularized-evolution'? See: naslib list methods"),
        ({"-m": "regularized-evolution:populaton=5"}, "'populaton'; did you mean 'population'"),
        ({"-m": "regularized-evolution:population=0"}, "population='0'"),
        ({"-m": "regularized-evolution:population=2.5"}, "population='2.5'"),
        ({"-m": "regularized-evolution:population"}, "name:key=value"),
        ({"-m": "local-search:initial=(1"}, "brackets"),
        ({"--method": "local-search"}, "'local-search' is given 2 times"),
        ({"-m": "asha"}, "needs fidelities"),
        ({"-b": "nasbench-graph/arxvi"}, "did you mean 'nasbench-graph/arxiv'"),
        ({"-b": f"{TABLE}:x=1"}, "does not take the settings ['x']"),
        ({"-b": "absent.arrow"}, "no table file at absent.arrow"),
        ({"--evaluations": 0}, "evaluations=0.0 is no budget"),
        ({"--evaluations": "nan"}, "evaluations=nan is no budget"),
        ({"--evaluations": None}, "exactly one of --evaluations"),
        ({"--train-seconds": 5}, "exactly one of --evaluations"),
        ({"--evaluations": None, "--train-seconds": 5}, "has no training times"),
        ({"--seeds": 0}, "seeds=0"),
        ({"--seeds": 10**12}, "from 1 to 1,000,000"),
        ({"--jobs": 0}, "jobs=0"),
        ({"--workers": -1}, "workers=-1"),
        ({"--fidelity": 12}, "fidelity=12 is no schedule"),
        ({"--noise": "none"}, "'run' or 'mean'"),
        ({"--objective": "params"}, "did you mean 'parameters'"),
        ({"--rerun": "local"}, "did you mean 'local-search'"),
        ({"--time-limit": 0}, "time_limit=0.0"),
    ],
)
def test_bad_input_exits_2_and_touches_nothing(naslib, tmp_path, changes, said):
    status, _, err = naslib("compare", *flags(**changes), "--out", tmp_path / "study")
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert said in err


def test_missing_data_names_the_command_that_fetches_it(naslib, tmp_path, monkeypatch):
    monkeypatch.setenv("NASLIB_DATA", str(tmp_path / "cache"))
    arguments = flags(**{"-b": "nasbench201/cifar10"})
    status, _, err = naslib("compare", *arguments, "--out", tmp_path / "study")
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert "naslib data fetch nasbench201" in err


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("study.json", "{", "is damaged"),
        ("study.json", "[]", "is damaged"),
        ("study.json", '{"format_version": 1}', "is damaged"),
        ("study.json", '{"format_version": 9}', "version 9, and this naslib-core reads up to"),
        ("report.html", "mine", "is not a study"),
    ],
)
def test_a_folder_that_holds_something_else_is_left_alone(naslib, tmp_path, name, content, said):
    (tmp_path / name).write_text(content)
    before = snapshot(tmp_path)
    status, _, err = naslib("compare", *flags(), "--out", tmp_path)
    assert (status, snapshot(tmp_path)) == (2, before)
    assert said in err
    assert "is a file" in naslib("compare", *flags(), "--out", tmp_path / name / "below").err


STUDY = f"""
methods = [
    "local-search",
    {{name = "regularized-evolution", label = "small", settings = {{population = 3}}, seeds = 2}},
]
benchmarks = ["{TABLE}"]
seeds = 3
budget = {{ evaluations = 8 }}
workers = 2
"""


def test_a_study_file_equals_the_same_call_in_python(naslib, tmp_path):
    (tmp_path / "mine.toml").write_text("\ufeff" + STUDY, encoding="utf-8", newline="\r\n")
    assert naslib("run", tmp_path / "mine.toml", "--no-report").status == 0
    results = nas.load(tmp_path / "runs/mine")
    assert list(results.final().groupby("method", sort=False).size()) == [3, 2, 3, 3]
    small = nas.Method("regularized-evolution", label="small", population=3)
    expected = run(small, TABLE, seeds=2, evaluations=8, workers=2)
    assert results.trials("small").equals(expected.trials())


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("seeds = 3", "seeds = ", "not valid TOML"),
        ("seeds = 3", "seed = 3", "unknown key 'seed'; did you mean 'seeds'"),
        ("seeds = 3", 'seeds = "many"', "seeds='many'"),
        ("seeds = 3", "seeds = true", "seeds=True"),
        ("seeds = 3", "seeds = [1, 1]", "none twice"),
        ("workers = 2", "workers = 2.5", "workers=2.5"),
        ("label", "lable", "did you mean 'label'"),
        ("evaluations", "evals", "did you mean 'evaluations'"),
        ("budget = { evaluations = 8 }", "evaluations = 8", "budget = { evaluations = ... }"),
        ("budget = { evaluations = 8 }", "[budget]\nevaluations = 8", "move it above [budget]"),
        (f'"{TABLE}"', "7", "the benchmark 7 must be a name"),
        (f'"{TABLE}"', '{ path = "t.csv", choises = ["a"] }', "did you mean 'choices'"),
        ('"local-search"', '{ file = "absent.py", class = "A" }', "cannot load the class 'A'"),
        ("seeds = 3", "seeds = " + "[" * 5000, "too deeply"),
        ("seeds = 3", "a." * 100_000 + "a = 1", "over the limit"),
        ("seeds = 3", "#" * 2_000_000, "over the limit"),
    ],
    ids=lambda value: value[:24],
)
def test_a_malformed_study_file_exits_2(naslib, tmp_path, old, new, said):
    (tmp_path / "mine.toml").write_text(STUDY.replace(old, new))
    status, _, err = naslib("run", tmp_path / "mine.toml")
    assert (status, len(list(tmp_path.iterdir()))) == (2, 1)
    assert said in err


def test_list_gives_objects_with_names(naslib):
    names = {entry["name"] for entry in json.loads(naslib("list", "methods", "--json").out)}
    assert {"random-sampling", "random-search", "regularized-evolution", "local-search"} <= names
    assert "nasbench-graph/arxiv" in naslib("list").out
    assert "did you mean 'methods'" in naslib("list", "method").err


def test_importing_and_listing_load_nothing_heavy():
    code = """
import contextlib, sys
import naslib_core
from naslib_core.cli import main
with contextlib.suppress(SystemExit):
    main(["list"])
heavy = {"torch", "matplotlib", "pandas", "scipy", "sklearn", "optuna"} & set(sys.modules)
sys.exit(" ".join(heavy) or None)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
