"""The tutorials run as they are written, and print what they show."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

import naslib_core as nas
from manual import blocks

ROOT = Path(__file__).parents[1]


def test_the_notebook_is_the_first_tutorial_and_runs_in_a_kernel(tmp_path):
    notebook = nbformat.read(ROOT / "examples/compare_methods.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    written = [re.sub(r"\nfigure$", "", cell.source) + "\n" for cell in code]
    assert written == blocks("tutorial-compare", "python")
    nbclient.execute(notebook, cwd=tmp_path, kernel_name="python3", timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    assert [shown for shown in blocks("tutorial-compare", "text") if shown not in printed] == []
    assert any("image/png" in output.get("data", {}) for output in outputs)


def test_the_search_of_the_tutorial_finds_a_good_model_and_draws_it(tmp_path, monkeypatch, capsys):
    def form(text):
        """Training rounds differently on other processors, so only the form can be compared."""
        return " ".join(re.sub(r"\d[\d.e-]*|relu|tanh", "_", text).split())

    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("tutorial-search", "python")), names := {})
    printed = capsys.readouterr().out
    assert form(printed) == form("".join(blocks("tutorial-search", "text")))
    assert float(printed.split()[-1]) > 0.9
    assert len(names["trials"]) == 30
    assert (tmp_path / "trials.png").exists()


def test_the_plugin_of_the_tutorial_installs_passes_its_test_and_runs_by_name(tmp_path):
    def python(*arguments, cwd):
        variables = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-m", *arguments]
        done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    make, _, compare = (shlex.split(b.replace("\\\n", "")) for b in blocks("tutorial-plugin", "sh"))
    python("naslib_core", *make[1:3], cwd=tmp_path)
    package = tmp_path / make[-1]
    next(package.glob("src/*/method.py")).write_text(*blocks("tutorial-plugin", "python"))
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    python("pip", "install", *offline, "--target", tmp_path / "site", ".", cwd=package)
    assert "1 passed" in python("pytest", "-q", cwd=package)
    printed = python("naslib_core", *compare[1:], cwd=package)
    assert blocks("tutorial-plugin", "text")[0] in printed
    assert "memory: 5 → 1" in (package / "runs/first/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("page", "shown"), [("naslib", "|nor_conv_3x3~0|+|"), ("optuna", "'lr':")])
def test_the_pages_for_users_of_other_libraries_run(page, shown, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(*blocks(f"coming-from-{page}", "python"), {})
    assert shown in capsys.readouterr().out


def test_the_reference_has_every_public_name():
    page = (ROOT / "docs/api-core.md").read_text(encoding="utf-8")
    assert [name for name in nas.__all__ if f"::: naslib_core.{name}\n" not in page] == []
