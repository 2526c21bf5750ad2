"""A study's results: combining them, drawing them and reporting them."""

from __future__ import annotations

import functools
import os
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from naslib_core.store.frames import StoredStudy, StudyReader
from naslib_core.store.selection import merged
from naslib_core.store.study_store import StudyStore
from naslib_core.study import arguments, combining, plotting
from naslib_core.study.hypotheses import Margin, Test
from naslib_core.study.result_frames import Axis, ResultFrames, Variant

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from naslib_core.study.ablate import Ablation
    from naslib_core.study.tune import Tuning

Folder = str | os.PathLike[str]
Names = str | Iterable[str]


class Results(ResultFrames):
    """The runs of a study, as frames, plots and a report. ``compare`` and ``load`` return it.

    Print it for a table of the final scores. The examples of its methods go on from this one.

    Examples:
        >>> results = nas.compare(
        ...     "local-search", ["minibench/mnist1d", "nasbench-graph/proteins"], seeds=6,
        ...     budget=nas.Budget(evaluations=20), objectives=["parameters"], progress=False,
        ... )
        >>> len(results.final())
        36
    """

    @property
    def path(self) -> Path | None:
        """The study's folder, or ``None`` if it is in memory, or was made from others."""
        return self._study.store.path if isinstance(self._study, StoredStudy) else None

    def select(self, methods: Names | None = None, benchmarks: Names | None = None) -> Results:
        """Return the results of some methods on some benchmarks, in the order given.

        The stored study stays as it is, and a report of the selection says what it leaves out.

        Args:
            methods: The labels to keep. The default is all.
            benchmarks: The names to keep. The default is all.

        Examples:
            >>> results.select("local-search", "minibench/mnist1d").final()["seed"].tolist()
            [1, 2, 3, 4, 5, 6]
        """
        return Results(combining.select(self._study, methods, benchmarks))

    def drop(self, methods: Names = (), benchmarks: Names = ()) -> Results:
        """Return the results without these methods and benchmarks; see ``select``.

        Args:
            methods: The labels to leave out.
            benchmarks: The names to leave out.
        """
        return Results(combining.drop(self._study, methods, benchmarks))

    def rename(self, names: Mapping[str, str]) -> Results:
        """Return the results with methods or benchmarks under other names.

        Args:
            names: The new name for each old label or benchmark name.

        Examples:
            >>> renamed = results.rename({"local-search": "Ours", "minibench/mnist1d": "MNIST-1D"})
            >>> renamed.summary().loc[0, ["benchmark", "method"]].tolist()
            ['MNIST-1D', 'Ours']
        """
        return Results(combining.rename(self._study, names))

    def merge(self, *others: Results | Folder) -> Results:
        """Return these results together with those of other studies, or of their folders.

        A run that several have, such as a baseline's, counts once.

        Args:
            *others: The results of other studies, or their folders.

        Raises:
            InputError: If the protocols differ, or one name stands for two methods or benchmarks.

        Examples:
            >>> both = results.select("local-search").merge(results.select("random-search"))
            >>> both.final()["method"].unique().tolist()
            ['local-search', 'random-search']
        """
        return Results(functools.reduce(merged, map(_study_of, others), self._study))

    def attach(
        self,
        *,
        ablation: Ablation | Results | Folder | Iterable[Ablation | Results | Folder] = (),
        tuning: Tuning | Folder | Iterable[Tuning | Folder] = (),
    ) -> Results:
        """Return the results with evidence that the report shows and the checklist counts.

        Args:
            ablation: What ``ablate`` returned or its folder, or several.
            tuning: What ``tune`` returned, its folder or its file, or several.

        Raises:
            InputError: If one concerns none of these methods, with their code and settings.
        """
        ablations = arguments.listed("ablation", ablation, arguments.MOST_METHODS)
        tunings = arguments.listed("tuning", tuning, arguments.MOST_METHODS)
        studies = [_study_of(getattr(each, "results", each)) for each in ablations]
        return Results(combining.attach(self._study, studies, tunings))

    def plot(
        self,
        kind: Literal["curves", "front", "ranks", "profile"] = "curves",
        *,
        benchmark: str | None = None,
        ax: Axes | None = None,
        focus: str | None = None,
        axis: Axis | None = None,
        variant: Variant = "identification",
        objective: str | None = None,
        legend: bool = True,
    ) -> Axes:
        """Draw one plot, with matplotlib's settings as you have them, and return its axes.

        Args:
            kind: A benchmark's anytime ``"curves"`` or Pareto ``"front"``; or, across benchmarks,
                average ``"ranks"`` or the performance ``"profile"``.
            benchmark: Whose curves or front. It is needed if there are several.
            ax: Where to draw. The default is a new figure of ``pyplot``.
            focus: A method to stress.
            axis: The cost of curves; see ``curves``.
            variant: The variant of curves; see ``curves``.
            objective: The objective of a front. The default is the first.
            legend: Add a legend. Without, the lines still have their labels.

        Returns:
            The matplotlib axes that were drawn on.

        Examples:
            >>> from matplotlib.figure import Figure
            >>> ax = Figure().subplots()
            >>> results.plot(benchmark="minibench/mnist1d", ax=ax, focus="local-search").get_title()
            'minibench/mnist1d'
        """
        view = plotting.View(kind, axis, variant, objective)
        return plotting.plot(self._asking(focus), view, benchmark, ax, legend=legend)

    def figure(
        self,
        kind: Literal["curves", "front"] = "curves",
        *,
        focus: str | None = None,
        columns: int | None = None,
        size: tuple[float, float] | None = None,
        axis: Axis | None = None,
        variant: Variant = "identification",
        objective: str | None = None,
    ) -> Figure:
        """Return a matplotlib figure with a panel for each benchmark, and one legend.

        Use ``select`` to choose the panels and ``rename`` to title them.

        Args:
            kind: The anytime ``"curves"`` or the Pareto ``"front"``.
            focus: A method to stress.
            columns: How many panels stand side by side. The default is up to four.
            size: The width and height in inches. The default is as wide as ``figure.figsize``.
            axis: The cost of curves; see ``curves``.
            variant: The variant of curves; see ``curves``.
            objective: The objective of a front. The default is the first.

        Examples:
            >>> results.figure(focus="local-search", columns=2).savefig("curves.pdf")
        """
        view = plotting.View(kind, axis, variant, objective)
        return plotting.figure(self._asking(focus), view, columns, size)

    def report(
        self,
        *,
        out: Folder | None = None,
        focus: str | None = None,
        margin: Margin = None,
        test: Test = "sign-flip",
    ) -> Path:
        """Write ``report.html`` into a folder, and figures and tables for a paper into ``paper/``.

        Args:
            out: The folder. The default is ``path``, or a new temporary one if that is ``None``.
            focus: The method that the tests and tables compare with, and the figures stress.
            margin: See ``comparisons``.
            test: See ``comparisons``.

        Returns:
            The path of the HTML file.

        Examples:
            >>> results.select(benchmarks="minibench/mnist1d").report(out="mine").name
            'report.html'
        """
        from naslib_core.report.document import write_report

        analysis = self._asking(focus, margin, test)
        folder = arguments.folder(out) or self.path
        return write_report(analysis, folder or Path(tempfile.mkdtemp(prefix="naslib-report-")))

    def __str__(self) -> str:
        from naslib_core.report.terminal import as_text

        return as_text(self._analysis)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from naslib_core.report.document import notebook_html

        return notebook_html(self._analysis)


def _study_of(given: Results | Folder) -> StudyReader:
    if isinstance(given, Results):
        return given._study
    study = StoredStudy(StudyStore(given))
    if missing := study.missing():
        warnings.warn(
            f"{missing:,} runs of the study in {given} are missing; "
            "repeat the command that made it to finish them",
            stacklevel=3,
        )
    return study


def load(path: Folder, *more: Folder) -> Results:
    """Open a study's folder, or merge several; see ``Results.merge``.

    An unfinished study gives the runs that it has, with a warning.

    Args:
        path: The folder that ``compare`` wrote.
        *more: The folders of further studies under the same protocol.

    Returns:
        The results of all the runs that are stored.

    Examples:
        >>> _ = nas.compare(
        ...     "tpe", "minibench/mnist1d", seeds=2, budget=nas.Budget(evaluations=5),
        ...     out="runs/first", progress=False,
        ... )
        >>> nas.load("runs/first").summary()["method"].tolist()
        ['tpe', 'random-sampling', 'random-search']
    """
    return Results(_study_of(path)).merge(*more)
