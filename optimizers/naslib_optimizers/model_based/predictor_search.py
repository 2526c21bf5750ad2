"""The loop that the published predictor-based methods share."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt, model_validator

import naslib_core as nas
from naslib_core.typing import Floats
from naslib_optimizers.given import SingleFidelity
from naslib_optimizers.model_based.acquisitions import ACQUISITIONS, AcquisitionName
from naslib_optimizers.model_based.candidates import Candidates, CandidatesName, Scorer
from naslib_optimizers.model_based.history import History
from naslib_optimizers.model_based.targets import TARGETS, TargetName
from naslib_optimizers.predictors import choice
from naslib_optimizers.predictors.features import EncodingName

Share = Annotated[float, Field(ge=0, le=1)]
Pool = Annotated[int, Field(ge=1, le=100_000)]
Memory = Annotated[int, Field(ge=2, le=5_000)]
PredictorChoice = Annotated[
    str | nas.PredictorSpec, choice.parser("forest", "ensemble", "network", "gp")
]

_ALWAYS_REFITTED, _GROWTH = 200, 1.05
_LEADERS = 10


class PredictorSearchConfig(nas.Config):
    """The parts of the loop. Each method sets those of its paper as its defaults."""

    encoding: EncodingName
    predictor: PredictorChoice
    acquisition: AcquisitionName
    candidates: CandidatesName
    targets: TargetName
    initial: PositiveInt = nas.tunable(10, low=3, high=50, log=True)
    batch: PositiveInt = nas.tunable(10, low=1, high=20, log=True)
    pool: Pool = nas.tunable(100, low=20, high=1000, log=True)
    parents: PositiveInt = 10
    top: PositiveInt = 1
    random_share: Share = 0.0
    memory: Memory = 1000

    def _spec(self) -> nas.PredictorSpec:
        """Return the predictor. One that leaves its ``encoding`` open gets the method's."""
        spec = choice.spec_of(self.predictor)
        if "encoding" in spec.settings and "encoding" not in spec.given:
            return spec.replace(encoding=self.encoding)
        return spec

    @model_validator(mode="after")
    def _encoding_is_used(self) -> Self:
        changed = self.encoding != type(self).model_fields["encoding"].default
        if changed and self._spec().settings.get("encoding") != self.encoding:
            raise ValueError(
                f"encoding={self.encoding} would have no effect, since the predictor "
                f"{choice.spec_of(self.predictor).label} does not take it; leave it out"
            )
        return self


