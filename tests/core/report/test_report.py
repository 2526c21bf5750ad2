"""The report as its readers meet it: in a browser, in LaTeX, in a spreadsheet, in a notebook."""

import csv
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import matplotlib as mpl
import numpy as np
import pytest

import naslib_core as nas
from made_up_studies import HOSTILE, Climb, Flaky, Unbounded, Weighing, study, table
from naslib_core.report import paper, style, tables
from naslib_core.report.findings import findings

SCRIPT, AMPERSAND, FORMULA, SYMBOLS = HOSTILE


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self.texts.append(data.strip())


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=240)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    methods = [
        nas.Method(Climb, label=SCRIPT),
        nas.Method(Climb, greed=0.0, label=AMPERSAND),
        nas.Method(Flaky, label=FORMULA),
        nas.Method(Weighing, label=SYMBOLS),
    ]
    benchmarks = [
        table("@one/5%", notes=("<img src=x> is a note.",), bibtex="@misc{one, title={One}}"),
        table("@one_5%", test=None, timed=False, kind=Unbounded, searches_on_test=True),
    ]
    folder = tmp_path_factory.mktemp("study")
    return study(methods, benchmarks, objectives=["parameters"], out=folder).report()


def test_the_page_names_what_a_reader_must_know(report):
    text = Page(report.read_text()).text
    for fact in (
        "the 4-epoch schedule",
        "one of 3 recorded trainings for each query",
        "<img src=x> is a note.",
        "The search saw test data on @one_5%",
        "validation accuracy (%)",
        "RuntimeError: <b>out of memory</b>",
        "greed: 0.8 → 0.0",
        "Architecture weights",
        "hypervolume of test accuracy and parameters",
    ):
        assert fact in text
    assert not re.search(r"\b(nan|NaN|inf|None)\b", text)


def test_labels_stay_text_in_the_page_and_it_refers_to_nothing_outside(report):
    page = Page(report.read_text())
    names = [tag for tag, _ in page.tags]
    assert (names.count("script"), names.count("img")) == (1, 0)
    assert all(label in page.texts for label in HOSTILE)
    links = [v for _, given in page.tags for k, v in given.items() if k.endswith(("href", "src"))]
    assert all(link.startswith(("#", "data:")) for link in links)


def test_chromium_opens_it_with_no_error_and_no_request(report, tmp_path):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags += [f"--user-data-dir={tmp_path / 'profile'}", f"--log-net-log={tmp_path / 'net.json'}"]
    # A reader's clicks. The last word shows that the console would have been heard.
    clicks = """<script>
      document.querySelector("[value=automl]").click();
      document.querySelector("[value=train_seconds]").click();
      document.querySelector(".legend button").click();
      const seen = all("figure").filter((f) => f.checkVisibility() && f.closest("[data-axis]"));
      console.log(seen.map((f) => f.querySelector(".file").textContent).join(),
                  getComputedStyle(document.querySelector("g.m5")).opacity);
    </script>"""
    copy = tmp_path / "report.html"
    copy.write_text(report.read_text().replace("</body>", f"{clicks}</body>"))
    done = run(program("chromium"), *flags, "--enable-logging=stderr", "--dump-dom", copy.as_uri())
    assert done.returncode == 0
    messages = re.findall(r'CONSOLE[^\]]*\] "(.*)", source', done.stderr)
    assert messages == ["paper/curves-one-5-automl-train-seconds.pdf 0.12"]
    events = json.loads((tmp_path / "net.json").read_text())["events"]
    requests = [event["params"] for event in events if "initiator" in event.get("params", {})]
    assert [r["url"] for r in requests if r["initiator"] != "not an origin"] == []


def test_the_latex_compiles_and_shows_the_labels_as_typed(report, tmp_path):
    folder = shutil.copytree(report.parent / "paper", tmp_path / "paper")
    latex = (program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "preview.tex")
    for command in (latex, (program("bibtex"), "preview"), latex, latex):
        done = run(*command, cwd=folder)
        assert done.returncode == 0, done.stdout[-2000:]
    assert "undefined" not in done.stdout
    text = run(program("pdftotext"), "-l", "1", "preview.pdf", "-", cwd=folder).stdout
    for shown in (SCRIPT, "b & 5%", FORMULA, "[x] $y", "#{"):
        assert shown in text


def test_figures_are_a_column_wide_with_labels_as_text_and_no_type_3_font(report):
    path = report.parent / "paper" / "curves-one-5-identification-evaluations.pdf"
    assert b"/MediaBox [ 0 0 234 " in path.read_bytes()
    assert b"/Type3" not in path.read_bytes()
    assert path.with_stem(f"{path.stem}-2").exists()  # the two benchmarks' names clash
    text = run(program("pdftotext"), path, "-").stdout
    assert all(label in text for label in HOSTILE)


