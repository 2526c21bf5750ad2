"""The answer in plain words."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

import pandas as pd

from naslib_core.analysis.comparisons import family_size
from naslib_core.analysis.power import fewest_seeds
from naslib_core.analysis.rankings import Ranking
from naslib_core.analysis.statistics import ALPHA
from naslib_core.analysis.study_analysis import Analysis
from naslib_core.report.wording import SPLITS, counted, digits, listed, p_value

_NEAREST_RIVALS = 4


def findings(analysis: Analysis) -> list[str]:
    """Return the study's findings, the main one first. A best mean or rank claims nothing."""
    if not analysis.benchmarks:
        return ["The study has no runs yet."]
    if analysis.summary["mean"].isna().all():
        return ["No run finished with a score, so there is nothing to compare."]
    if analysis.fronts:
        lines = _compared(analysis.by_volume, " by hypervolume")
        metrics = listed(
            dict.fromkeys(bench.record.metric.name for bench in analysis.benchmarks), "or"
        )
        if len(analysis.methods) > 1:
            alone = [_lead(analysis) + _doubt(analysis), *_against_reference(analysis)]
            lines.append(" ".join([f"By {metrics} alone:", *alone]))
    else:
        lines = _compared(analysis)
    if failed := int(analysis.summary["failed"].sum()):
        methods = analysis.summary.query("failed > 0")["method"].unique()
        lines.append(
            f"{failed:,} of {counted(len(analysis.runs), 'run')} failed, "
            f"in {listed(methods, most=5)}. Failed runs rank last."
        )
    return lines


def too_few_seeds(compared: pd.DataFrame, test: str) -> list[str]:
    """Return a sentence if none of the comparisons has enough seeds to be significant."""
    needed, most = fewest_seeds(family_size(compared), test), max(compared["seeds"], default=0)
    if not 0 < most < needed:
        return []
    return [
        f"With {counted(int(most), 'seed')} no difference can be shown on a benchmark: "
        f"that takes at least {needed}."
    ]


def _compared(analysis: Analysis, by: str = "") -> list[str]:
    compared = analysis.comparisons
    lines = [_lead(analysis, by) + _doubt(analysis)]
    if len(compared) and not compared["seeds"].max():
        lines.append("No two methods share a seed, so none can be compared.")
    elif warning := too_few_seeds(compared, analysis.hypotheses.test):
        lines += warning
    elif len(compared):
        lines += _against_reference(analysis) if analysis.focus else _pairs(analysis)
    if analysis.ranking:
        lines += _across(analysis.ranking, analysis.random_search)
    return lines


def _lead(analysis: Analysis, by: str = "") -> str:
    if len(analysis.methods) == 1:
        return f"{analysis.methods[0]} is the only method, so there is nothing to compare."
    if ranking := analysis.ranking:
        top = min(ranking.ranks.values())
        first = [method for method, rank in ranking.ranks.items() if rank == top]
        verb = "has" if len(first) == 1 else "share"
        return (
            f"{listed(first)} {verb} the best average rank{by}: {top:.2f} among "
            f"{len(ranking.ranks)} methods on {len(ranking.benchmarks)} benchmarks."
        )
    sentences = []
    for bench in analysis.benchmarks:
        rows = analysis.summary[analysis.summary["benchmark"] == bench.name].dropna(subset="mean")
        if len(rows):
            rows = rows[rows["rank"] == rows["rank"].min()]
            metric = bench.record.metric
            unit = metric.unit if metric.unit in ("", "%") else f" ({metric.unit})"
            mean = digits(bench)(rows["mean"].iloc[0]) + unit
            sentences.append(
                f"{listed(rows['method'])} {'has' if len(rows) == 1 else 'share'} the best mean "
                f"{SPLITS[bench.split]} {metric.name} on {bench.name}: {mean}."
            )
    return " ".join(sentences)


def _doubt(analysis: Analysis) -> str:
    """Warn where no test supports the lead that the first sentence reports."""
    if len(analysis.order) < 2:
        return ""
    first, second = analysis.order[:2]
    compared, ranking = analysis.comparisons, analysis.ranking
    rows = compared[(compared["method"] == first) & (compared["rival"] == second)]
    if (rows["verdict"] == "better").any() or (ranking and ranking.differ(first, second)):
        return ""
    places = ranking.ranks if ranking else analysis.summary.groupby("method")["rank"].mean()
    if places[first] == places[second]:
        return ""
    tested = analysis.focus in (None, first, second)
    return " That lead may be chance." if tested else " That lead was not tested."