class PredictorSearch(SingleFidelity):
    """Starts with ``initial`` random architectures. Then each round fits the predictor, scores
    the candidates and queues the ``batch`` most promising, or so many drawn from the ``top``.

    A round begins when its predecessor has been handed out, whatever is still pending. No
    architecture is proposed twice, and the run finishes when none is left. So that long runs stay
    cheap, a round has at least one trial for every 100 results; past 200 results the predictor is
    fitted again only when they have grown by a twentieth; and it sees at most ``memory`` of them,
    the best and the latest.
    """

    config: PredictorSearchConfig

    _round: Any
    _evaluate: Callable[..., Any] | None = None

    @classmethod
    def needs_with(cls, config: Any) -> Collection[str]:
        return {*cls.needs, *config._spec().needs}

    @classmethod
    def notes_with(cls, config: Any) -> Collection[str]:
        spec = config._spec()
        if not spec.learns:
            return [
                f"The predictor {spec.name or spec.label} needs no labels, so candidates were "
                "taken in its order, without an acquisition function."
            ]
        return [
            f"The predictor {spec.name or spec.label} has no spread of its own, so the "
            "acquisition function used that of five bootstrap copies."
        ] * (config.acquisition != "mean" and not spec.has_spread)

    def setup(self) -> None:
        config, spec = self.config, self.config._spec()
        self.history = History(self.space, self.rng)
        self.candidates = Candidates(self.history, config.candidates, config.pool, config.parents)
        self.queue: list[nas.Architecture] = []
        self._learns, self._fitted_to = spec.learns, 0
        self._uncertain = spec.learns and config.acquisition != "mean"
        self.predictor = spec.build(self.problem, evaluate=self._pay, spread=self._uncertain)

        def paying_round(problem: nas.Problem, evaluate: Callable[..., Any]) -> None:
            self._evaluate = evaluate
            self.queue = self.next_batch()
            self._evaluate = None

        # A predictor that pays for epochs waits for them, as a method that is a function does.
        self._paying = nas.Method(paying_round) if spec.trains else None
        self._paid: set[nas.Trial] = set()

    def _pay(self, *arguments: Any, **options: Any) -> Any:
        if self._evaluate is None:
            raise nas.InputError("in a search, a predictor can train only in fit and predict")
        return self._evaluate(*arguments, **options)

    def ask(self) -> nas.Trial | None:
        history = self.history
        learned = len(history.tried) >= self.config.initial and len(history.losses) > 1
        if self._evaluate or (learned and self.rng.random() >= self.config.random_share):
            self.queue = history.untried(self.queue)
            if not self.queue and self._paying is None:
                self.queue = self.next_batch()
            elif not self.queue and self._paying is not None:
                if self._evaluate is None:
                    self._round = self._paying.start(self.problem)
                if self._evaluate is not None:
                    return self._for_the_predictor()
            offered = self.queue
        elif listed := self.shortlist.take(history.tried):
            offered = [listed]
        else:
            offered = history.fresh(1)
        if not offered:
            return None
        architecture = offered[0]
        history.tried[architecture] = None
        return nas.Trial(architecture)

    def _for_the_predictor(self) -> nas.Trial | None:
        trial = self._round.ask()
        if not isinstance(trial, nas.Trial):
            return None
        self._paid.add(trial)
        return trial

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
        if trial in self._paid:
            self._paid.remove(trial)
            self._round.tell(trial, observation)
        else:
            self.history.losses[trial.architecture] = observation.loss

    def learn(self, architecture: nas.Architecture, observation: nas.Observation) -> None:
        self.history.tried[architecture] = None
        self.history.losses[architecture] = observation.loss

    def next_batch(self) -> list[nas.Architecture]:
        """Return the next architectures to train."""
        found, scores = self.candidates(self.scorer())
        count = max(self.config.batch, len(self.history.losses) // 100)
        chosen = self.ranking(scores)[: max(self.config.top, count)]
        if len(chosen) > count:
            chosen = self.rng.choice(chosen, count, replace=False)
        return [found[i] for i in chosen.tolist()]

    def ranking(self, scores: Floats) -> NDArray[np.intp]:
        """Return the places of the candidates that may be chosen, the best first."""
        # Trees give many candidates the same score; their order in the pool must not decide.
        return np.lexsort((self.rng.random(len(scores)), -scores))

    def scorer(self) -> Scorer:
        """Return what gives candidates their acquisition scores, in view of the results so far."""
        results = len(self.history.losses)
        if self._learns and not _ALWAYS_REFITTED < results < _GROWTH * self._fitted_to:
            self._fit()
        return self._score

    def _fit(self) -> None:
        config, history = self.config, self.history
        known = list(history.losses)
        self._fitted_to = len(known)
        if len(known) > config.memory:
            kept = dict.fromkeys([*history.best(config.memory // 2), *reversed(known)])
            known = list(kept)[: config.memory]
        targets = TARGETS[config.targets](np.array([history.losses[a] for a in known]))
        self.predictor.fit(known, targets)
        # The loop's own four predict on the scale of the targets, and any other on its own.
        self._best = float(targets.min()) if isinstance(config.predictor, str) else None

    def _score(self, candidates: list[nas.Architecture]) -> Floats:
        mean = _finite(self.predictor.predict(candidates))
        if not self._uncertain:
            return ACQUISITIONS["mean"](mean, mean, 0.0, self.rng)
        spread = self.predictor.spread(candidates)
        if self._best is None:
            self._best = _finite(self.predictor.predict(self.history.best(_LEADERS))).min()
        return ACQUISITIONS[self.config.acquisition](mean, spread, self._best, self.rng)


def _finite(predictions: Floats) -> Floats:
    """Put infinite predictions just beyond the others."""
    known = predictions[np.isfinite(predictions)] if np.isfinite(predictions).any() else np.zeros(1)
    margin = np.ptp(known) or 1.0
    return np.asarray(predictions.clip(known.min() - margin, known.max() + margin))