def test_no_cell_of_a_csv_file_is_a_formula(report):
    cells = set()
    for path in (report.parent / "paper").glob("*.csv"):
        cells.update(cell for row in csv.reader(path.read_text().splitlines()) for cell in row)
    assert {"'=1+1", "'@one/5%", AMPERSAND, SCRIPT} <= cells
    assert all(re.fullmatch(r"-[\d.e+-]+", c) for c in cells if c.startswith(tuple("=+-@")))


def test_the_tables_hold_the_numbers_of_the_summary(report):
    row = nas.load(report.parent).summary().iloc[0]
    written = next(csv.DictReader((report.parent / "paper/summary.csv").read_text().splitlines()))
    assert float(written["mean"]) == row["mean"]
    assert f"{row['mean']:.2f} ± {row['std']:.2f}" in report.read_text()
    tex = (report.parent / "paper/results.tex").read_text()
    assert rf"{row['mean']:.2f} $\pm$ {row['std']:.2f}" in tex


def test_the_main_table_has_units_the_optimum_and_marks_against_the_focus():
    results = study(benchmarks=[table("a"), table("b", maximize=False)], seeds=20)
    tex = paper.latex_tables(tables.side_by_side(results._asking("Climb")), "results")
    rows = {line.split(" & ")[0]: line for line in tex.splitlines()}
    assert re.search(r"accuracy \(\\%\).*uparrow.*error \(\\%\).*downarrow", rows[""])
    best = table().best.test
    assert rows["optimum"] == rf"optimum & {best:.2f} & {100 - best:.2f} \\"
    assert rows["random-sampling"].count("bigtriangledown") == 2
    assert "triangle" not in rows["Climb"]


def test_with_objectives_the_findings_lead_with_the_best_front():
    whole = table()
    scores, sizes = whole.final.mean_valid, whole.columns["parameters"]
    architectures = list(whole.space.architectures())

    def accurate(problem, evaluate):
        evaluate(architectures[scores.argmax()])

    def small(problem, evaluate):
        evaluate([architectures[i] for i in np.flatnonzero(sizes <= 300)])

    budget = nas.Budget(evaluations=10)
    results = study([accurate, small], budget=budget, objectives=["parameters"], baselines=False)
    volumes = results.hypervolume().groupby("method")["hypervolume"].mean()
    assert volumes["small"] > volumes["accurate"]
    first, *_, last = findings(results._analysis)
    assert first.startswith("small has the best mean test hypervolume")
    assert last.startswith("By accuracy alone: accurate has the best mean")


def test_a_notebook_gets_the_answer_and_the_curves_without_a_script(report):
    page = Page(nas.load(report.parent)._repr_html_())
    names = [tag for tag, _ in page.tags]
    assert (names.count("figure"), names.count("script")) == (2, 0)
    assert "best average rank" in page.text


def test_the_command_reports_on_a_real_table_and_draws_its_best_architecture(naslib, tmp_path):
    study(["local-search"], ["nasbench-graph/proteins"], seeds=1, out=tmp_path)
    with mpl.rc_context({"text.usetex": True, "font.size": 30}):
        done = naslib("report", tmp_path)
        assert mpl.rcParams["font.size"] == 30
    assert done.status == 0
    assert "With 1 seed no difference can be shown" in done.out
    assert str(tmp_path / "report.html") in done.out
    assert (tmp_path / "paper" / "architecture-nasbench-graph-proteins-1.pdf").exists()
    assert "@inproceedings{qin2022" in (tmp_path / "paper" / "references.bib").read_text()
    assert not re.search(r"\b(nan|NaN)\b", Page((tmp_path / "report.html").read_text()).text)


def test_the_command_refuses_a_folder_without_a_study(naslib, tmp_path):
    done = naslib("report", tmp_path)
    assert (done.status, list(tmp_path.iterdir())) == (2, [])
    assert "there is no study" in done.err


def test_collapsed_cells_are_flagged_beside_the_findings():
    class Trainable(nas.Table):
        def trainer_factory(self, schedule):
            return lambda meter, seed: None

    class Skips(nas.Optimizer):
        needs = ("trainer",)

        def ask(self):
            return None

        def incumbent(self):
            return (0, 0, 0)

    results = study([Skips], [table(kind=Trainable, timed=False)], seeds=3)
    flag = "Skips collapsed to parameter-free ops in 3 of 3 runs."
    assert flag in str(results)
    assert flag in Page(results.report().read_text()).text


def test_fifteen_methods_differ_in_more_than_colour():
    looks = style.looks([f"m{i}" for i in range(15)], "m13", "m14").values()
    assert len({(look.colour, look.dashes) for look in looks}) == 15
    assert len({(look.marker, look.dashes) for look in looks}) == 15
