"""The frames that a study's results give: what was stored, and what is computed from it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from naslib_core.benchmark.problem import AXES
from naslib_core.errors import InputError, quoted
from naslib_core.store.frames import StudyReader
from naslib_core.study.hypotheses import Margin, Test, choose, finite, hypotheses

if TYPE_CHECKING:
    import pandas as pd

    from naslib_core.analysis.scores import BenchmarkScores
    from naslib_core.analysis.study_analysis import Analysis

Axis = Literal["evaluations", "train_seconds", "elapsed_seconds"]
Variant = Literal["identification", "automl"]

_MOST_COSTS = 10_000


class ResultFrames:
    """The part of ``Results`` that returns frames."""

    def __init__(self, study: StudyReader) -> None:
        self._study = study
        self._asked: Analysis | None = None

    @cached_property
    def _analysis(self) -> Analysis:
        from naslib_core.analysis.study_analysis import Analysis

        return Analysis(self._study)

    def _asking(
        self, focus: str | None, margin: Margin = None, test: str = "sign-flip"
    ) -> Analysis:
        from naslib_core.analysis.study_analysis import Analysis

        if focus is not None:
            choose("focus", focus, self._analysis.methods)
        metrics = {record.name: record.metric for record in self._study.manifest.benchmarks}
        asked = hypotheses(metrics, focus=focus, margin=margin, test=test)
        if asked == self._analysis.hypotheses:
            return self._analysis
        if self._asked is None or self._asked.hypotheses != asked:
            self._asked = Analysis(self._study, asked)
        return self._asked

    def final(self) -> pd.DataFrame:
        """Return a row a run: its incumbent, that architecture's scores, and its costs."""
        return self._study.runs()

    def trials(
        self, method: str | None = None, benchmark: str | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Return a row a trial, with cumulative costs. Only what is asked for is read."""
        return self._study.nested("trials", method, benchmark, seed)

    def incumbents(
        self, method: str | None = None, benchmark: str | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Return a row for each change of a run's incumbent, or of its best trained model."""
        return self._study.nested("incumbents", method, benchmark, seed)

    def weights(
        self, method: str | None = None, benchmark: str | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Return the architecture weights that methods reported, a row a step and choice."""
        return self._study.nested("weights", method, benchmark, seed)

    def logs(
        self, method: str | None = None, benchmark: str | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Return the values that methods logged: a row a trial or step, and a column a name.

        Numbers come back as floats and texts as they were; any other value is its JSON text. A
        name that is also a column of ``trials`` gets ``log.`` before it.

        Example:
            ``results.logs("mine").merge(results.trials("mine"))`` sets predictions beside results.
        """
        return self._study.logs(method, benchmark, seed)

    def front(
        self, method: str | None = None, benchmark: str | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Return a row for each member of each run's Pareto front; none without ``objectives``."""
        from naslib_core.analysis.fronts import front_frame

        return front_frame(self._study, method, benchmark, seed)

    def hypervolume(self) -> pd.DataFrame:
        """Return a row a run: the volume between its front and the benchmark's reference point."""
        if not self._study.manifest.protocol.objectives:
            raise InputError(
                "the study has no objectives, so no fronts; run one with objectives=('parameters',)"
            )
        return self._analysis.hypervolumes.copy()

    def summary(self) -> pd.DataFrame:
        """Return a row for each method on each benchmark: its final scores and mean costs.

        Scores are of the ``split`` named: test where the benchmark has it, else valid. A failed
        run counts as the worst score of any run on its benchmark.
        """
        return self._analysis.summary.copy()

    def comparisons(
        self, *, focus: str | None = None, margin: Margin = None, test: Test = "sign-flip"
    ) -> pd.DataFrame:
        """Return each method against each rival on each benchmark, paired by seed.

        All rows are one family of tests: the chance of any false finding among them is 5%.

        Args:
            focus: Compare only this method with each rival. Fewer tests find more.
            margin: The difference, in the metric's unit, below which two methods are
                ``equivalent``. Give one number, or a dict by benchmark.
            test: ``"sign-flip"`` tests the mean difference, and ``"sign"`` counts seeds won.

        Returns:
            The ``difference`` of method minus rival with its own interval from ``low`` to ``high``,
            and the ``verdict``. That is ``better`` or ``worse`` exactly when the corrected
            interval, from ``verdict_low`` to ``verdict_high``, excludes zero.

        Example:
            ``results.comparisons(focus="tpe", margin={"nasbench201/cifar10": 0.1})``
        """
        compared = self._asking(focus, margin, test).comparisons
        rows = compared if focus is None else compared[compared["method"] == focus]
        return rows.reset_index(drop=True).copy()

    def ranks(self) -> pd.DataFrame:
        """Return average ranks over benchmarks, best first; none unless two share two methods."""
        return self._analysis.ranks.copy()

    def normalised_regret(self) -> pd.DataFrame:
        """Return each method's regret averaged over benchmarks, with a 95% interval over seeds.

        On each benchmark 0 is the optimum, or the best run where that is unknown, and 1 is the
        mean of the worst method other than random sampling.
        """
        return self._analysis.regrets.means()

    def performance_profile(self) -> pd.DataFrame:
        """Return the share of each method's runs that end within each normalised regret."""
        return self._analysis.regrets.profile()

    def probability_of_improvement(self, *, focus: str | None = None) -> pd.DataFrame:
        """Return the chance that a run of a method beats a run of a rival, a tie counting half.

        It is averaged over the benchmarks that both ran on, with a 95% interval over seeds.

        Args:
            focus: Set only this method against each rival.
        """
        from naslib_core.analysis.effect_sizes import improvements

        analysis = self._asking(focus)
        pairs = itertools.permutations(analysis.methods, 2)
        return improvements(analysis.benchmarks, (p for p in pairs if focus in (None, p[0])))

    def costs(self) -> pd.DataFrame:
        """Return a run's mean costs, a row for each benchmark, method and phase.

        In a study with sources, the phase ``sources`` is what their results had cost. It is not
        taken from the budget.
        """
        return self._analysis.costs.copy()

    def curves(
        self,
        method: str | None = None,
        benchmark: str | None = None,
        *,
        axis: Axis | None = None,
        variant: Variant = "identification",
        at: Iterable[float] | None = None,
    ) -> pd.DataFrame:
        """Return the incumbent's mean score against cost, with a pointwise 95% band.

        Args:
            method: One label. The default is all.
            benchmark: One name. The default is all that record the cost.
            axis: The cost. The default is the one that the budget limits.
            variant: ``"identification"`` scores the incumbent architecture by the final
                pipeline, for free. ``"automl"`` scores the very model that the search trained,
                and where that has no score, charges a final training first.
            at: The costs to read the curves at. The default is up to 80 on a log scale.
        """
        import pandas as pd

        from naslib_core.analysis.curves import VARIANTS, curve_columns, curves

        choose("variant", variant, VARIANTS)
        self._study.experiments(method, benchmark)
        cost, benchmarks = self._along(axis, benchmark)
        costs = None if at is None else _costs(at)
        frames = [curves(self._analysis.trajectories(c, cost, variant), costs) for c in benchmarks]
        if not frames:
            return pd.DataFrame(columns=curve_columns(cost))
        frame = pd.concat(frames)
        return (frame[frame["method"] == method] if method else frame).reset_index(drop=True)

    def cost_to_target(
        self,
        *,
        score: float | None = None,
        regret: float | None = None,
        benchmark: str | None = None,
        axis: Axis | None = None,
    ) -> pd.DataFrame:
        """Return a row a run: the cost at which its incumbent first met a score, or a regret.

        The cost is infinite for a run that never did, or that failed.
        """
        import pandas as pd

        from naslib_core.analysis.speed import cost_to_target

        if (score is None) == (regret is None):
            raise InputError("a target is either score= or regret=; give exactly one")
        given = finite("regret", regret) if score is None else finite("score", score)
        self._study.experiments(benchmark=benchmark)
        cost, benchmarks = self._along(axis, benchmark)
        rows = []
        for bench in benchmarks:
            target = bench.best - bench.sign * given if score is None else given
            if math.isnan(target):
                raise InputError(f"the optimum of {bench.name} is unknown; give score=")
            if not bench.record.scores_every_incumbent:
                raise InputError(
                    f"{bench.name} scores only a run's last incumbent, so when a target was "
                    "first met is unknown; choose another with benchmark="
                )
            paths = self._analysis.trajectories(bench, cost, "identification")
            for method, entry in bench.entries.items():
                spent = zip(entry.seeds, cost_to_target(paths, method, target), strict=True)
                rows += [(bench.name, method, s, target, c < math.inf, c) for s, c in spent]
        names = ["benchmark", "method", "seed", "target", "reached", cost]
        return pd.DataFrame(rows, columns=names)

    def speedups(self, *, over: str | None = None, axis: Axis | None = None) -> pd.DataFrame:
        """Return how many times less each method spends than a rival, by default random search.

        The costs are those at which the two mean curves first reach the worse of their final
        scores.
        """
        rival = self._analysis.random_search if over is None else over
        if rival is None:
            raise InputError("the study has no random-search; name a rival with over=")
        self._study.experiments(rival)
        return self._analysis.speedups(self._along(axis, None)[0], rival)

    def seeds_needed(
        self, difference: float, *, focus: str | None = None, test: Test = "sign-flip"
    ) -> pd.DataFrame:
        """Return, for each pair, the seeds that find a true ``difference`` four times in five.

        The difference is in the metric's unit, and the spread is the one that this study saw.
        ``focus`` and ``test`` are those of ``comparisons``.
        """
        from naslib_core.analysis.power import seeds_needed

        if not finite("difference", difference) > 0:
            raise InputError(f"difference={quoted(difference)} must be above 0")
        compared = self.comparisons(focus=focus, test=test)
        frame = compared[["benchmark", "method", "rival", "seeds", "deviation"]]
        tests = int((compared["seeds"] > 0).sum()) // (1 if focus else 2)
        needed = {
            deviation: seeds_needed(difference, deviation, tests=tests, test=test)
            for deviation in frame["deviation"].unique()
        }
        return frame.assign(needed=frame["deviation"].map(needed))

    def checklist(self, *, focus: str | None = None) -> pd.DataFrame:
        """Return the fourteen practices, each ``met``, ``not met`` or for the ``author``.

        With a ``focus``, only an ablation of that method counts.
        """
        import pandas as pd

        from naslib_core.report.checklist import checklist

        return pd.DataFrame(checklist(self._asking(focus)))

    def _along(self, axis: str | None, benchmark: str | None) -> tuple[str, list[BenchmarkScores]]:
        """Return the cost asked for, and the benchmarks asked for that record it."""
        axis = self._study.manifest.protocol.budget.axis if axis is None else axis
        choose("axis", axis, AXES)
        asked = [c for c in self._analysis.benchmarks if benchmark in (None, c.name)]
        able = [bench for bench in asked if axis in self._analysis.axes(bench)]
        if asked and not able:
            raise InputError(f"{asked[0].name} records no times; use axis='evaluations'")
        return axis, able


def _costs(at: object) -> np.ndarray:
    listed = list(at) if isinstance(at, Iterable) else [at]
    costs = np.unique([finite("at", cost) for cost in listed])
    if not 0 < len(costs) <= _MOST_COSTS or costs[0] < 0:
        raise InputError(f"at= takes 1 to {_MOST_COSTS:,} costs, none below 0")
    return costs
