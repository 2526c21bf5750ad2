"""Single path one-shot search (Guo et al., ECCV 2020)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Annotated, Any, Self, cast

import pydantic
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

import naslib_core as nas
from naslib_core.benchmark.trainer import SlicedSupernet
from naslib_optimizers.weight_sharing.evolution import Evolution
from naslib_optimizers.weight_sharing.samplers import Uniform
from naslib_optimizers.weight_sharing.search import WeightSharing
from naslib_optimizers.weight_sharing.settings import Settings

_BETWEEN = 2
"""The random paths between the largest and the smallest of a sandwich."""

_ON_A_FRONT, _UNDER_OPEN_LIMITS = 8, 3
_MOST_FOR_TRIALS = 0.4
_SPARE = 100


class WholeSpace(Uniform):
    """Trains every path alike, within the limits or not, so the weights suit any limit."""

    def subnet(self, progress: float) -> nas.Architecture:
        whole = self.space.unrestricted
        return self.search.settle(whole.sample(self.rng), whole)


class Spos(WeightSharing):
    """SPOS: trains one uniformly drawn path a step, then evolves paths with the shared weights.

    As in the authors' code, the best 10 so far breed 25 mutants and 25 crosses in each of 20
    generations, and a mutant's choices are redrawn with probability 0.1. Where the budget cannot
    pay for that, candidates get part of the validation data, generations are smaller and fewer,
    and the best ten are then tried on all of it. A supernet of mixed cells validates with each
    batch's own statistics, in place of recalibrated ones.

    Three things go beyond the paper. ``sandwich`` and ``distillation`` are the training rules of Yu
    and Huang (ICCV 2019), with the paths' losses averaged. With objectives, or a limit that only a
    trial shows, parents are ranked as in NSGA-II. And the best ``trained`` paths become trials;
    with ``inherit`` they start from the shared weights, and run only the last ``fine_tuning``
    epochs of their schedule. The paper retrains its answer, as ``inherit=false`` does.
    """

    revision = 1

    class Config(Settings):
        parts = {"whole-space": WholeSpace, "evolution": Evolution}  # noqa: RUF012
        sampler: str = "whole-space"
        architecture_rate: PositiveFloat | None = 1e-3
        regularizer: str = "none"
        discretization: str = nas.component("evolution", off="validation")
        affine: bool = True
        sandwich: bool = nas.component(False, off=False)
        distillation: bool = nas.component(False, off=False)
        candidates: Annotated[int, Field(ge=1, le=5_000)] = 1000
        population: Annotated[int, Field(ge=2, le=5_000)] = nas.tunable(50, low=10, high=100)
        parents: Annotated[int, Field(ge=2)] = 10
        mutation: Annotated[float, Field(gt=0, le=1)] = nas.tunable(0.1, low=0.05, high=0.5)
        trained: NonNegativeInt | None = None
        inherit: bool = True
        fine_tuning: PositiveInt = 1

        @pydantic.model_validator(mode="after")
        def _has_paths(self) -> Self:
            if self.sampler not in ("whole-space", "uniform"):
                raise ValueError("spos draws paths uniformly; set sampler=whole-space or uniform")
            return self

    bibtex = """@inproceedings{guo2020single,
  title = {Single Path One-Shot Neural Architecture Search with Uniform Sampling},
  author = {Guo, Zichao and Zhang, Xiangyu and Mu, Haoyuan and Heng, Wen and Liu, Zechun
            and Wei, Yichen and Sun, Jian},
  booktitle = {European Conference on Computer Vision},
  year = {2020},
}"""

    def _prepare(self) -> None:
        problem, config = self.problem, self.config
        sliced = "single-paths" in self.trainer.offers
        self._inherits = config.inherit and problem.live and sliced
        usual = _ON_A_FRONT if problem.objectives else _UNDER_OPEN_LIMITS
        if not (problem.objectives or problem.open_limits):
            usual = int(self._inherits)
        self._trials = usual if config.trained is None else config.trained
        self._pending = self._results = 0
        self._mean_step = 0.0
        self._rates: dict[str, float] = {}
        super()._prepare()

    def _train(self, batch: object) -> float:
        config, before = self.config, self.used
        paths: list[Any] = [self.sampler.subnet(self.progress)]
        if config.sandwich or config.distillation:
            whole = self.space.unrestricted
            largest, smallest = (self.settle(path, whole) for path in self.supernet.extremes())
            paths = [largest, *paths]
            if config.sandwich:
                paths += [self.sampler.subnet(self.progress) for _ in range(_BETWEEN - 1)]
                paths.append(smallest)
        loss = self.supernet.train_together(batch, paths, self.progress, distil=config.distillation)
        self._mean_step += ((self.used - before) / len(paths) - self._mean_step) / (self.steps + 1)
        return loss

    def kept_for_trials(self) -> float:
        problem, top = self.problem, self.problem.fidelities[-1]
        epochs = min(self.config.fine_tuning, top) if self._inherits else top
        share = problem.evaluation_cost * epochs / top / problem.budget.limit
        if math.isnan(share):  # a good path is often larger than the average one
            share = 2 * self._mean_step * self.supernet.batches("train") * epochs
        affordable = max(_MOST_FOR_TRIALS // share, share < 0.8) if share else 0
        return min(self._trials, affordable) * share * 1.001

    def _search(self) -> Iterator[nas.Trial | nas.Step | None]:
        yield from super()._search()
        for architecture in self._proposals():
            while self._pending and self._pending + self._results >= self._trials:
                yield None
            if self._results >= self._trials:
                return
            parent = None
            if self._inherits:
                supernet = cast(SlicedSupernet, self.supernet)
                parent = supernet.inherited(architecture, self.config.fine_tuning)
            self._pending += 1
            yield nas.Trial(architecture, parent=parent, phase="validation")

    def _proposals(self) -> Iterator[nas.Architecture]:
        found, ranked = self.discretization, []
        if isinstance(found, Evolution):
            ranked = found.by_front() if self.problem.objectives else found.by_loss()
        ranked = ranked or [*filter(None, [super().incumbent()])]
        yield from self._likely_first(ranked)
        if self.problem.open_limits and not self._results:  # all of those are over a limit
            spare = (self.settle(self.sampler.candidate()) for _ in range(_SPARE))
            yield from (path for path in dict.fromkeys(spare) if path not in ranked)

    def _likely_first(self, ranked: list[nas.Architecture]) -> Iterator[nas.Architecture]:
        """Put off a path that is over a limit even at the least cost for its size so far."""
        limits, later = self.problem.limits, []
        for path in ranked:
            if any(rate * self._size(path) > limits[name] for name, rate in self._rates.items()):
                later.append(path)
            else:
                yield path
        yield from later

    def _size(self, path: nas.Architecture) -> float:
        return self.problem.measures(path).get("multiply_adds", 0.0)

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        for name in self.problem.open_limits:
            cost, size = observation.measures.get(name, math.nan), self._size(trial.architecture)
            if cost > 0 and size:
                self._rates[name] = min(self._rates.get(name, math.inf), cost / size)
        self._pending -= 1
        self._results += not observation.failed

    def incumbent(self) -> nas.Architecture | None:
        return nas.Optimizer.incumbent(self) or super().incumbent()
