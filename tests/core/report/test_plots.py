"""Plots in a caller's axes, and figures of several panels."""

import re
import xml.etree.ElementTree as ET

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

import naslib_core as nas
from made_up_studies import HOSTILE, Climb, Ladder, Unbounded, study, table
from naslib_core.analysis.curves import curves
from naslib_core.report.curve_figure import curve_panel, draw_curves
from naslib_core.report.curve_svg import curves_svg
from naslib_core.report.plots import study_looks


@pytest.fixture(scope="module")
def results():
    benchmarks = [table("a"), table("b", seed=1), table("c", seed=2, maximize=False)]
    return study([Climb, Ladder], benchmarks, objectives=["parameters", "latency"])


@pytest.fixture
def ax():
    return Figure().add_subplot()


def lines(ax):
    return {line.get_label(): line for line in ax.get_lines()}


def test_curves_show_the_frames_numbers_in_the_callers_axes_and_style(results, ax):
    settings = {"lines.linewidth": 4, "axes.prop_cycle": mpl.cycler(color=["#111111", "#222233"])}
    with mpl.rc_context(settings | {"legend.fontsize": 17}):
        before = dict(mpl.rcParams)
        assert results.plot(benchmark="b", ax=ax) is ax
        assert dict(mpl.rcParams) == before
    line, frame = lines(ax)["Ladder"], results.curves("Ladder", "b")
    np.testing.assert_array_equal(line.get_xydata(), frame[["evaluations", "regret"]])
    assert (line.get_linewidth(), line.get_color()) == (4, "#222233")
    assert {text.get_fontsize() for text in ax.get_legend().get_texts()} == {17}
    assert ax.get_legend_handles_labels()[1][:2] == ["Climb", "Ladder"]


def test_the_method_in_focus_is_thicker_and_on_top(results, ax):
    drawn = lines(results.plot("profile", ax=ax, focus="Ladder", legend=False))
    ours = drawn.pop("Ladder")
    assert all(ours.get_linewidth() > 2 * line.get_linewidth() for line in drawn.values())
    assert all(ours.get_zorder() > line.get_zorder() for line in drawn.values())
    assert ax.get_legend() is None


def test_ranks_are_drawn_best_first(results, ax):
    results.plot("ranks", ax=ax)
    assert [text.get_text() for text in ax.get_yticklabels()] == list(results.ranks()["method"])


@pytest.mark.parametrize(("benchmark", "best"), [("a", "max"), ("c", "min")])
def test_a_front_ends_at_the_median_of_the_runs_best(results, ax, benchmark, best):
    results.plot("front", benchmark=benchmark, objective="latency", ax=ax)
    bests = results.front("Climb", benchmark).groupby("seed")["valid"].agg(best)
    end = lines(ax)["Climb"].get_ydata()[-1]
    assert end == bests.quantile(0.5, "higher" if best == "max" else "lower")
    assert ax.get_ylim()[0] < end < ax.get_ylim()[1]
    assert len(ax.collections) == 3  # a band for each method that trained


def test_the_true_front_is_the_tables_and_no_method_passes_it(results, ax):
    drawn, whole = lines(results.plot("front", benchmark="a", ax=ax)), table("a")
    sizes, scores = whole.columns["parameters"], whole.final.mean_valid
    assert len(drawn["true front"].get_xdata()) > 2
    for size, score in drawn["true front"].get_xydata():
        assert score == pytest.approx(scores[sizes <= size].max())
    for size, score in drawn["Climb"].get_xydata():
        assert not score > scores[sizes <= size].max() + 1e-9
    assert ax.get_ylabel() == "validation accuracy (%)"
    assert scores.min() < ax.get_ylim()[0] < scores.max() < ax.get_ylim()[1]


def test_a_figure_has_a_panel_a_benchmark_one_legend_and_whole_titles(results):
    title = "a-long-family/with-a-data-set:and=settings"
    figure = results.rename({"b": title}).figure(focus="Climb", size=(6.5, 2.4))
    figure.draw_without_rendering()
    assert [ax.get_title().replace("\n", "") for ax in figure.axes] == ["a", title, "c"]
    assert not any(ax.get_legend() for ax in figure.axes)
    (legend,) = figure.legends
    assert len(legend.get_texts()) == 4
    parts = [legend, *(ax.title for ax in figure.axes), figure.axes[0].yaxis.label]
    for box in (part.get_window_extent() for part in parts):
        assert figure.bbox.contains(*box.min)
        assert figure.bbox.contains(*box.max)


def test_under_latex_labels_are_escaped(results, ax):
    with mpl.rc_context({"text.usetex": True}):
        results.rename({"Climb": "a_b", "Ladder": r"$\beta$"}).plot(benchmark="a", ax=ax)
    assert ax.get_ylabel().endswith(r"(\%)")
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == [r"a\_b", r"$\beta$"]


def test_random_sampling_far_below_the_rest_does_not_squash_the_scores(ax):
    benchmark = table(kind=Unbounded)
    for values in (benchmark.final.valid, benchmark.final.test):
        values[::4] -= 70
    study(benchmarks=[benchmark], budget=nas.Budget(evaluations=30)).plot(ax=ax)
    assert np.ptp(ax.get_ylim()) < 4
    assert ax.texts[0].get_text().startswith("random-sampling: ")


@pytest.mark.parametrize("variant", ["identification", "automl"])
def test_the_pages_curve_runs_where_matplotlibs_does(results, ax, variant):
    analysis = results._analysis
    paths = analysis.trajectories(analysis.benchmarks[0], "train_seconds", variant)
    panel, looks = curve_panel(paths, curves(paths), "random-sampling"), study_looks(analysis)
    draw_curves(ax, panel, looks)
    root = ET.fromstring(curves_svg(HOSTILE[0], panel, looks))
    assert root[0].text == HOSTILE[0]
    inner = root.find("svg")
    path = inner.find("g[@class='method m0']")[0].get("d")
    corners = np.array(re.findall(r"-?\d+", path), dtype=float).reshape(-1, 2).cumsum(axis=0)
    corners = [0, 1] + corners / [float(inner.get("width")), -float(inner.get("height"))]
    points = lines(ax)["Climb"].get_xydata()
    points = (ax.transData - ax.transAxes).transform(points[np.isfinite(points).all(axis=1)])
    steps = np.searchsorted(corners[:, 0], points[:, 0] + 1e-3) - 1
    np.testing.assert_allclose(corners[steps, 1], points[:, 1].clip(-0.05, 1.05), atol=0.003)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.plot(), "name one of the benchmarks"),
        (lambda r: r.plot("a"), "unknown kind 'a'"),
        (lambda r: r.plot("ranks", benchmark="a"), "spans the benchmarks"),
        (lambda r: r.select(benchmarks="a").plot("ranks"), "same two benchmarks"),
        (lambda r: r.plot("front", benchmark="a", axis="evaluations"), "apply to curves"),
        (lambda r: r.plot("front", benchmark="a", objective="size"), "unknown objective"),
        (lambda r: r.plot(benchmark="a", ax=Figure().subplots(2)), "one Axes"),
        (lambda r: r.figure("ranks"), "Known: curves, front"),
        (lambda r: r.figure(size=5), "a width and a height"),
    ],
)
def test_a_wrong_plot_is_refused(results, call, message):
    with pytest.raises(nas.InputError, match=message):
        call(results)
