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
from naslib_core.study.arguments import choose, finite
from naslib_core.study.hypotheses import Margin, Test, hypotheses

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
        """Return a row for each run, with its answer, that answer's scores, and its costs.

        Returns:
            A frame in which ``benchmark``, ``method`` and ``seed`` name the run. Its ``status`` is
            "ok" or "failed", ``ended`` says what ended it, and ``error`` why it failed. Its answer
            is the ``architecture``, with ``valid``, ``test``, ``valid_regret`` and ``test_regret``.
            ``collapsed`` marks a degenerate answer of a method that uses shared weights or
            zero-cost scores.

            The search cost ``evaluations``, ``train_seconds``, ``elapsed_seconds`` and
            ``overhead_seconds``. The same costs stand as ``PHASE_evaluations``,
            ``PHASE_train_seconds``, ``PHASE_elapsed_seconds`` and ``PHASE_overhead_seconds`` for
            the phases tuning, search, validation and final. The totals leave out the final one.

            The run made ``trial_count`` trainings of ``distinct_count`` architectures, of which
            ``failed_count`` failed and ``over_limit_count`` broke a limit. A limit kept another
            ``refused_count`` proposals from training.

            ``free_measures`` names the measures that the method looked up without paying, and
            ``opened_benchmark`` says whether a benchmark came within its reach. Its sources had
            cost ``source_evaluations`` and ``source_train_seconds``, and ``read_sources`` says
            whether it read them. ``environment`` is a key for the software and machine it ran on.

        Examples:
            >>> results.final().groupby("method").size().to_dict()
            {'local-search': 12, 'random-sampling': 12, 'random-search': 12}
        """
        return self._study.runs()

    def trials(
        self, method: str | None = None, benchmark: str | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Return a row for each trial, and for each step of a method's own work.

        Args:
            method: One label. The default is all.
            benchmark: One name. The default is all.
            seed: One seed. The default is all. Only the runs asked for are read.

        Returns:
            A frame with the run's ``benchmark``, ``method`` and ``seed``, the number of the
            ``trial`` from 1, its ``phase``, ``architecture`` and ``fidelity``, and the validation
            ``value`` that the method saw. A step has no architecture. ``evaluations``,
            ``train_seconds`` and ``elapsed_seconds`` are the run's totals so far. ``training`` says
            which recorded training answered. ``resume`` is the trial that this one continued, and
            ``parent`` the one whose weights it inherited.

        Examples:
            >>> trials = results.trials("random-search", "minibench/mnist1d", seed=1)
            >>> trials["evaluations"].head(3).tolist()
            [1.0, 2.0, 3.0]
        """
        return self._study.nested("trials", method, benchmark, seed)

    def incumbents(
        self, method: str | None = None, benchmark: str | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Return a row for each change of a run's incumbent, or of its best trained model.

        Args:
            method: One label. The default is all.
            benchmark: One name. The default is all.
            seed: One seed. The default is all.

        Returns:
            A frame with the run's ``benchmark``, ``method`` and ``seed``, the ``trial`` after which
            the change came, and the ``evaluations``, ``train_seconds``, ``elapsed_seconds`` and
            ``overhead_seconds`` spent by then. The incumbent is the ``architecture``. Its final
            training scores ``valid`` and ``test``, and takes ``final_seconds``. Its best model from
            the search itself was trained in ``model_trial``, and scored ``value`` on validation
            data and ``model_test`` on test data.
        """
        return self._study.nested("incumbents", method, benchmark, seed)

    def weights(
        self, method: str | None = None, benchmark: str | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Return the architecture weights that methods such as DARTS reported.

        Args:
            method: One label. The default is all.
            benchmark: One name. The default is all.
            seed: One seed. The default is all.

        Returns:
            A frame with a row for each step and choice. It has the run's ``benchmark``, ``method``
            and ``seed``, the step's number as ``trial``, the name of the ``choice``, and its
            ``weights``, one for each option.
        """
        return self._study.nested("weights", method, benchmark, seed)

    def logs(
        self, method: str | None = None, benchmark: str | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Return the values that methods logged with their trials and steps.

        Numbers come back as floats and texts as they were; any other value is its JSON text. A name
        that is also a column of ``trials`` gets ``log.`` before it, so that
        ``results.logs().merge(results.trials())`` sets the logged values beside the results.

        Args:
            method: One label. The default is all.
            benchmark: One name. The default is all.
            seed: One seed. The default is all.

        Returns:
            A frame with a row for each trial or step that logged something. It has ``benchmark``,
            ``method``, ``seed`` and ``trial``, and a column for each logged name.
        """
        return self._study.logs(method, benchmark, seed)

    def front(
        self, method: str | None = None, benchmark: str | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Return a row for each member of each run's Pareto front; none without ``objectives``.

        Args:
            method: One label. The default is all.
            benchmark: One name. The default is all.
            seed: One seed. The default is all.

        Returns:
            A frame with the run's ``benchmark``, ``method`` and ``seed``, the ``trial`` that
            trained the ``architecture``, the ``value`` that the method saw, and the final ``valid``
            and ``test`` scores. Each objective has a column too, such as ``parameters``.
        """
        from naslib_core.analysis.fronts import front_frame

        return front_frame(self._study, method, benchmark, seed)

    def hypervolume(self) -> pd.DataFrame:
        """Return the volume between each run's Pareto front and a reference point.

        Returns:
            A frame with a row a run. It has ``benchmark``, ``method``, ``seed``, the ``split`` that
            was scored, and the ``hypervolume``, which is better when higher and NaN for a failed
            run. ``fixed_reference`` is true if the benchmark fixes the reference point, and false
            if it was taken from the worst members of this study's fronts.

        Raises:
            InputError: If the study has no objectives.
        """
        if not self._study.manifest.protocol.objectives:
            raise InputError(
                "the study has no objectives, so no fronts; run one with objectives=('parameters',)"
            )
        return self._analysis.hypervolumes.copy()

    def summary(self) -> pd.DataFrame:
        """Return a row for each method on each benchmark, with its final scores and mean costs.

        A failed run counts as the worst score of any run on its benchmark.

        Returns:
            A frame with ``benchmark``, ``method``, and the ``split`` that was scored, which is test
            where the benchmark has it. Of the ``runs``, so many ``failed`` and so many
            ``collapsed``. Their scores have a ``mean`` with a 95% interval from ``low`` to
            ``high``, a ``std``, a ``median``, and the quartiles ``q1`` and ``q3``. ``rank`` is the
            method's place by mean, ``regret`` its mean regret, and ``mean_finished`` the mean
            without failed runs. The means of a run's costs are ``evaluations``, ``train_seconds``,
            ``elapsed_seconds`` and ``overhead_seconds``, for so many ``trials`` of ``distinct``
            architectures.

        Examples:
            >>> summary = results.summary().set_index(["benchmark", "method"])
            >>> summary.loc["minibench/mnist1d", "mean"].idxmin()
            'random-sampling'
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
            A frame with ``benchmark``, ``method``, ``rival``, the ``split`` that was scored, and
            the number of shared ``seeds``. The mean ``difference`` of method minus rival has its
            own 95% interval from ``low`` to ``high``, and the standard ``deviation`` of the paired
            differences is beside it. ``wins``, ``ties`` and ``losses`` count seeds, and
            ``win_rate`` counts a tie half. ``p`` is the sign test's p-value, and ``p_holm`` that
            value after Holm's correction.

            The ``verdict`` is "better" or "worse" exactly when the corrected interval, from
            ``verdict_low`` to ``verdict_high``, excludes zero. Otherwise it is "equivalent" or "no
            evidence". ``verdict_p`` is the corrected p-value of the test that was asked for.

        Examples:
            >>> margin = {"minibench/mnist1d": 0.1}
            >>> compared = results.comparisons(focus="local-search", margin=margin)
            >>> sorted(set(compared["rival"]))
            ['random-sampling', 'random-search']
        """
        compared = self._asking(focus, margin, test).comparisons
        rows = compared if focus is None else compared[compared["method"] == focus]
        return rows.reset_index(drop=True).copy()

    def ranks(self) -> pd.DataFrame:
        """Return the methods' average ranks over the benchmarks, best first.

        The largest set of methods that all ran on the same benchmarks is ranked. The frame is empty
        unless two methods share two benchmarks.

        Returns:
            A frame with the ``method``, its average ``rank``, and the number of ``benchmarks``. Two
            ranks differ beyond chance if ``p_friedman``, the p-value of Friedman's test, is at most
            0.05, and they lie further apart than Nemenyi's ``critical_difference``.

        Examples:
            >>> results.ranks()["method"].iloc[-1]
            'random-sampling'
        """
        return self._analysis.ranks.copy()

    def normalised_regret(self) -> pd.DataFrame:
        """Return each method's regret averaged over benchmarks, with a 95% interval over seeds.

        On each benchmark 0 is the optimum, or the best run where that is unknown, and 1 is the
        mean of the worst method other than random sampling.

        Returns:
            A frame with the ``method``, the number of ``benchmarks``, and the ``normalised_regret``
            with its interval from ``low`` to ``high``.
        """
        return self._analysis.regrets.means()

    def performance_profile(self) -> pd.DataFrame:
        """Return the share of each method's runs that end within each normalised regret.

        Returns:
            A frame with the ``method``, a ``normalised_regret`` from 0 to 2, and the ``share`` of
            its runs that end within it. A failed run is within none.
        """
        return self._analysis.regrets.profile()

    def probability_of_improvement(self, *, focus: str | None = None) -> pd.DataFrame:
        """Return the chance that a run of a method beats a run of a rival, a tie counting half.

        It is averaged over the benchmarks that both ran on, with a 95% interval over seeds.

        Args:
            focus: Set only this method against each rival.

        Returns:
            A frame with ``method``, ``rival``, the number of shared ``benchmarks``, and the
            ``probability`` with its interval from ``low`` to ``high``.
        """
        from naslib_core.analysis.effect_sizes import improvements

        analysis = self._asking(focus)
        pairs = itertools.permutations(analysis.methods, 2)
        return improvements(analysis.benchmarks, (p for p in pairs if focus in (None, p[0])))

    def costs(self) -> pd.DataFrame:
        """Return a run's mean costs, a row for each benchmark, method and phase.

        In a study with sources, the phase ``sources`` is what their results had cost. It is not
        taken from the budget.

        Returns:
            A frame with ``benchmark``, ``method``, ``phase``, ``evaluations``, ``train_seconds``,
            ``elapsed_seconds`` and ``overhead_seconds``. The phases are tuning, search, validation
            and final. Seconds of training are NaN where a benchmark records none.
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

        Returns:
            A frame with ``benchmark``, ``method``, ``variant``, the ``split`` that was scored, and
            the cost under the name of the axis, such as ``evaluations``. At that cost the scores
            have a ``median``, and a ``mean`` with a band from ``low`` to ``high``. The mean's
            ``regret`` has one from ``regret_low`` to ``regret_high``. Of the ``runs``, so many
            ``failed``, and so many are ``waiting`` for a scored incumbent. While any is waiting,
            there is no mean.

        Examples:
            >>> curve = results.curves("local-search", "minibench/mnist1d", at=[5, 10, 20])
            >>> curve["evaluations"].tolist()
            [5.0, 10.0, 20.0]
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
        """Return the cost at which each run's incumbent first met a score, or a regret.

        Args:
            score: The score to reach, in the metric's unit. Give either this or ``regret``.
            regret: The distance from the benchmark's optimum to come within.
            benchmark: One name. The default is all that record the cost.
            axis: The cost. The default is the one that the budget limits.

        Returns:
            A frame with a row a run. It has ``benchmark``, ``method``, ``seed``, the ``target`` as
            a score, whether it was ``reached``, and the cost under the name of the axis, such as
            ``evaluations``. The cost is infinite for a run that never reached it, or that failed.

        Examples:
            >>> costs = results.cost_to_target(score=90, benchmark="minibench/mnist1d")
            >>> print(costs[costs["method"] == "random-search"]["reached"].mean())
            1.0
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

        Args:
            over: The rival's label. The default is random search.
            axis: The cost. The default is the one that the budget limits.

        Returns:
            A frame with ``benchmark``, ``method``, ``rival``, ``axis``, the ``target`` score, the
            ``cost`` and the ``rival_cost`` of reaching it, and their ratio, the ``speedup``, with a
            95% interval from ``low`` to ``high``.
        """
        rival = self._analysis.random_search if over is None else over
        if rival is None:
            raise InputError("the study has no random-search; name a rival with over=")
        self._study.experiments(rival)
        return self._analysis.speedups(self._along(axis, None)[0], rival)

    def seeds_needed(
        self, difference: float, *, focus: str | None = None, test: Test = "sign-flip"
    ) -> pd.DataFrame:
        """Return, for each pair, how many seeds find a true difference four times in five.

        Args:
            difference: The difference to find, in the metric's unit.
            focus: Plan only the tests of this method against each rival.
            test: ``"sign-flip"`` or ``"sign"``; see ``comparisons``.

        Returns:
            A frame with ``benchmark``, ``method``, ``rival``, the ``seeds`` that this study has,
            the standard ``deviation`` of the differences that it saw, and the seeds ``needed``.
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
        """Return how the study stands with each of the fourteen best practices of NAS research.

        Args:
            focus: Count only an ablation of this method.

        Returns:
            A frame with the ``number`` and name of each ``practice``, its ``status``, the
            ``evidence`` for that, and a ``remedy``. The status is "met", "not met", or "author"
            where only the author can judge.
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