def _across(ranking: Ranking, search: str | None) -> list[str]:
    """Say what holds with each benchmark as one observation."""
    p = p_value(ranking.p)
    test = f"(Friedman's test, p {'< 0.001' if '<' in p else '= ' + p})"
    if ranking.p > ALPHA:
        return [f"The {len(ranking.benchmarks)} benchmarks give no evidence of an order {test}."]
    lines = [f"The benchmarks agree on an order more than chance would {test}."]
    if search is not None and search in ranking.ranks:
        before = takewhile(lambda method: method != search, ranking.ranks)
        if ahead := [method for method in before if ranking.differ(method, search)]:
            verb = "ranks" if len(ahead) == 1 else "rank"
            lines.append(
                f"Across benchmarks, {listed(ahead)} {verb} ahead of {search} (Nemenyi's test)."
            )
    return lines


def _against_reference(analysis: Analysis) -> list[str]:
    """Set the method in focus against every rival, or else every search against random search."""
    if analysis.reference is None:
        return []
    focused = analysis.focus is not None
    rivals = [m for m in analysis.order if focused or m != analysis.random_sampling]
    return _against(analysis.comparisons, rivals, analysis.reference, rival_first=focused)


def _pairs(analysis: Analysis) -> list[str]:
    """Set the leader against its nearest rivals, and everyone against random search."""
    search, sampling = analysis.random_search, analysis.random_sampling
    compared = analysis.comparisons
    rivals = [method for method in analysis.order if method not in (search, sampling)]
    lines = []
    if rivals:
        lines += _against(compared, rivals[1 : 1 + _NEAREST_RIVALS], rivals[0], rival_first=True)
    if search is not None:
        lines += _against(compared, rivals or analysis.order, search)
    if sampling is not None:
        rows = compared[compared["rival"] == sampling]
        ahead = set(rows["method"][rows["verdict"] == "better"])
        if behind := [m for m in rivals if m not in ahead and (rows["method"] == m).any()]:
            lines.append(f"Nowhere shown to beat even {sampling}: {listed(behind)}.")
    return lines


def _against(
    compared: pd.DataFrame, methods: Sequence[str], rival: str, *, rival_first: bool = False
) -> list[str]:
    """Say how methods fare against a rival, in one sentence for all that fare alike."""
    several = compared["benchmark"].nunique() > 1
    alike = defaultdict(list)
    compared = compared[(compared["rival"] == rival) & (compared["seeds"] > 0)]
    for method in methods:
        if len(rows := compared[compared["method"] == method]):
            count = Counter(rows["verdict"])
            tied = bool((rows["ties"] == rows["seeds"]).all())
            alike[count["better"], count["worse"], count["equivalent"], len(rows), tied].append(
                method
            )
    lines = []
    for (better, worse, same, total, tied), group in alike.items():
        subject, target = group, [rival]
        if rival_first:
            subject, target, better, worse = target, subject, worse, better
        who, s = listed(subject), "s" * (len(subject) == 1)
        be = "is" if s else "are"
        if tied:
            lines.append(f"{who} tie{s} with {listed(target)} on every seed.")
        elif same and not (better or worse):
            where = f" on {same} of {counted(total, 'benchmark')}" if several else ""
            lines.append(f"{who} {be} equivalent to {listed(target)}{where}.")
        elif not (better or worse):
            who = listed(subject, "or", most=5)
            where = " on any one benchmark" if several else ""
            lines.append(f"No evidence that {who} differs from {listed(target, 'or')}{where}.")
        else:
            verb = f"beat{s}" if better else f"lose{s} to"
            where = f" on {better or worse} of {counted(total, 'benchmark')}" if several else ""
            losses = f", and lose{s} on {worse}" if better and worse else ""
            losses += f", and {be} equivalent on {same}" if same else ""
            each = " each" if several and len(group) > 1 and (better or worse) < total else ""
            lines.append(f"{who} {verb} {listed(target)}{where}{each}{losses}.")
    return lines
