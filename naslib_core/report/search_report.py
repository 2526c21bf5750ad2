"""A search's report: one page with its best model, its progress and the settings that mattered."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from naslib_core.analysis.importance import FEWEST, Importance, importance_in
from naslib_core.report import style
from naslib_core.report.document import REPORT, templates
from naslib_core.report.status import search_state, search_summary
from naslib_core.report.tables import ReportTable, table
from naslib_core.report.wording import counted, duration, spaced
from naslib_core.store.atomic import replacing
from naslib_core.store.search_log import LoggedTrial, SearchLog

_MOST_ROWS, _MOST_BARS, _MOST_SETTINGS, _MOST_CATEGORIES = 20, 12, 6, 10
_BLUE, _ORANGE = style.COLOURS[:2]
_GREY = "#aaaaaa"


class _Picture(NamedTuple):
    svg: Any
    caption: str
    file: str = ""


def write_search_report(log: SearchLog) -> Path:
    """Write ``report.html`` into a search's folder, and return its path."""
    entries, found = list(log.entries.values()), importance_in(log)
    results = [entry for entry in entries if not math.isnan(entry.value)]
    sign = -1 if log.begin.metric.maximize else 1
    feasible = [entry for entry in results if entry.status == "ok"]
    ranked = sorted(feasible, key=lambda entry: (-entry.ask.stop, sign * entry.value))
    failed = [entry for entry in entries if entry.status == "failed"]
    with style.styled():
        progress = [*_progress(log, results), *_curves(log, results)]
        fronts, settings = list(_fronts(log, results)), list(_settings(log, found))
    page = templates().get_template("search.html.jinja")
    html = page.render(
        name=log.path.name,
        state=search_state(log),
        summary=search_summary(log),
        metric=log.begin.metric.name,
        best=log.best,
        staged=log.begin.epochs > 1,
        config=table("Its settings", [_row(log.best.ask.config)] if log.best else [], 0),
        progress=progress,
        fronts=fronts,
        front=_table("The trials on the front", log.front()),
        settings=settings,
        fit=_fit(found),
        leaders=_table("The best trials, longest trainings first", ranked[:_MOST_ROWS]),
        failures=_table("The first trainings that failed", failed[:_MOST_ROWS]),
    )
    with replacing(log.path / REPORT) as scratch:
        scratch.write_text(html, "utf-8", "backslashreplace")
    return log.path / REPORT


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _row(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    return {prefix + name: _text(value) for name, value in values.items()}


def _table(caption: str, entries: Sequence[LoggedTrial]) -> ReportTable:
    rows = []
    for entry in entries:
        ask, tell = entry.ask, entry.tell
        row: dict[str, Any] = {"trial": ask.id, "value": entry.value, "epochs": ask.stop}
        row |= entry.measures | _row(ask.config, "config.")
        if tell is not None:
            row |= {"time": duration(tell.seconds)} | ({"error": tell.error} if tell.error else {})
        rows.append(_row(row))
    return table(caption, rows, 0)


def _panel(log: SearchLog, title: str, across: str) -> tuple[Figure, Axes]:
    figure, ax = style.panel(title)
    ax.set(xlabel=style.shortened(across, 48), ylabel=style.shortened(log.begin.metric.name, 32))
    ax.grid(axis="y")
    return figure, ax


def _picture(figure: Figure, caption: str) -> _Picture:
    return _Picture(Markup(style.as_svg(figure)), caption)


def _dots(
    log: SearchLog, ax: Axes, places: Any, entries: Sequence[LoggedTrial], length: int
) -> None:
    colours = [_BLUE if e.status == "ok" and e.ask.stop >= length else _GREY for e in entries]
    ax.scatter(places, [entry.value for entry in entries], s=7, c=colours, linewidths=0)
    # One diverged training must not flatten all the others.
    values = np.array([entry.value for entry in entries])
    low, high = np.quantile(values, [0.25, 0.75])
    near = values[np.abs(values - np.median(values)) <= 20 * (high - low)]
    if len(near) < len(values) and np.ptp(near):
        upwards = log.begin.metric.maximize
        ends = (near.min(), values.max()) if upwards else (values.min(), near.max())
        ax.set_ylim(ends[0] - np.ptp(ends) / 20, ends[1] + np.ptp(ends) / 20)


def _progress(log: SearchLog, results: Sequence[LoggedTrial]) -> Iterator[_Picture]:
    if log.best is None:
        return
    figure, ax = _panel(log, "Progress", spaced(log.plan.budget.axis))
    _dots(log, ax, [entry.spent for entry in results], results, log.best.ask.stop)
    leaders = [entry for entry in log.leaders if entry.ask.stop == log.best.ask.stop]
    spent, values = [entry.spent for entry in leaders], [entry.value for entry in leaders]
    ax.step([*spent, log.spent], [*values, values[-1]], where="post", color=_ORANGE)
    yield _picture(
        figure,
        "Each result by the budget spent when it came, and the best so far. Grey ones are of "
        "shorter trainings, or over a limit. Results far worse than the rest are left out.",
    )


def _curves(log: SearchLog, results: Sequence[LoggedTrial]) -> Iterator[_Picture]:
    if len({entry.ask.stop for entry in results}) < 2:
        return

    pairs = [(log.entries[entry.ask.previous], entry) for entry in results if entry.ask.previous]
    segments = [[(entry.ask.stop, entry.value) for entry in pair] for pair in pairs]
    figure, ax = _panel(log, "Learning curves", "epochs")
    ax.add_collection(LineCollection(segments, colors=_GREY, linewidths=0.5))
    _dots(log, ax, [entry.ask.stop for entry in results], results, log.begin.epochs)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    stages, entry = [], log.best
    while entry is not None:
        stages.append((entry.ask.stop, entry.value))
        entry = log.entries.get(entry.ask.previous or 0)
    if stages:
        ax.plot(*zip(*stages, strict=True), color=_ORANGE, marker="o")
    yield _picture(figure, "Lines join the stages of a training. The best one is orange.")


def _fronts(log: SearchLog, results: Sequence[LoggedTrial]) -> Iterator[_Picture]:
    front = log.front()
    for name in log.begin.objectives if front else ():
        figure, ax = _panel(log, f"Against {name}", name)
        rivals = [entry for entry in results if entry.ask.stop == front[0].ask.stop]
        costs = [entry.measures[name] for entry in rivals]
        _dots(log, ax, costs, rivals, 0)
        _scale(ax, costs)
        points = sorted((entry.measures[name], entry.value) for entry in front)
        line = "-" if len(log.begin.objectives) == 1 else "none"
        ax.step(*zip(*points, strict=True), where="post", color=_ORANGE, marker="o", ls=line)
        yield _picture(figure, "The front is orange, and grey results are over a limit.")


def _scale(ax: Axes, places: Sequence[float]) -> None:
    if min(places) > 0 and max(places) > 30 * min(places):
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    elif all(isinstance(place, int) for place in places):
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def _fit(found: Importance) -> str:
    if not found.shares:
        return f"This needs a space of settings, and {FEWEST} different results of one length."
    text = (
        f"A forest was fitted to the ranks of {len(found.entries):,} results after "
        f"{counted(found.entries[0].ask.stop, 'epoch')}, and explains "
        f"{max(found.explained, 0):.0%} of their variance on held-out trials. "
    )
    if found.is_weak:
        return text + "That is too little to tell which settings mattered."
    return text + "The shares hold for the configurations that were tried, not the whole space."


def _settings(log: SearchLog, found: Importance) -> Iterator[_Picture]:
    if not found.shares:
        return
    names = list(found.shares)[:_MOST_BARS]
    labels = [style.shortened(name, 20) for name in names]
    figure, ax = style.panel("Importance", left=0.2 + style.text_width(labels))
    ax.barh(range(len(names)), [found.shares[name] for name in names], color=_BLUE)
    ax.set_yticks(range(len(names)), labels)
    ax.set(xlabel="share of the variance", xlim=(0, None))
    ax.invert_yaxis()
    yield _picture(figure, "What the forest no longer explains once a setting is shuffled.")
    for name in names[:_MOST_SETTINGS]:
        active = [entry for entry in found.entries if name in entry.ask.config]
        values = [entry.ask.config[name] for entry in active]
        if repeated := all(isinstance(value, list) for value in values):
            values = list(map(len, values))
        figure, ax = _panel(log, name, f"length of {name}" if repeated else name)
        if all(type(value) in (int, float) for value in values):
            _dots(log, ax, values, active, 0)
            _scale(ax, values)
        elif len(kinds := sorted(set(map(_text, values)))) <= _MOST_CATEGORIES:
            jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(values))
            _dots(log, ax, [kinds.index(_text(value)) for value in values] + jitter, active, 0)
            room = max(48 // len(kinds), 5)
            ax.set_xticks(range(len(kinds)), [style.shortened(kind, room) for kind in kinds])
        else:
            continue
        yield _picture(figure, "")
