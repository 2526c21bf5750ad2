"""A study's results: combining them, drawing them and reporting them."""

from __future__ import annotations

import functools
import os
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from naslib_core.errors import InputError, quoted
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
    """What ``compare`` and ``load`` return."""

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
        """
        return Results(combining.select(self._study, methods, benchmarks))

    def drop(self, methods: Names = (), benchmarks: Names = ()) -> Results:
        """Return the results without these methods and benchmarks; see ``select``."""
        return Results(combining.drop(self._study, methods, benchmarks))

    def rename(self, names: Mapping[str, str]) -> Results:
        """Return the results with methods or benchmarks under other names.

        Example:
            ``results.rename({"climb": "Ours", "nasbench201/cifar10": "CIFAR-10"})``
        """
        return Results(combining.rename(self._study, names))

    def merge(self, *others: Results | Folder) -> Results:
        """Return these results together with those of other studies, or of their folders.

        A run that several have, such as a baseline's, counts once.

        Raises:
            InputError: If the protocols differ, or one name stands for two methods or benchmarks.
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

        Example:
            ``results.plot(benchmark="nasbench201/cifar10", ax=ax, focus="tpe")``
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
        """Return a figure with a panel for each benchmark, and one legend.

        Use ``select`` to choose the panels and ``rename`` to title them. The arguments not named
        here are those of ``plot``.

        Args:
            columns: How many panels stand side by side. The default is up to four.
            size: The width and height in inches. The default is as wide as ``figure.figsize``.

        Example:
            ``results.figure(focus="tpe", columns=2).savefig("curves.pdf")``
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
        """Write ``report.html`` and ``paper/`` into a folder, and return the former's path.

        Args:
            out: The folder. The default is ``path``, or a new temporary one if that is ``None``.
            focus: The method that the tests and tables compare with, and the figures stress.
            margin: See ``comparisons``.
            test: See ``comparisons``.
        """
        from naslib_core.report.document import write_report

        analysis = self._asking(focus, margin, test)
        if out is None:
            return write_report(
                analysis, self.path or Path(tempfile.mkdtemp(prefix="naslib-report-"))
            )
        if not (isinstance(out, str | os.PathLike) and str(out).strip()):
            raise InputError(f"out={quoted(out)} must name a folder")
        return write_report(analysis, Path(out).expanduser().absolute())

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

    Example:
        ``nas.load("runs/a", "runs/b").drop("tpe").rename({"climb": "Ours"}).report(out="paper")``
    """
    return Results(_study_of(path)).merge(*more)
