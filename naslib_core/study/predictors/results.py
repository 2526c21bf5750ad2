"""The results of a study of predictors."""

from __future__ import annotations

import os
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from naslib_core.analysis.predictor_analysis import SCORES, PredictorAnalysis
from naslib_core.benchmark import Metric
from naslib_core.errors import InputError
from naslib_core.store.predictor_store import PredictorStore
from naslib_core.study import arguments, plotting
from naslib_core.study.arguments import choose
from naslib_core.study.hypotheses import Margin, Test, hypotheses

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Score = Literal["kendall", "spearman", "top_kendall", "top_spearman"]


class PredictorResults:
    """What ``compare_predictors`` and ``load_predictors`` return.

    ``score`` names the correlation that a method summarises, tests or draws: ``"kendall"``,
    ``"spearman"``, or one of them within the truly best tenth, as in ``"top_kendall"``.
    """

    def __init__(self, store: PredictorStore) -> None:
        manifest = store.read_manifest()
        if manifest is None:
            raise InputError(f"there is no study of predictors in {store.path}")
        self._path, self._manifest = store.path, manifest
        self._runs = list(store.runs(manifest).values())

    def _asking(
        self,
        score: str = "kendall",
        focus: str | None = None,
        margin: Margin = None,
        test: str = "sign-flip",
    ) -> PredictorAnalysis:
        choose("score", score, SCORES)
        if focus is not None:
            choose("predictor", focus, [record.label for record in self._manifest.predictors])
        metrics = {record.name: Metric(score) for record in self._manifest.benchmarks}
        asked = hypotheses(metrics, focus=focus, margin=margin, test=test)
        return PredictorAnalysis(self._manifest, self._runs, score, asked)

    @property
    def path(self) -> Path | None:
        """The study's folder, or ``None`` if it is in memory."""
        return self._path

    def scores(self) -> pd.DataFrame:
        """Return a row for each run.

        Returns:
            ``benchmark``, ``predictor``, ``size``, ``seed`` and ``status``; ``kendall``,
            ``spearman``, ``top_kendall`` and ``top_spearman`` over ``tests`` architectures; what
            the labels cost (``label_evaluations``, ``label_seconds``); what setting up and fitting
            cost beside them (``fit_evaluations``, ``fit_seconds``, ``fit_cpu_seconds``); what one
            query cost (``query_evaluations``, ``query_seconds``, ``query_cpu_seconds``);
            ``free_measures``, ``opened_benchmark``, ``error`` and ``environment``. ``_seconds`` is
            the benchmark's clock, and ``_cpu_seconds`` the predictor's own time.
        """
        return self._asking().runs

    def summary(self, score: Score = "kendall") -> pd.DataFrame:
        """Return a row for each predictor on each benchmark at each size.

        Args:
            score: The correlation to summarise.

        Returns:
            ``benchmark``, ``predictor``, ``size``, ``runs``, ``failed``, ``rank``, ``mean``,
            ``std``, the 95% interval ``low`` to ``high``, and the means of the costs in
            ``scores``. A failed run counts as the worst score of any run there.
        """
        return self._asking(score).summary

    def comparisons(
        self,
        score: Score = "kendall",
        *,
        focus: str | None = None,
        margin: Margin = None,
        test: Test = "sign-flip",
    ) -> pd.DataFrame:
        """Return paired tests, corrected over all benchmarks and sizes together.

        Args:
            score: The correlation to compare.
            focus: Compare this predictor with each rival. The default is every pair.
            margin: The difference below which two predictors are equivalent.
            test: ``"sign-flip"`` or ``"sign"``.

        Returns:
            The columns of ``Results.comparisons``, with ``predictor`` for ``method`` and ``size``
            for ``split``.
        """
        return self._asking(score, focus, margin, test).comparisons

    def ranks(self, score: Score = "kendall") -> pd.DataFrame:
        """Return the average ranks over benchmarks at each size, best first.

        Args:
            score: The correlation to rank by.

        Returns:
            ``size``, ``predictor``, ``rank``, ``benchmarks``, ``critical_difference`` and
            ``p_friedman``. There are no rows unless two predictors share two benchmarks.
        """
        return self._asking(score).ranks

    def plot(
        self,
        score: Score = "kendall",
        *,
        benchmark: str | None = None,
        ax: Axes | None = None,
        focus: str | None = None,
        legend: bool = True,
    ) -> Axes:
        """Draw the correlation against the number of labels, and return the axes.

        Args:
            score: The correlation to draw.
            benchmark: Whose results. It is needed if there are several.
            ax: Where to draw. The default is a new figure of ``pyplot``.
            focus: A predictor to stress.
            legend: Add a legend.
        """
        from naslib_core.report import plots, predictor_report, style

        analysis = self._asking(score, focus)
        names = list(dict.fromkeys(name for name, _ in analysis.cells))
        benchmark = names[0] if benchmark is None and len(names) == 1 else benchmark
        choose("benchmark", benchmark, names)
        ax = plotting.axes(ax)
        predictor_report.draw_sizes(ax, analysis, str(benchmark))
        if legend:
            style.add_legend(ax, plots.legend_lines([ax]), "best")
        return ax

    def report(
        self,
        score: Score = "kendall",
        *,
        out: str | os.PathLike[str] | None = None,
        focus: str | None = None,
        margin: Margin = None,
        test: Test = "sign-flip",
    ) -> Path:
        """Write ``report.html`` into a folder, and figures and tables for a paper into ``paper/``.

        Args:
            score: The correlation to report.
            out: The folder. The default is ``path``, or a new temporary one if that is ``None``.
            focus: Compare this predictor with each rival. The default is every pair.
            margin: The difference below which two predictors are equivalent.
            test: ``"sign-flip"`` or ``"sign"``.

        Returns:
            The path of the HTML file.
        """
        from naslib_core.report.predictor_report import write_report

        analysis = self._asking(score, focus, margin, test)
        folder = arguments.folder(out) or self._path
        return write_report(analysis, folder or Path(tempfile.mkdtemp(prefix="naslib-report-")))

    def __str__(self) -> str:
        from naslib_core.report.predictor_text import as_text

        return as_text(self._asking())

    def __repr__(self) -> str:
        return str(self)


def load_predictors(path: str | os.PathLike[str]) -> PredictorResults:
    """Open a study of predictors. An unfinished one gives the runs that it has, with a warning.

    Args:
        path: The folder that ``compare_predictors`` wrote.

    Returns:
        The results of all the runs that are stored.
    """
    results = PredictorResults(PredictorStore(path))
    if missing := results._asking().missing:
        warnings.warn(
            f"{missing:,} runs of the study in {path} are missing; "
            "repeat the command that made it to finish them",
            stacklevel=2,
        )
    return results
