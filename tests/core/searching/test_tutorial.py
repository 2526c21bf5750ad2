"""The guide to searching, the README's search and the example run as they are written."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import naslib_core as nas

ROOT = Path(__file__).parents[3]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def executed(source, folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "page.py").write_text(source, encoding="utf-8")
    return runpy.run_path(str(folder / "page.py"), run_name="__main__")


def test_the_guide_runs_and_its_shell_script_finishes_the_queue(tmp_path, monkeypatch):
    found = executed("\n\n".join(blocks("docs/searching.md", "python")), tmp_path, monkeypatch)
    assert found["search"].best.value > 0.9
    assert found["small"].trials().parameters.max() <= 4000
    assert set(found["study"].final().status) == {"ok"}
    (tmp_path / "train.sh").write_text("#!/bin/sh\necho 2.5\n")
    (tmp_path / "train.sh").chmod(0o755)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    (script,) = blocks("docs/searching.md", "sh")
    subprocess.run(["sh", "-ec", script], check=True, env=os.environ | {"PATH": path})
    assert (found["queue"].done, found["queue"].best.value) == (True, 2.5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_search_in_the_readme_runs(tmp_path, monkeypatch):
    (source,) = (block for block in blocks("README.md", "python") if "nas.search(" in block)
    found = executed(source.replace("evaluations=20", "evaluations=2"), tmp_path, monkeypatch)
    assert found["search"].best.value > 0.9


def test_the_example_loads_a_winner_under_the_limit(tmp_path, monkeypatch):
    if not Path("/usr/share/datasets/fashion-mnist").exists():
        pytest.skip("needs Debian's dataset-fashion-mnist")
    example = ROOT / "examples" / "small_model.py"
    monkeypatch.setattr(sys, "argv", [str(example), str(tmp_path), "2", "400"])
    found = runpy.run_path(str(example))
    winner, best = found["winner"], nas.Search(tmp_path).best
    assert sum(p.numel() for p in winner.parameters()) == best.measures["parameters"] <= 30_000
    assert found["accuracy"](winner, *found["validation"]) == best.value > 0.3
