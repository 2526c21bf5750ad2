"""Ablations: what each part of a method, or of a pipeline, contributes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from naslib_core.analysis.scores import BenchmarkScores
from naslib_core.benchmark import Benchmark, Budget
from naslib_core.errors import InputError
from naslib_core.registry.method import Method, MethodLike
from naslib_core.report.wording import NONE, TEST_NAMES, counted, digits, metric_name, p_value
from naslib_core.store.atomic import replacing
from naslib_core.study import arguments
from naslib_core.study.ablation_design import Change, pipelines, walk, without_components
from naslib_core.study.arguments import BenchmarkLike
from naslib_core.study.compare import compare
from naslib_core.study.hypotheses import Margin, Test, hypotheses
from naslib_core.study.results import Results

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client
    from matplotlib.figure import Figure

_SAME_NOISE = "Each effect is after minus before, paired by seed: both sides met the same noise."
_OTHER_NOISE = (
    "Each effect is after minus before, matched by seed number alone: random streams derive from "
    "a benchmark's name, so the two sides share no noise and no proposals."
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Ablation:
    """What ``ablate`` returns. Print it for a table of the effects.

    Attributes:
        effects: A frame with a row for each ``change`` on each ``benchmark``. ``before`` and
            ``after`` name the two sides, and ``difference`` is the mean of after minus before in
            the metric's unit, with its 95% interval from ``low`` to ``high``. ``verdict`` says
            whether the change made results better or worse, corrected over all rows. ``failed``
            counts failed runs, and the other columns are those of ``Results.comparisons``.
        pairing: A sentence that says what the two sides had in common.
        results: The study that was run.
    """

    effects: pd.DataFrame
    pairing: str
    results: Results
    _test: str = "sign-flip"

    def _benchmarks(self) -> list[BenchmarkScores]:
        known = {bench.name: bench for bench in self.results._analysis.benchmarks}
        return [known[name] for name in self.effects["benchmark"].unique()]

    def figure(self) -> Figure:
        """Return the plot of the effects, a panel a benchmark."""
        from naslib_core.report.ablation_figure import ablation_figure

        return ablation_figure(self.effects, self._benchmarks())

    def __str__(self) -> str:
        from naslib_core.analysis.power import fewest_seeds

        lines = []
        for bench in self._benchmarks():
            write, better = digits(bench), "higher" if bench.maximize else "lower"
            table = [["change", "effect", "corrected interval", "won-tied-lost", "p", "verdict"]]
            for row in self.effects[self.effects["benchmark"] == bench.name].to_dict("records"):
                failed = f" ({counted(row['failed'], 'run')} failed)" if row["failed"] else ""
                table.append(
                    [
                        row["change"],
                        write(row["difference"], signed=True),
                        write.around_zero(row["verdict_low"], row["verdict_high"]),
                        f"{row['wins']}-{row['ties']}-{row['losses']}",
                        p_value(row["verdict_p"]) if row["seeds"] else NONE,
                        row["verdict"] + failed,
                    ]
                )
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            lines.append(f"{bench.name}: {metric_name(bench)}, {better} is better")
            lines += ["  " + "  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
            lines.append("")
        lines += [self.pairing, f"Verdicts rest on {TEST_NAMES[self._test]} over all rows."]
        if self.results._analysis.protocol.objectives:
            lines.append("The effects ignore the objectives; for those, see results.hypervolume().")
        if self.effects["seeds"].max() < (least := fewest_seeds(len(self.effects), self._test)):
            lines.append(f"No verdict is possible with fewer than {least} seeds.")
        return "\n".join(lines)

    __repr__ = __str__


def ablate(
    method: MethodLike,
    benchmarks: BenchmarkLike | Iterable[BenchmarkLike],
    *,
    seeds: int | Iterable[int],
    budget: Budget,
    to: MethodLike | None = None,
    vary: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    baselines: bool = True,
    noise: Literal["run", "mean"] = "run",
    fidelity: int | None = None,
    objectives: Iterable[str] = (),
    limits: Mapping[str, float | str] | None = None,
    sources: BenchmarkLike | Iterable[BenchmarkLike] = (),
    source_evaluations: int | None = None,
    workers: int = 1,
    jobs: int = 1,
    progress: bool = True,
    rerun: bool = False,
    scheduler: str | Client | None = None,
    tuning: Iterable[str | os.PathLike[str]] = (),
    margin: Margin = None,
    test: Test = "sign-flip",
) -> Ablation:
    """Measure what each change does, one at a time. By default each component is switched off.

    An ablation is an ordinary study, and takes the arguments of ``compare``.

    Args:
        method: The method to take apart, given as to ``compare``.
        benchmarks: The benchmarks to run on, given as to ``compare``.
        seeds: A number N for the seeds 1..N, or the seeds themselves.
        budget: What each run may spend.
        to: Walk from the method's settings to this one's, a setting a step. The effects add up.
        vary: Leave the method alone and change the benchmarks' settings, as in
            ``{"epochs": [2, 8], "cutout": 0}``. The benchmarks must be registered names.
        out: The folder for the study, ``ablation.csv``, ``ablation.png`` and ``ablation.pdf``.
            ``None`` keeps the study in memory.
        baselines: Run the random baselines too.
        noise: ``"run"`` answers a query with one recorded training, ``"mean"`` with their mean.
        fidelity: The length of the schedule that a search may use. The default is the longest.
        objectives: Further measures to minimise, such as ``"parameters"``. The effects are
            still those on the metric alone.
        limits: The highest value allowed of each measure; see ``compare``.
        sources: Benchmarks of the same space to transfer from; see ``compare``.
        source_evaluations: How many results a run gets from each source; by default 200.
        workers: How many parallel trainers each run simulates.
        jobs: How many runs execute at once. It never changes a result.
        progress: Show a progress bar.
        rerun: Run the method and its variants afresh, as after a change to its source.
        scheduler: The address of a Dask scheduler, or a ``distributed.Client``, to run on.
        tuning: Files that ``tune`` wrote. The study keeps them, and its report quotes them.
        margin: The effect, in the metric's unit, below which a change leaves the method
            ``equivalent``. Give one number, or a dict by benchmark.
        test: ``"sign-flip"`` tests the mean effect, and ``"sign"`` counts seeds won.

    Returns:
        The effect of each change, and the study behind it.

    Raises:
        InputError: Before any run starts, if there is nothing to change.

    Examples:
        >>> ablation = nas.ablate(
        ...     "regularized-evolution", "minibench/mnist1d", seeds=6,
        ...     budget=nas.Budget(evaluations=30), progress=False,
        ... )
        >>> ablation.effects["change"].tolist()
        ['tournament: 3 to 1', 'aging: true to false']
    """
    from naslib_core.analysis.effects import Contrast, effects

    subject = Method.of(method)
    named = arguments.benchmark_list(benchmarks)
    if to is not None and vary is not None:
        raise InputError(
            "an ablation either walks to another method or varies a pipeline; give one"
        )
    if vary is not None:
        methods, changes = [subject], [c for name in named for c in pipelines(name, vary)]
        named = _variants(changes)
    elif to is not None:
        methods, changes = walk(subject, Method.of(to))
    else:
        methods, changes = without_components(subject)
    opened = [arguments.open_benchmark(benchmark) for benchmark in named]
    asked = hypotheses({b.name: b.metric for b in opened}, margin=margin, test=test)
    results = compare(
        methods,
        opened,
        seeds=seeds,
        budget=budget,
        out=out,
        baselines=baselines,
        noise=noise,
        fidelity=fidelity,
        objectives=objectives,
        limits=limits,
        sources=sources,
        source_evaluations=source_evaluations,
        workers=workers,
        jobs=jobs,
        progress=progress,
        rerun=[method.label for method in methods] if rerun else (),
        scheduler=scheduler,
        tuning=tuning,
    )
    scored = {bench.name: bench for bench in results._analysis.benchmarks}
    if vary is None:
        within = [scored[benchmark.name] for benchmark in opened]
        rows = [Contrast(c.text, (on, c.before), (on, c.after)) for on in within for c in changes]
    else:
        label = subject.label
        rows = [
            Contrast(c.text, (scored[c.before], label), (scored[c.after], label)) for c in changes
        ]
    pairing = _SAME_NOISE if vary is None else _OTHER_NOISE
    ablation = Ablation(effects=effects(rows, asked), pairing=pairing, results=results, _test=test)
    _write(ablation)
    return ablation


def _variants(changes: Sequence[Change]) -> list[Benchmark]:
    """Open each benchmark once, and refuse a change that changes nothing, or the measure."""
    names = dict.fromkeys(name for change in changes for name in (change.before, change.after))
    opened = {name: arguments.open_benchmark(name) for name in names}
    for text, before, after in changes:
        if opened[before].fingerprint == opened[after].fingerprint:
            raise InputError(f"{text} is what {before} has already; give another value")
        if opened[before].metric != opened[after].metric:
            raise InputError(f"{text} changes what {before} measures, so it has no effect to show")
    return list(opened.values())


def _write(ablation: Ablation) -> None:
    if (folder := ablation.results.path) is None:
        return
    from naslib_core.report.paper import csv
    from naslib_core.report.style import as_pdf, styled

    with replacing(folder / "ablation.csv") as scratch:
        scratch.write_text(csv(ablation.effects), encoding="utf-8", newline="")
    figure = ablation.figure()
    with styled():
        with replacing(folder / "ablation.pdf") as scratch:
            scratch.write_bytes(as_pdf(figure))
        with replacing(folder / "ablation.png") as scratch:
            figure.savefig(scratch, format="png", dpi=250)
