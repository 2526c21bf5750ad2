"""The loop that the published predictor-based methods share."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

import naslib_core as nas
from naslib_core.typing import Floats
from naslib_optimizers.given import SingleFidelity
from naslib_optimizers.model_based.acquisitions import ACQUISITIONS, AcquisitionName
from naslib_optimizers.model_based.candidates import Candidates, CandidatesName, Scorer
from naslib_optimizers.model_based.features import EncodingName, Features
from naslib_optimizers.model_based.history import History
from naslib_optimizers.model_based.predictors import PREDICTORS, PredictorName
from naslib_optimizers.model_based.targets import TARGETS, TargetName

Share = Annotated[float, Field(ge=0, le=1)]
Pool = Annotated[int, Field(ge=1, le=100_000)]
Memory = Annotated[int, Field(ge=2, le=5_000)]

_MOST_ENCODED = 1_000_000


class PredictorSearchConfig(nas.Config):
    """The parts of the loop. Each method sets those of its paper as its defaults."""

    encoding: EncodingName
    predictor: PredictorName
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


class PredictorSearch(SingleFidelity):
    """Starts with ``initial`` random architectures. Then each round fits the predictor, scores
    the candidates and queues the ``batch`` most promising, or so many drawn from the ``top``.

    A round begins when its predecessor has been handed out, whatever is still pending. No
    architecture is proposed twice, and the run finishes when none is left. So that long runs stay
    cheap, a round has at least one trial for every 100 results, and the predictor sees at most
    ``memory`` results: the best and the latest.
    """

    config: PredictorSearchConfig

    def setup(self) -> None:
        config = self.config
        self.history = History(self.space, self.rng)
        self.features = Features(config.encoding, self.space, linear=config.predictor == "gp")
        self.candidates = Candidates(self.history, config.candidates, config.pool, config.parents)
        self.queue: list[nas.Architecture] = []

    def ask(self) -> nas.Trial | None:
        history = self.history
        learned = len(history.tried) >= self.config.initial and len(history.losses) > 1
        if learned and self.rng.random() >= self.config.random_share:
            offered = self.queue = history.untried(self.queue) or self.next_batch()
        elif listed := self.shortlist.take(history.tried):
            offered = [listed]
        else:
            offered = history.fresh(1)
        if not offered:
            return None
        architecture = offered[0]
        history.tried[architecture] = None
        return nas.Trial(architecture)

    def tell(self, trial: nas.Trial, observation: nas.Observation) -> None:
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
        config, history = self.config, self.history
        known = list(history.losses)
        if len(known) > config.memory:
            kept = dict.fromkeys([*history.best(config.memory // 2), *reversed(known)])
            known = list(kept)[: config.memory]
        targets = TARGETS[config.targets](np.array([history.losses[a] for a in known]))
        fit, acquire = PREDICTORS[config.predictor], ACQUISITIONS[config.acquisition]
        model = fit(self.features(known), targets, self.rng) if self.features.fixed else None

        def score(candidates: list[nas.Architecture]) -> Floats:
            if model is not None:
                step = max(_MOST_ENCODED // self.features.width, 1)
                pieces = (candidates[i : i + step] for i in range(0, len(candidates), step))
                mean, spread = np.hstack([model(self.features(piece)) for piece in pieces])
            else:
                both, cut = self.features(known + candidates), len(known)
                fitted = fit([matrix[:cut] for matrix in both], targets, self.rng)
                mean, spread = fitted([matrix[cut:] for matrix in both])
            return acquire(mean, spread, targets.min(), self.rng)

        return score
