"""The code in the guides to extending the library runs, and prints what they show."""

import runpy
import tomllib
from pathlib import Path

import pytest

import naslib_core as nas
from manual import DOCS, blocks
from naslib_core.registry import Registry
from naslib_core.study.study_file import run_study_file
from naslib_core.testing import benchmarks, optimizers, predictors, spaces
from toy_tables import run


@pytest.fixture
def execute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def execute(page):
        (tmp_path / "guide.py").write_text("\n\n".join(blocks(page, "python")), encoding="utf-8")
        return runpy.run_path(str(tmp_path / "guide.py"), run_name="guide")

    return execute


@pytest.mark.parametrize(
    ("kind", "checks"), [("method", optimizers), ("space", spaces), ("benchmark", benchmarks)]
)
def test_a_guide_runs_and_names_every_law(kind, checks, execute, capsys, monkeypatch):
    page, compare, studies = f"writing-a-{kind}", nas.compare, []
    monkeypatch.setattr(
        nas, "compare", lambda *a, **k: studies.append(compare(*a, **k)) or studies[-1]
    )
    execute(page)
    printed = capsys.readouterr().out
    for shown in blocks(page, "text"):
        assert shown in printed
    for study in blocks(page, "toml"):
        Path("study.toml").write_text(study, encoding="utf-8")
        studies.append(run_study_file("study.toml", progress=False))
    assert all(set(study.final().status) == {"ok"} for study in studies)
    text = (DOCS / f"{page}.md").read_text(encoding="utf-8")
    assert [law for law in checks.LAWS if f"`{law}`" not in text] == []


def test_the_guides_predictor_has_15_lines_and_is_compared_and_drives_a_search(execute, capsys):
    assert len(blocks("predictors", "python")[0].splitlines()) <= 15
    found = execute("predictors")["found"].scores()
    assert found.query("predictor == 'Ridge' and size == 64").kendall.min() > 0.5
    assert "bananas:predictor=Ridge" in (printed := capsys.readouterr().out)
    assert "failed" not in printed
    text = (DOCS / "predictors.md").read_text(encoding="utf-8")
    assert [law for law in predictors.LAWS if f"`{law}`" not in text] == []


def test_the_hooks_in_the_guide_to_plugins_work(execute):
    hooks, registry = execute("plugins"), Registry("guide")
    hooks["naslib_register"](registry)
    assert [entry.kind for entry in registry.entries] == ["method", "space", *["benchmark"] * 2]
    hooks["naslib_run_finished"](run("random-search").final().to_dict("records")[0])
    assert '"method": "random-search"' in Path("finished.jsonl").read_text()
    assert "naslib" in tomllib.loads(*blocks("plugins", "toml"))["project"]["entry-points"]
